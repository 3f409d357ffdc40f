"""Whether a session is active, paused or finished, and how much of each limit is left."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from arstate import files, layout, text
from arstate.log import spellings
from arstate.log.model import History, Record, Segment


class Limits(NamedTuple):
    """None where there is no such limit."""

    deadline: float | None = None
    max_runs: int | None = None
    patience: int | None = None
    target: float | None = None

    def to_json(self) -> Record:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def updated(self, changes: Record) -> "Limits":
        """With those of the changes that are numbers."""
        numbers: Record = {name: spellings.number(changes.get(name)) for name in self._fields}
        return self._replace(**Limits(**numbers).to_json())


@dataclass
class Progress:
    limits: Limits
    experiments: int
    since_keep: int  # runs since the last keep
    seconds_left: float | None
    state: str = "active"  # or paused, or finished
    why: str = ""
    flag: str = ""  # of the limit that was reached, such as `--budget`


def limits(history: History) -> Limits:
    """The limits in force: the config line's, as `on` has extended them."""
    segment = history.current
    config = segment.config
    if config.started is None:  # another tool's session, or an imported one
        return Limits()
    deadline = None if config.budget is None else config.started + config.budget
    in_force = Limits(deadline, config.max_runs, config.patience, config.target)
    for event in history.events_of("resume"):
        if event["segment"] == segment.index:
            in_force = in_force.updated(event["limits"])
    return in_force


def of(folder: Path, history: History, extended: Limits | None = None) -> Progress:
    """Where the session stands; or where it would stand once resumed with the `extended` limits."""
    segment = history.current
    in_force = limits(history).updated(extended.to_json() if extended else {})
    progress = Progress(
        limits=in_force,
        experiments=sum(run.is_experiment for run in segment.runs[1:]) + (segment.config.earlier_runs or 0),
        since_keep=_since_keep(segment),
        seconds_left=None if in_force.deadline is None else in_force.deadline - time.time(),
    )
    if reached := _reached(segment, progress):
        progress.state = "finished"
        progress.flag, progress.why = reached
    if extended is None and (folder / layout.OFF).is_file():
        progress.state = "paused"
        progress.why = text.plain(files.read_text(folder / layout.OFF), 120) or "by the user"
    return progress


def _since_keep(segment: Segment) -> int:
    count = 0
    for run in reversed(segment.runs):
        if run.status != "keep":
            count += 1
        elif run.reason != "took_in":
            break
    return count


def _reached(segment: Segment, progress: Progress) -> tuple[str, str] | None:
    """The flag of a limit that is reached, and the same in words."""
    limits = progress.limits
    if limits.target is not None:
        best = segment.best
        if best and best.metric is not None and segment.gain(limits.target, best) <= 0:
            return "--target", f"the target of {text.number(limits.target, segment.unit)} is reached"
    if limits.max_runs is not None and progress.experiments >= limits.max_runs:
        return "--max-runs", f"the limit of {text.count(limits.max_runs, 'experiment')} is reached"
    if limits.patience is not None and progress.since_keep >= limits.patience:
        return "--patience", f"patience ran out: {text.count(progress.since_keep, 'run')} without a keep"
    if progress.seconds_left is not None and progress.seconds_left <= 0:
        return "--budget", "the time budget is spent"
    return None
