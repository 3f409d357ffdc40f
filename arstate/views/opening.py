"""What `init` prints: the rules of the new segment, and what its baseline showed."""

from dataclasses import dataclass, field

from arstate import layout, text
from arstate.log.model import History, Segment
from arstate.log.progress import Progress
from arstate.views import rules


@dataclass(frozen=True)
class Opening:
    history: History
    editable: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)  # the agent's edits, which are still in the tree
    findings: list[str] = field(default_factory=list)
    profile: str = ""


def render(opening: Opening, now: Progress) -> list[str]:
    segment = opening.history.current
    config = segment.config
    lines = [f"started: {text.plain(segment.goal, 200)} ({rules.measure(segment)})"]
    if not config.measured:
        return [*lines, "There is no benchmark, so record each result with `arstate log DESCRIPTION --metric X`."]
    lines.append(f"branch {config.branch}, segment {segment.index}" if segment.index else f"branch {config.branch}")
    lines.append(_baseline(segment))
    lines += map(text.plain, opening.findings)
    lines.append(f"editable: {text.listed(opening.editable)}")
    lines.append(f"protected: {rules.protected(config, 200)}")
    if opening.outputs:
        lines.append(f"outputs, which are never committed: {text.listed(opening.outputs)}")
    lines.append(f"records: {layout.LOG}, {layout.WORKLOG}, {layout.DASHBOARD} (git ignores them)")
    lines += [f"stops {' or '.join(_stops(segment, now))}", rules.shell_timeout(segment)]
    if opening.profile:
        lines.append(f"profile:\n{opening.profile}")
    if now.state == "finished":
        return [*lines, f"Next: `arstate finalize`, since {now.why}."]
    if opening.pending:
        return [*lines, f"Next: your edits to {text.listed(opening.pending)} are still there; `arstate run` them."]
    return [*lines, "Next: edit, then `arstate run 'the idea'`."]


def _baseline(segment: Segment) -> str:
    first = segment.runs[0]
    checks = "checks passed" if segment.config.checks else "no checks"
    if first.metric is None or not segment.metric:
        return f"#{first.number} baseline: {checks}"
    values = [text.number(first.metric, segment.unit)]
    if first.carried:
        return f"#{first.number} baseline {values[0]}: the best so far, not measured again"
    values += [f"{text.plain(name, 30)} {text.number(value)}" for name, value in list(first.metrics.items())[:8]]
    took = text.duration(first.record["observed"]["command"])
    return f"#{first.number} baseline {', '.join(values)}; an execution took up to {took}, {checks}"


def _stops(segment: Segment, now: Progress) -> list[str]:
    stops = [f"in {text.duration(max(0, now.seconds_left or 0))}", f"after {now.limits.patience} runs without a keep"]
    if now.limits.max_runs:
        stops.append(f"at {text.count(now.limits.max_runs, 'experiment')} ({now.experiments} so far)")
    if now.limits.target is not None:
        stops.append(f"at {text.number(now.limits.target, segment.unit)}")
    return stops
