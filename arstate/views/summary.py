"""What every dashboard shows, worked out once. Users' text is passed on as it is: each view escapes it its own way."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from arstate import text
from arstate.log import faults, spellings
from arstate.log.model import History, Run, Segment
from arstate.views import verdict

OUTCOMES = {
    "keep": "kept",
    "discard": "discarded",
    "checks_failed": "failed checks",
    "crash": "crashed",
    "unknown": "of unknown status",
}


class Row(NamedTuple):
    """A run, with its value and the best value before and after it."""

    run: Run
    value: float | None
    before: float | None
    best: float | None

    @property
    def amount(self) -> tuple[float, bool] | None:
        """The change against the best at the time, and whether it is a fraction: as measured, or else by the values."""
        run = self.run
        if run.measured:
            return (run.change, not run.absolute) if run.change is not None and run.is_experiment else None
        if run.metric is None or self.before is None:
            return None
        return (run.metric - self.before) / (abs(self.before) or 1), self.before != 0

    def change(self, interval: bool = True) -> str:
        amount = self.amount
        return text.change(amount[0], self.run.interval if interval else (), amount[1]) if amount else ""

    @property
    def span(self) -> list[float]:
        """The interval in the metric's own unit, around the run's value; or nothing."""
        run, amount = self.run, self.amount
        if self.value is None or amount is None:
            return []
        scale = abs(self.before or 0) if amount[1] else 1
        return [self.value + (end - amount[0]) * scale for end in run.interval]

    @property
    def why(self) -> str:
        """The reason, where it says more than the status."""
        run = self.run
        obvious = run.reason in ("better", "passed", "checks", "exit") or spellings.status(run.reason) == run.status
        return "" if obvious and run.reason != "timeout" else run.reason.replace("_", " ")


class Part:
    """One segment. `facts` are its headline figures, as (label, figure, remark)."""

    def __init__(self, segment: Segment, history: History) -> None:
        self.segment, self.title = segment, segment.goal or "autoresearch"
        self.rows, self.steady = self._rows([run.metric for run in segment.runs]), False
        self.best, self.baseline = segment.best, segment.baseline
        self.name = segment.metric or "metric"
        self.measure = f"{self.name}, " + (
            f"{segment.direction} is better" if segment.direction else "direction unknown"
        )
        if segment.no_metric:
            self.measure = "no metric: the checks decide"
        self._set_digits()
        counts = Counter(run.status for run in segment.runs)
        outcomes = ", ".join(f"{counts[status]} {word}" for status, word in OUTCOMES.items() if counts[status])
        self.facts = [("Runs", str(len(segment.runs)), outcomes), *self._figures(), *self._final(history)]

    def _rows(self, values: list[float | None]) -> list[Row]:
        rows, best = [], None
        level: float | None = None
        for run, value in zip(self.segment.runs, values, strict=True):
            before = level
            if run.status == "keep" and self.segment.displaces(run, best):
                best, level = run, value
            rows.append(Row(run, value, before, level))
        return rows

    def charted(self) -> Part:
        """With noisy runs placed by their measured changes. Raw values drift with the load, and belie the verdicts."""
        part, start = copy.copy(self), (self.baseline and self.baseline.metric) or 0
        totals = [(run.metric, run.total if run.metric is not None else None) for run in self.segment.runs]
        part.rows = self._rows([raw if total is None else start * (1 + total) for raw, total in totals])
        part.steady = any(total is not None for _, total in totals)
        return part

    def _set_digits(self) -> None:
        """Four digits, or as many more as tell the latest keeps apart; and no more decimals than the values have."""
        kept = {run.metric for run in self.segment.keeps[-20:] if run.metric is not None}
        self._digits = next((n for n in (4, 5) if len({f"{value:.{n}g}" for value in kept}) == len(kept)), 6)
        sample = [run.metric for run in self.segment.runs[:20] + self.segment.runs[-20:] if run.metric is not None]
        self._decimals = next((n for n in range(9) if all(round(value, n) == value for value in sample)), 9)

    def value(self, value: float | None, unit: bool = False) -> str:
        if value is None:
            return ""
        shown = f"{value + 0:.{self._digits}g}"
        if 1e-4 <= abs(value) < 1e15:
            decimals = max(0, self._digits - 1 - math.floor(math.log10(abs(value))))
            if decimals > self._decimals and round(value, self._decimals) == value:
                decimals = self._decimals
            shown = f"{value:.{decimals}f}"
        return f"{shown} {text.plain(self.segment.unit, 24)}".rstrip() if unit else shown

    def _figures(self) -> Iterable[tuple[str, str, str]]:
        if self.segment.no_metric or not self.rows:
            return
        first, best, gain = self.baseline, self.best, verdict.gain(self.segment)
        yield ("Baseline", self.value(first.metric, True), f"run {first.number}") if first else ("Baseline", "none", "")
        if best:
            against = f", {gain} vs baseline" if gain and best is not first else ""
            against += " by the keeps' changes" * (best.total is not None)
            yield "Best", self.value(best.metric, True), f"run {best.number}{against}"
        elif self.segment.direction:
            yield "Best", "none", "nothing is kept yet"
        else:
            yield "Best", "unknown", "the log does not say whether lower or higher is better"

    def _final(self, history: History) -> Iterable[tuple[str, str, str]]:
        finals = [e for e in history.events if e["type"] == "final" and e["segment"] == self.segment.index]
        for event in finals[-1:]:
            if self.best and event.get("best") == self.best.number and "change" in event:
                change = text.change(event["change"], event.get("interval", ()), not event.get("absolute"))
                amount, _, interval = change.partition(" ")
                pairs = text.count(int(event.get("pairs", 0)), "fresh pair")
                failed = ", but the checks failed" if event.get("checks") is False else ""
                since = f", since run {text.plain(event['since'], 12)}" if "since" in event else ""
                yield "Final", amount, f"{interval} over {pairs}{since}{failed}".lstrip()


class Summary:
    """`latest` is the last part that has results. `others` are faults found outside the log; `state` is a live line."""

    def __init__(self, history: History, others: list[tuple[int, str]] | None = None, state: str = "") -> None:
        self.parts = [Part(segment, history) for segment in history.segments or [history.current]]
        self.latest = self.parts[history.latest.index]
        self.state, self._notes = state, history.notes()
        found = [finding for finding in faults.find(history, others) if finding.kind == faults.FAULT]
        self.banner = ""
        if found:
            first = (f"line {found[0].line}: " if found[0].line else "") + text.plain(found[0].message, 200)
            self.banner = f"Inconsistent log, {text.count(len(found), 'fault')}; see arstate check. First, {first}."

    def lessons(self, run: Run) -> list[str]:
        """A run's notes, and those that pi-autoresearch keeps under `asi`."""
        asi = run.record.get("asi")
        said = asi.items() if isinstance(asi, dict) else [("note", asi)]
        return self._notes.get(run.number, []) + [f"{key}: {value}" for key, value in said if isinstance(value, str)]

    def others(self) -> list[str]:
        """A line for each segment but the latest."""
        return [
            f"Segment {part.segment.index}: {text.count(len(part.rows), 'run')}"
            + (
                f", best {part.name} {part.value(part.best.metric, True)}"
                if part.best and part.best.metric is not None
                else ""
            )
            + f", {part.title}"
            for part in self.parts
            if part is not self.latest
        ]


