"""What a trial is given and what it gives back. Both are plain JSON, so that it can run behind a `--launcher`."""

from __future__ import annotations

from typing import Any, NamedTuple

DEFAULT_MEASURE_FOR = 90
Outcome = dict[str, Any]  # the keys of a result in the log, and `output`, the tail of what the last command printed


class Job(NamedTuple):
    kind: str  # "baseline", "judge", "screen" or "confirm"
    config: dict[str, Any]
    folder: str
    scratch: str  # for output, and each execution's AUTORESEARCH_OUT
    store: str = ""  # with `paths`, the Sides; the tree holds "candidate" at the start
    paths: list[str] = []
    reference: str = "best"  # the side to beat
    known: dict[str, Any] = {}  # `noise`, `holdout_noise`, `observed`, and the baseline's `metrics`
    no_worse: bool = False
    proves: bool = False
    doubted: tuple[bool, ...] = ()  # for which verdicts, keep or not, the best's stored exact value is checked
    marker: str = ""  # the file that says which step is running


class Failed(Exception):
    def __init__(self, status: str, reason: str, detail: str) -> None:
        self.outcome = {"status": status, "reason": reason, "detail": detail}


def void(detail: str) -> Outcome:
    return {"status": "discard", "reason": "void", "detail": detail, "metric": 0, "no_value": True}


def time_limit(config: dict[str, Any], observed: dict[str, Any], what: str) -> float | None:
    """How long one execution of "command", "holdout", "checks" or "prepare" may take."""
    chosen: float | None = config.get("timeout")
    if what not in observed:  # the baseline, which only the budget bounds
        return chosen if chosen and what in ("command", "holdout") else config.get("budget")
    taken: float = observed[what]
    if what in ("command", "holdout"):
        return chosen or 30 + 3 * taken
    return max(chosen or 0, 5 * taken + (5 if chosen else 300 if what == "prepare" else 60))
