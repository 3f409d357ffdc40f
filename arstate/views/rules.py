"""The rules of a segment in words, as `init` prints them and the brief repeats them."""

from __future__ import annotations

from arstate import layout, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import History, Segment

TOO_NOISY = 0.3
_METHODS = {
    "exact": "exact (no noise seen): any gain counts, and a tie is a discard",
    "paired": "fresh pairs of best and candidate",
    "slow": "one execution, and more to confirm a winner (pairs do not fit in --measure-for, for now)",
}


def measure(segment: Segment) -> str:
    if segment.config.get("no_metric"):
        return "no metric: the checks alone decide"
    unit = f" in {text.plain(segment.unit, 16)}" if segment.unit else ""
    way = f"{segment.direction} is better" if segment.direction else "direction unknown"
    return f"{text.plain(segment.metric or 'an unnamed metric', 50)}{unit}, {way}"


def protected(config: dict[str, Any], limit: int) -> str:
    named = config.get("named_files")
    scripts = [name for name in layout.SCRIPTS if any(name in config.get(key, "") for key in ("command", "checks"))]
    scripts += ["tests (a fix may add to its own)"] * bool(config.get("no_metric"))
    listed = text.listed([*config.get("protect", []), *(named if isinstance(named, list) else []), *scripts], limit)
    return f"{listed}, and all outside the scope" if listed else "all outside the scope"


def shell_timeout(segment: Segment) -> str:
    """What the baseline that was measured last says that one `arstate run` may take."""
    last = next((run for run in reversed(segment.runs) if run.measured and not run.is_experiment), None)
    seconds = last.record.get("shell_timeout") if last else None
    if not isinstance(seconds, int) or not 0 < seconds < 1e9:
        return ""
    return f"Shell timeout for `arstate run`: at least {seconds} s ({seconds * 1000} ms)."


def opening(history: History, editable: list[str], outputs: list[str]) -> list[str]:
    segment = history.current
    config = segment.config
    lines = [f"started: {text.plain(segment.goal, 200)} ({measure(segment)})"]
    if not segment.measured:
        return [*lines, "There is no benchmark, so record each result with `arstate log DESCRIPTION --metric X`."]
    first = segment.runs[0]
    lines.append(f"branch {config['branch']}" + f", segment {segment.index}" * bool(segment.index))
    passed = "checks passed" if "checks" in config else "no checks"
    if first.metric is not None and segment.metric:
        others = "".join(f", {text.plain(name, 30)} {text.number(v)}" for name, v in list(first.metrics.items())[:8])
        took = f"an execution took up to {text.duration(first.record['observed']['command'])}"
        lines.append(f"#{first.number} baseline {text.number(first.metric, segment.unit)}{others}; {took}, {passed}")
        lines.append(_sensitivity(config, first.record["noise"]))
    else:
        lines.append(f"#{first.number} baseline: {passed}")
    lines.append(f"editable: {text.listed(editable, 300)}")
    lines.append(f"protected: {protected(config, 300)}")
    lines += [f"outputs (never committed): {text.listed(outputs)}"] * bool(outputs)
    stops = [
        f"after {text.duration(config['budget'])}",
        f"after {text.count(config['patience'], 'run')} without a keep",
    ]
    stops += [f"at {text.count(config['max_runs'], 'experiment')}"] if "max_runs" in config else []
    stops += [f"at {text.number(config['target'], segment.unit)}"] if "target" in config else []
    lines.append(f"records: {layout.LOG}, {layout.WORKLOG}, {layout.DASHBOARD} (git ignores them)")
    step = "edit, then `arstate run 'the idea'`."
    if (first.record.get("noise", {}).get("detectable") or 0) > TOO_NOISY:
        step = (
            "this is too noisy for most gains to show. Lower the noise as above with another `arstate init`; or " + step
        )
    return [*lines, f"stops {' or '.join(stops)}", shell_timeout(segment), f"Next: {step}"]


def _sensitivity(config: dict[str, Any], noise: dict[str, Any]) -> str:
    said = f"verdict: {_METHODS[noise['method']]}"
    if noise["method"] != "exact" and not noise["detectable"]:
        said += "; the baseline does not show yet how small a gain it can detect"
    elif noise["method"] != "exact":
        ways = ["--clock cpu, if the machine is busy"] * (config.get("clock") == "wall") + ["CPU time"] * (
            "clock" not in config
        )
        said += f"; the smallest gain it can detect is about {text.percent(noise['detectable']).lstrip('+')}"
        said += f" (to lower it: {'; '.join(ways + ['more work per execution'])}; a longer --measure-for)"
    return f"{said}. --no-worse allows a loss of {noise['margin']:.1%} in all."
