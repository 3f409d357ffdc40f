"""Whether a session is active, paused or finished, and how much of each limit is left."""

from __future__ import annotations

import os
import time

from arstate import files, layout, text
from arstate.log.model import BASELINES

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


class Progress:
    """`state` is active, paused or finished; `why` says it in words, and `flag` is the limit that was reached."""

    def __init__(self, history: History, pause: str | None = None, extended: dict[str, Any] | None = None) -> None:
        segment = history.current
        self.limits = bounds = {**limits(history), **(extended or {})}
        self.seconds_left: float | None = bounds["deadline"] - time.time() if "deadline" in bounds else None
        self.experiments = sum(run.reason not in BASELINES for run in segment.runs[1:])
        self.dry = 0
        for run in reversed(segment.runs):
            if run.status == "keep" and run.reason != "took_in":
                break
            self.dry += run.status != "keep"
        self.flag, self.why = self._reached(history)
        self.state = "finished" if self.flag else "active"
        if pause is not None:
            self.state, self.why = "paused", pause or "by the user"

    def _reached(self, history: History) -> tuple[str, str]:
        bounds, segment = self.limits, history.current
        if "target" in bounds and (best := segment.best) and best.metric is not None:
            gap = best.metric - bounds["target"]
            if gap >= 0 if segment.direction == "higher" else gap <= 0:
                return "--target", f"the target of {text.number(bounds['target'], segment.unit)} is reached"
        if self.experiments >= bounds.get("max_runs", float("inf")):
            return "--max-runs", f"the limit of {text.count(bounds['max_runs'], 'experiment')} is reached"
        if self.dry >= bounds.get("patience", float("inf")):
            return "--patience", f"patience ran out: {text.count(self.dry, 'run')} without a keep"
        if self.seconds_left is not None and self.seconds_left <= 0:
            return "--budget", "the time budget is spent"
        return "", ""


def of(folder: str, history: History) -> Progress:
    off = os.path.join(folder, layout.OFF)
    return Progress(history, text.plain(files.read(off).decode(errors="replace"), 120) if os.path.exists(off) else None)
