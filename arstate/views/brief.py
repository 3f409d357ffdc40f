"""The brief from which a fresh agent resumes. Every part has a byte limit, so it stays under 2 KB at any log size."""

from __future__ import annotations

from arstate import layout, text
from arstate.views import rules, verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import History, Run, Segment
    from arstate.log.progress import Progress

MAX_BYTES = 1950


def facts(history: History, progress: Progress, running: dict[str, Any] | None) -> dict[str, Any]:
    segment = history.latest
    first, best = segment.baseline, segment.best
    return {
        "state": progress.state,
        "why": progress.why or None,
        "goal": text.plain(segment.goal, 300) or None,
        "metric": segment.metric,
        "unit": segment.unit or None,
        "direction": segment.direction,
        "total_runs": len(history.runs),
        "segment": segment.index,
        "runs": len(segment.runs),
        "kept": len(segment.keeps),
        "baseline": first and first.metric,
        "best": best and best.metric,
        "best_run": best and best.number,
        "best_commit": (best and best.commit) or None,
        "branch": history.current.config.get("branch"),
        "seconds_left": None if progress.seconds_left is None else max(0, round(progress.seconds_left)),
        "running": running is not None,
        "unreadable_lines": len(history.unreadable),
    }


def render(history: History, progress: Progress, running: dict[str, Any] | None, present: list[str]) -> str:
    """`present` names the session files that exist."""
    segment, notes = history.current, history.notes()
    state = progress.state + (f" ({text.plain(progress.why, 120)})" if progress.why else "")
    lines = [f"{state}: {text.plain(segment.goal or 'no goal recorded', 140)}", f"metric: {rules.measure(segment)}"]
    lines += _rules(segment) + [_standing(history, progress)]
    if history.unreadable:
        lines.append(f"DAMAGE: line {text.listed(history.unreadable, 30)} of the log is unreadable; `arstate check`.")
    end = ["next: " + _next(history, progress, running, present)]
    runs = history.latest.runs
    recent, earlier = runs[-4:], runs[-40:-4]
    lessons = [(number, said[-1]) for number, said in list(notes.items())[-3:]]
    near = [run for run in runs[-40:] if _near_miss(history.latest, run)][-4:]
    optional = [
        *(_row(run) for run in reversed(recent)),
        *([f"near misses, to try together: `arstate retry {' '.join(str(r.number) for r in near)}`"] * (len(near) > 1)),
        *(f"lesson of #{number}: {text.plain(said, 160)}" for number, said in reversed(lessons)),
        *(f"dead end #{r.number}: {text.plain(r.description, 60)}" for r in reversed(earlier) if r.status != "keep"),
    ]
    room = MAX_BYTES - len("\n".join(lines + end).encode(errors="replace"))
    for line in optional:
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    return "\n".join(lines + end)


def _rules(segment: Segment) -> list[str]:
    config = segment.config
    if not segment.measured:
        return []
    commands = [f"{label}: {text.plain(config[key], 90)}" for key, label in _COMMANDS if key in config]
    extra = [f"limits {text.listed(config['limit'], 50)}"] if config.get("limit") else []
    extra += ["a holdout must gain too"] * ("holdout" in config)
    return [
        "; ".join(commands + extra),
        f"editable: {text.listed(config['scope'], 90)}; protected: {rules.protected(config, 90)}",
    ]


_COMMANDS = (("command", "benchmark"), ("checks", "checks"))


def _standing(history: History, progress: Progress) -> str:
    segment, parts = history.latest, []
    first, best = segment.baseline, segment.best
    if first and first.metric is not None:
        parts.append(f"baseline {text.number(first.metric, segment.unit)}")
    if best and best.metric is not None:
        parts.append(f"best {text.number(best.metric, segment.unit)} ({verdict.gain(segment)}, #{best.number})")
    parts += [text.count(len(segment.runs), "run"), f"{len(segment.keeps)} kept"]
    if progress.state == "active" and progress.seconds_left is not None:
        parts.append(f"{text.duration(progress.seconds_left)} left")
    if progress.state == "active" and "max_runs" in progress.limits:
        parts.append(f"{text.count(progress.limits['max_runs'] - progress.experiments, 'experiment')} left")
    return ("earlier segment: " if segment is not history.current else "") + ", ".join(parts)


def _row(run: Run) -> str:
    value = verdict.change(run) or ("" if run.metric is None else text.number(run.metric))
    return f"{verdict.label(run)} {value}".rstrip() + f": {text.plain(run.description, 70)}"


def _near_miss(segment: Segment, run: Run) -> bool:
    """It leant the right way, but too little to show by itself."""
    if run.status != "discard" or run.reason != "inconclusive" or not run.change:
        return False
    return (run.change > 0) == (segment.direction == "higher")


def _next(history: History, progress: Progress, running: dict[str, Any] | None, present: list[str]) -> str:
    segment = history.current
    if running:
        doing = f"'{text.plain(running['description'], 50)}' is running ({text.plain(running['step'], 40)})"
        return f"{doing}. Edit nothing; wait with `arstate status --wait`."
    if progress.state == "paused":
        return "stop. When the user asks, `arstate on` resumes."
    if progress.state == "finished":
        return "`arstate finalize`, then report to the user." if segment.measured else "report to the user."
    if segment.measured:
        read = " and ".join(name for name in (layout.OBJECTIVE, layout.IDEAS) if name in present)
        return (
            f"read {read}; " * bool(read) + f"one idea, edit, `arstate run 'the idea'`. {rules.shell_timeout(segment)}"
        )
    import shlex

    words = ["arstate init", shlex.quote(text.plain(segment.goal or "GOAL", 100))]
    words += ["--metric NAME"] * (not segment.metric) + ["--direction lower|higher"] * (not segment.direction)
    words += ["--command CMD"] * (layout.BENCHMARK not in present) + ["--checks CMD"] * (layout.CHECKS not in present)
    return f"`arstate log` records a result. To have arstate measure from here on: `{' '.join(words)} --scope PATH`"
