"""Whether a session is active, paused or finished, and how much of each limit is left."""

from __future__ import annotations

import os
import time

from arstate import files, layout, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import History

DEFAULT_BUDGET = 8 * 3600
DEFAULT_PATIENCE = 30


def limits(history: History) -> dict[str, Any]:
    """The limits in force: the config line's, as `on` has extended them."""
    segment = history.current
    if "started" not in segment.config:  # another tool's session, or an imported one
        return {}
    found: dict[str, Any] = {
        key: segment.config[key] for key in ("max_runs", "patience", "target") if key in segment.config
    }
    if "budget" in segment.config:
        found["deadline"] = segment.config["started"] + segment.config["budget"]
    for event in history.events:
        if event["type"] == "resume" and event["segment"] == segment.index:
            found.update(event["limits"])
    return found


def tally(history: History, extended: dict[str, Any] | None = None) -> dict[str, Any]:
    """What the log alone says of the limits, as JSON. `reached` is the flag of one that is, and the same in words."""
    segment, bounds = history.current, {**limits(history), **(extended or {})}
    experiments, dry, reached = sum(run.is_experiment for run in segment.runs[1:]), 0, ["", ""]
    for run in reversed(segment.runs):
        if run.status == "keep" and run.reason != "took_in":
            break
        dry += run.status != "keep"
    if dry >= bounds.get("patience", float("inf")):
        reached = ["--patience", f"patience ran out: {text.count(dry, 'run')} without a keep"]
    if experiments >= bounds.get("max_runs", float("inf")):
        reached = ["--max-runs", f"the limit of {text.count(bounds['max_runs'], 'experiment')} is reached"]
    if "target" in bounds and (best := segment.best) and best.metric is not None:
        gap = best.metric - bounds["target"]
        if gap >= 0 if segment.direction == "higher" else gap <= 0:
            reached = ["--target", f"the target of {text.number(bounds['target'], segment.unit)} is reached"]
    return {"limits": bounds, "experiments": experiments, "dry": dry, "reached": reached}


class Progress:
    """`state` is active, paused or finished; `why` says it in words, and `flag` is the limit that was reached."""

    def __init__(self, counted: dict[str, Any], paused: str | None = None) -> None:
        self.limits: dict[str, Any] = counted["limits"]
        self.experiments: int = counted["experiments"]
        self.dry: int = counted["dry"]  # runs since the last keep
        self.seconds_left: float | None = self.limits["deadline"] - time.time() if "deadline" in self.limits else None
        self.flag, self.why = map(str, counted["reached"])
        if not self.flag and self.seconds_left is not None and self.seconds_left <= 0:
            self.flag, self.why = "--budget", "the time budget is spent"
        self.state = "finished" if self.flag else "active"
        if paused is not None:
            self.state, self.why = "paused", paused or "by the user"


def pause(folder: str) -> str | None:
    """Why the session is paused, if it is."""
    off = os.path.join(folder, layout.OFF)
    return text.plain(files.read(off).decode(errors="replace"), 120) if os.path.isfile(off) else None


def of(folder: str, history: History) -> Progress:
    return Progress(tally(history), pause(folder))