def trend(part: Part, width: int) -> str:
    """The values as a line of blocks. Where runs outnumber the columns, a column shows the median of its runs."""
    values = [row.run.metric for row in part.rows if row.run.metric is not None]
    if len(values) > width > 0:
        groups = (sorted(values[len(values) * n // width : len(values) * (n + 1) // width]) for n in range(width))
        values = [group[len(group) // 2] for group in groups]
    if len(values) < 2:
        return ""
    low, high = value_range(part)
    return "".join("▁▂▃▄▅▆▇█"[round(7 * (min(max(value, low), high) - low) / (high - low))] for value in values)


def value_range(part: Part) -> tuple[float, float]:
    """What a chart spans: all keeps, and the other values short of outliers, which would flatten the rest."""
    values = sorted(row.value for row in part.rows if row.value is not None)
    lower, upper = values[len(values) // 4], values[-1 - len(values) // 4]
    core = [lower, upper, *(row.value for row in part.rows if row.value is not None and row.value == row.best)]
    reach = 2 * (max(core) - min(core)) or math.inf
    low, high = min(core) - reach, max(core) + reach
    return widened([value for value in values if low <= value <= high])


def widened(values: list[float]) -> tuple[float, float]:
    """The least and the greatest value, moved apart if they are all but equal."""
    low, high = min(values), max(values)
    if high - low > max(abs(high) * 1e-9, 1e-200):
        return low, high
    pad = abs(high) / 20 if abs(high) > 1e-100 else 1
    return low - pad, high + pad
