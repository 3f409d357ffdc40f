"""A result in two short lines: the verdict with its evidence, and where the session stands."""

from __future__ import annotations

from arstate import text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import Run, Segment
    from arstate.log.progress import Progress


def change(run: Run) -> str:
    """A measured change with its interval; empty if the run has none."""
    return (
        "" if run.change is None or not run.is_experiment else text.change(run.change, run.interval, not run.absolute)
    )


def _inner(record: dict[str, Any], key: str, inner: str) -> Any:
    return record[key].get(inner) if isinstance(record.get(key), dict) else None


def label(run: Run) -> str:
    finer = run.reason not in ("", "better", "checks", "exit", "passed", run.status)
    return text.plain(f"#{run.number} {run.status}" + (f" ({run.reason})" if finer else ""), 50)


def line(segment: Segment, run: Run) -> str:
    record, parts = run.record, []
    if run.metric is not None and segment.metric:
        parts.append(f"{text.plain(segment.metric, 30)} {text.number(run.metric, segment.unit)}")
    if run.measured:
        parts += filter(None, [change(run)])
        if record.get("method") == "paired" and isinstance(samples := _inner(record, "samples", "best"), list):
            parts.append(text.count(len(samples), "pair"))
        if run.reason == "no_worse" and isinstance(margin := _inner(record, "noise", "margin"), float):
            parts.append(f"margin {margin:.1%}")
        if "detail" in record:
            parts.append(text.plain(record["detail"], 80 if parts else 170))
        if run.status == "keep":
            parts += ["checks passed"] * ("checks" in segment.config) + [f"commit {run.commit[:7]}"]
    else:
        parts.append("reported")
    return f"{label(run)}  {', '.join(parts)}"


def gain(segment: Segment) -> str:
    """The best against the baseline; empty where either is unknown.

    On a noisy metric it is the keeps' own changes, multiplied: the raw values were measured under other loads.
    """
    first, best = segment.baseline, segment.best
    if best and best.total is not None:
        return text.percent(best.total)
    if not first or not best or first.metric is None or best.metric is None:
        return ""
    return text.change((best.metric - first.metric) / (abs(first.metric) or 1), relative=first.metric != 0)


def standing(segment: Segment, progress: Progress) -> str:
    parts = [f"best {gain(segment)} vs baseline"] if gain(segment) else []
    parts += [text.count(len(segment.runs), "run"), f"{len(segment.keeps)} kept"]
    if progress.state == "paused":
        return f"{', '.join(parts)}. Paused: stop here."
    if progress.state == "finished":
        return f"{', '.join(parts)}. Finished, {progress.flag} reached: run `arstate finalize`."
    if "max_runs" in progress.limits:
        parts.append(f"{progress.limits['max_runs'] - progress.experiments} to go")
    if progress.seconds_left is not None:
        parts.append(f"{text.duration(progress.seconds_left)} left")
    return f"{', '.join(parts)}. " + (
        "Stuck? See stuck.md." if progress.dry and progress.dry % 5 == 0 else "Next idea."
    )
