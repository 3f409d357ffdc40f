"""The brief from which a fresh agent resumes. Every part has a byte limit, so its size is the same for any log."""

import shlex
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from arstate import layout, text
from arstate.locks import Running
from arstate.log.model import History, Record, Run, Segment
from arstate.log.progress import Progress
from arstate.views import result, rules, total

MAX_BYTES = 1950
MAX_BYTES_FOR_LOOP = 5950


class Surroundings(NamedTuple):
    """What the log does not say."""

    present: list[str]  # the session files that exist
    lost: list[int]  # runs that only the worklog has
    running: Running | None = None
    interrupted: bool = False


def facts(history: History, progress: Progress, running: Running | None) -> Record:
    """For `status --json`."""
    segment = history.latest
    baseline = segment.baseline
    best = segment.best
    return {
        "state": progress.state,
        "goal": text.plain(segment.goal, 300) or None,
        "metric": segment.metric,
        "unit": segment.unit or None,
        "direction": segment.direction,
        "total_runs": len(history.runs),
        "segment": segment.index,
        "runs": len(segment.runs),
        "kept": len(segment.keeps),
        "runs_since_keep": progress.since_keep,
        "baseline": baseline and baseline.metric,
        "best": best and best.metric,
        "best_run": best and best.number,
        "best_commit": (best and best.commit) or None,
        "branch": history.current.config.branch or None,
        "unreadable_lines": len(history.unreadable),
        "why": progress.why or None,
        "seconds_left": None if progress.seconds_left is None else max(0, round(progress.seconds_left)),
        "running": running is not None,
        "output": (running and running.output) or None,
    }


def render(history: History, progress: Progress, around: Surroundings) -> str:
    """For `status` and the hosts' hooks."""
    lines = _head(history, progress)
    if around.lost:
        lines.insert(1, f"DAMAGE: the log lacks run {text.listed(around.lost, 30)} of the worklog; `arstate check`.")
    step = f"next: {_next_step(history.current, progress, around)}"
    recent = history.runs[-4:]
    near, dead = result.not_kept(history.segments)
    to_retry = " ".join(str(run.number) for run in reversed(near[:4]))
    optional = chain(  # what matters most comes first, since the rest may not fit
        map(_row, reversed(recent)),
        [f"near misses, to try together: `arstate retry {to_retry}`"] if len(near) > 1 else [],
        _lessons(history, 160)[:3],
        (f"dead end #{run.number}: {text.plain(run.description, 60)}" for run in dead if run not in recent),
    )
    return "\n".join([*lines, *_fit(optional, MAX_BYTES - _size([*lines, step])), step])


def for_loop(history: History, progress: Progress) -> str:
    """For an agent of `loop`, which has no memory of the turns before it."""
    lines = _head(history, progress)
    measured = [run for run in history.current.whole.bests if not run.carried]
    if measured and measured[-1].metrics:
        lines.append(f"the best's other metrics: {text.listed(result.secondary(measured[-1]), 300)}")
    recent = history.runs[-6:]
    near, dead = result.not_kept(history.segments)
    keeps = [run for part in history.segments for run in result.kept(part)]
    width = 100 if len(keeps) < 15 else 45
    # Each title, its entries from the newest on, and its share of the room that is left.
    sections = [
        ("Recent runs", map(_row, reversed(recent)), 0.2),
        ("Near misses (they leaned the right way; try a bolder form, or several at once)", map(_row, near), 0.15),
        ("Kept", (_short_row(run, width) for run in reversed(keeps)), 0.65),
        ("Lessons", _lessons(history, 240), 0.5),
        ("Dead ends", (_short_row(run, 70) for run in dead if run not in recent), 1),
    ]
    for title, entries, share in sections:
        heading = f"\n{title}, newest first:"
        room = share * (MAX_BYTES_FOR_LOOP - _size([*lines, heading]))
        if shown := _fit(entries, room):
            lines += [heading, *shown]
    return "\n".join(lines)


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _fit(lines: Iterable[str], room: float) -> list[str]:
    """As many of the first lines as fit in so many bytes."""
    shown = []
    for line in lines:
        room -= _size([line])
        if room < 0:
            break
        shown.append(line)
    return shown


