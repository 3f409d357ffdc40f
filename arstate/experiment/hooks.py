"""The user's own `autoresearch.hooks/before.sh` and `after.sh`. They inform the agent, and can block nothing."""

from __future__ import annotations

import json
import os
import tempfile
from typing import Any

from arstate import files, layout, text
from arstate.log import progress
from arstate.log.model import History, Run
from arstate.measure import process

TIMEOUT = 30
MAX_OUTPUT = 8192


def around(folder: str, history: History, run: Run | None = None) -> list[str]:
    """`after` for a run that has ended, then `before` if another may follow. Returns what the agent should read."""
    said = _call(folder, history, "after", {"run_entry": run.record}) if run else []
    if os.path.isdir(os.path.join(folder, layout.HOOKS)) and progress.of(folder, history).state == "active":
        last = history.runs[-1].record if history.runs else None
        said += _call(folder, history, "before", {"next_run": history.next_number, "last_run": last})
    return said


def _call(folder: str, history: History, stage: str, payload: dict[str, Any]) -> list[str]:
    script, segment = f"{layout.HOOKS}/{stage}.sh", history.current
    if not os.access(os.path.join(folder, script), os.X_OK):
        return []
    session = {
        "metric_name": segment.metric,
        "metric_unit": segment.unit,
        "direction": segment.direction,
        "baseline_metric": segment.baseline and segment.baseline.metric,
        "best_metric": segment.best and segment.best.metric,
        "run_count": len(segment.runs),
        "goal": segment.goal,
    }
    with tempfile.TemporaryDirectory(dir=layout.private(folder, "")) as scratch:
        stdin = os.path.join(scratch, "payload")
        files.write(stdin, json.dumps({"event": stage, "cwd": folder, **payload, "session": session}).encode(), False)
        done = process.execute(f"bash {script}", folder, stdin, TIMEOUT, stdin=stdin)
        with open(done.stdout, "rb") as file:
            output = text.block(file.read(MAX_OUTPUT).decode(errors="replace")).strip()
        failure = done.failure and f"{stage}.sh {done.failure}. {text.plain(process.tail(done.stderr, 300))}".strip()
    return [line for line in (output and f"{stage}.sh: {output}", failure) if line]
