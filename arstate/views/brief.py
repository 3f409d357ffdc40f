"""The brief from which a fresh agent resumes. Every part has a byte limit, so it stays under 2 KB at any log size.

`digest` takes from the log all that the brief needs, as JSON. The rest adds what changes while the log does not.
"""

from __future__ import annotations

from arstate import layout, text
from arstate.log.progress import Progress, tally
from arstate.views import rules, verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import History, Run, Segment

MAX_BYTES = 1950
_COMMANDS = (("command", "benchmark"), ("checks", "checks"))


def digest(history: History) -> dict[str, Any]:
    current, segment = history.current, history.latest
    first, best, kept = segment.baseline, segment.best, len(segment.keeps)
    known = {
        "goal": text.plain(segment.goal, 300) or None,
        "metric": segment.metric,
        "unit": segment.unit or None,
        "direction": segment.direction,
        "total_runs": len(history.runs),
        "segment": segment.index,
        "runs": len(segment.runs),
        "kept": kept,
        "baseline": first and first.metric,
        "best": best and best.metric,
        "best_run": best and best.number,
        "best_commit": (best and best.commit) or None,
        "branch": current.config.get("branch"),
        "unreadable_lines": len(history.unreadable),
    }
    standing = [f"baseline {text.number(first.metric, segment.unit)}"] if first and first.metric is not None else []
    if best and best.metric is not None:
        standing.append(f"best {text.number(best.metric, segment.unit)} ({verdict.gain(segment)}, #{best.number})")
    standing += [text.count(len(segment.runs), "run"), f"{kept} kept"]
    damage = f"DAMAGE: line {text.listed(history.unreadable, 30)} of the log is unreadable; `arstate check`."
    return {
        "facts": known,
        "tally": tally(history),
        "goal": text.plain(current.goal or "no goal recorded", 140),
        "rules": [damage] * bool(history.unreadable) + [f"metric: {rules.measure(current)}", *_rules(current)],
        "standing": "earlier segment: " * (segment is not current) + ", ".join(standing),
        "recent": _recent(history),
        "timeout": rules.shell_timeout(current),
        "takeover": None if current.measured else _takeover(current),
    }


def facts(known: dict[str, Any], progress: Progress, running: dict[str, Any] | None) -> dict[str, Any]:
    left = None if progress.seconds_left is None else max(0, round(progress.seconds_left))
    now = {"why": progress.why or None, "seconds_left": left, "running": running is not None}
    return {"state": progress.state, **known["facts"], **now}


def render(known: dict[str, Any], progress: Progress, step: str = "") -> str:
    state = progress.state + (f" ({text.plain(progress.why, 120)})" if progress.why else "")
    standing = known["standing"]
    if progress.state == "active" and progress.seconds_left is not None:
        standing += f", {text.duration(progress.seconds_left)} left"
    if progress.state == "active" and "max_runs" in progress.limits:
        standing += f", {text.count(progress.limits['max_runs'] - progress.experiments, 'experiment')} left"
    lines, end = [f"{state}: {known['goal']}", *known["rules"], standing], [f"next: {step}"] * bool(step)
    room = MAX_BYTES - len("\n".join(lines + end).encode(errors="replace"))
    for line in known["recent"]:
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    return "\n".join(lines + end)


def next_step(known: dict[str, Any], progress: Progress, running: dict[str, Any] | None, present: list[str]) -> str:
    """`present` names the session files that exist."""
    if running:
        doing = f"'{text.plain(running['description'], 50)}' is running ({text.plain(running['step'], 40)})"
        return f"{doing}. Edit nothing; wait with `arstate status --wait`."
    if progress.state == "paused":
        return "stop. When the user asks, `arstate on` resumes."
    if progress.state == "finished":
        return "report to the user." if known["takeover"] else "`arstate finalize`, then report to the user."
    if line := known["takeover"]:
        line += " --command CMD" * (layout.BENCHMARK not in present) + " --checks CMD" * (layout.CHECKS not in present)
        return f"`arstate log` records a result. To have arstate measure from here on: `{line} --scope PATH`"
    read = " and ".join(name for name in (layout.OBJECTIVE, layout.IDEAS) if name in present)
    return f"read {read}; " * bool(read) + f"one idea, edit, `arstate run 'the idea'`. {known['timeout']}"


def _rules(segment: Segment) -> list[str]:
    config = segment.config
    if not segment.measured:
        return []
    parts = [f"{label}: {text.plain(config[key], 90)}" for key, label in _COMMANDS if key in config]
    parts += [f"limits {text.listed(config['limit'], 50)}"] if config.get("limit") else []
    parts += ["a holdout must gain too"] * ("holdout" in config)
    return ["; ".join(parts), f"editable: {text.listed(config['scope'], 90)}; protected: {rules.protected(config, 90)}"]


def _recent(history: History) -> list[str]:
    """Runs, near misses, lessons and dead ends: those that matter most first, since the last may not fit."""
    runs = history.latest.runs[-40:]
    lessons = [event for event in history.events[-40:] if event["type"] == "note"][-3:]
    near = [str(run.number) for run in runs if _near_miss(history.latest, run)][-4:]
    dead = [run for run in runs[:-4] if run.status != "keep"]
    return [
        *(_row(run) for run in reversed(runs[-4:])),
        *([f"near misses, to try together: `arstate retry {' '.join(near)}`"] * (len(near) > 1)),
        *(f"lesson of #{event['run']}: {text.plain(event['text'], 160)}" for event in reversed(lessons)),
        *(f"dead end #{run.number}: {text.plain(run.description, 60)}" for run in reversed(dead)),
    ]


def _row(run: Run) -> str:
    value = verdict.change(run) or ("" if run.metric is None else text.number(run.metric))
    return f"{verdict.label(run)} {value}".rstrip() + f": {text.plain(run.description, 70)}"


def _near_miss(segment: Segment, run: Run) -> bool:
    """It leant the right way, but too little to show by itself, and no keep has taken it up since."""
    if run.status != "discard" or run.reason != "inconclusive" or not run.change:
        return False
    taken = (later.record.get("retries") for later in segment.runs[-40:] if later.status == "keep")
    leant = (run.change > 0) == (segment.direction == "higher")
    return leant and not any(isinstance(numbers, list) and run.number in numbers for numbers in taken)


def _takeover(segment: Segment) -> str:
    import shlex

    line = f"arstate init {shlex.quote(text.plain(segment.goal or 'GOAL', 100))}"
    return line + " --metric NAME" * (not segment.metric) + " --direction lower|higher" * (not segment.direction)