def _head(history: History, progress: Progress) -> list[str]:
    segment = history.current
    config = segment.config
    why = f" ({text.plain(progress.why, 120)})" if progress.why else ""
    lines = [f"{progress.state}{why}: {text.plain(segment.goal or 'no goal recorded', 140)}"]
    if history.unreadable:
        lines.append(f"DAMAGE: line {text.listed(history.unreadable, 30)} of the log is unreadable; `arstate check`.")
    lines.append(f"metric: {rules.measure(segment)}")
    if segment.measured:
        commands = {"benchmark": config.command, "checks": config.checks, "limits": ", ".join(config.limit)}
        parts = [f"{name}: {text.plain(command, 80)}" for name, command in commands.items() if command]
        if config.same:
            parts.append("results must stay the same")
        if config.holdout:
            parts.append("a holdout must gain too")
        lines.append("; ".join(parts))
        lines.append(f"editable: {text.listed(config.scope, 90)}; protected: {rules.protected(config, 90)}")
    earlier = "" if history.latest is segment or not history.runs else "earlier segment: "
    return [*lines, earlier + ", ".join([*_figures(history), *result.left(progress)])]


def _figures(history: History) -> list[str]:
    segment = history.latest.whole
    gained = total.of(segment, history.finals())
    baseline = segment.baseline
    best = segment.best
    parts = []
    if gained:
        estimated = " (estimated)" if gained.estimated else ""
        parts.append(f"total {gained.words()}{' (final)' if gained.final else estimated}")
    # Values that were recorded under different loads would suggest another total.
    agrees = not gained or (baseline and best and (gained.start, gained.best) == (baseline.metric, best.metric))
    if baseline and baseline.metric is not None and agrees:
        parts.append(f"baseline {text.number(baseline.metric, segment.unit)}")
    if best and best.metric is not None:
        parts.append(f"best {text.number(best.metric, segment.unit)} (#{best.number})")
    return [*parts, result.counts(segment)]


def _next_step(segment: Segment, progress: Progress, around: Surroundings) -> str:
    if running := around.running:
        doing = f"'{text.plain(running.description, 50)}' is running ({text.plain(running.step, 40)})"
        output = f" Its output goes to {text.plain(running.output, 300)}" if running.output else ""
        return f"{doing}. Edit nothing; wait with `arstate status --wait`.{output}"
    if around.interrupted:
        return "a step was interrupted, and the files may be those of an experiment. `arstate on` finishes it."
    if progress.state == "paused":
        return "stop. When the user asks, `arstate on` resumes."
    if progress.state == "finished":
        return "`arstate finalize`, then report to the user." if segment.measured else "report to the user."
    if not segment.measured:
        return f"`arstate log` records a result. To have arstate measure from here on: `{_init_line(segment, around)}`"
    step = f"one idea, edit, `arstate run 'the idea'`. {rules.shell_timeout(segment)}"
    to_read = [name for name in (layout.OBJECTIVE, layout.IDEAS) if name in around.present]
    return f"read {' and '.join(to_read)}; {step}" if to_read else step


def _init_line(segment: Segment, around: Surroundings) -> str:
    known = {
        "--metric NAME": segment.metric,
        "--direction lower|higher": segment.direction,
        "--command CMD": layout.BENCHMARK in around.present,
        "--checks CMD": layout.CHECKS in around.present,
    }
    goal = shlex.quote(text.plain(segment.goal or "GOAL", 100))
    return " ".join(["arstate init", goal, *(flag for flag in known if not known[flag]), "--scope PATH"])


def _row(run: Run) -> str:
    value = result.change(run)
    if not value and run.metric is not None:
        value = text.number(run.metric)
    return f"{result.label(run)} {value}".rstrip() + f": {text.plain(run.description, 70)}"


def _short_row(run: Run, width: int) -> str:
    amount = result.change(run).partition(" ")[0]
    return f"{result.label(run)} {amount}".rstrip() + f": {text.plain(run.description, width)}"


def _lessons(history: History, width: int) -> list[str]:
    """Those of the latest runs first."""
    latest = sorted(history.notes().items(), reverse=True)[:30]
    return [f"lesson of #{number}: {text.plain(note, width)}" for number, notes in latest for note in reversed(notes)]
