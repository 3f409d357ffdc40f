"""The user's own `autoresearch.hooks/before.sh` and `after.sh`. They inform the agent, and can block nothing."""

import os
import tempfile
from pathlib import Path
from typing import Any

from arstate import files, layout, text
from arstate.log import progress
from arstate.log.model import History, Run
from arstate.measure import process

TIMEOUT = 30
MAX_OUTPUT = 8192


def around(folder: Path, history: History, run: Run | None = None) -> list[str]:
    """`after` for a run that has ended, then `before` if another may follow. Returns what the agent should read."""
    said = _call(folder, history, "after", {"run_entry": run.record}) if run else []
    if progress.of(folder, history).state == "active":
        last = history.runs[-1].record if history.runs else None
        said += _call(folder, history, "before", {"next_run": history.next_number, "last_run": last})
    return said


def _call(folder: Path, history: History, stage: str, payload: dict[str, Any]) -> list[str]:
    script = f"{layout.HOOKS}/{stage}.sh"
    if not os.access(folder / script, os.X_OK):
        return []
    segment = history.current
    session = {
        "metric_name": segment.metric,
        "metric_unit": segment.unit,
        "direction": segment.direction,
        "baseline_metric": segment.baseline and segment.baseline.metric,
        "best_metric": segment.best and segment.best.metric,
        "run_count": len(segment.runs),
        "goal": segment.goal,
    }
    said = []
    with tempfile.TemporaryDirectory(dir=layout.private(folder)) as scratch:
        stdin = Path(scratch, "payload")
        files.write_json(stdin, {"event": stage, "cwd": str(folder), **payload, "session": session}, sync=False)
        done = process.execute(f"bash {script}", folder, stdin, TIMEOUT, stdin=stdin)
        with done.stdout.open("rb") as file:
            if output := text.block(file.read(MAX_OUTPUT).decode(errors="replace")).strip():
                said.append(f"{stage}.sh: {output}")
        if done.failure:
            said.append(f"{stage}.sh {done.failure}. {text.plain(process.tail(done.stderr, 300))}".strip())
    return said
