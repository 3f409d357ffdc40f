"""What every dashboard shows, worked out once. Users' text is passed on as it is: each view escapes it its own way."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from arstate import text
from arstate.log import faults
from arstate.log.model import Final, Finding, History, Run, Segment
from arstate.views import rules, total

# The kinds of run that people are shown. The first three have the status `keep`.
KINDS = {
    "baseline": "baseline",
    "keep": "kept",
    "likely": "kept as likely",
    "discard": "discarded",
    "checks_failed": "failed checks",
    "crash": "crashed",
    "unknown": "of unknown status",
}


@dataclass
class Row:
    """A run, with the value at which a chart shows it, and the best such value before and after it."""

    run: Run
    kind: str
    value: float | None
    before: float | None
    best: float | None

    @property
    def relative(self) -> bool:
        return not self.run.absolute if self.run.measured else self.before != 0

    @property
    def amount(self) -> float | None:
        """The change against the best at the time: as measured, or else by the reported values."""
        if self.run.measured:
            return self.run.change
        if self.value is None or self.before is None:
            return None
        return (self.value - self.before) / (abs(self.before) or 1)

    def change(self) -> tuple[str, str]:
        """The amount and its interval, in words."""
        if self.amount is None:
            return "", ""
        amount, _, interval = text.change(self.amount, self.run.interval, self.relative).partition(" ")
        return amount, interval


class Fact(NamedTuple):
    label: str
    figure: str
    remark: str = ""


class Part:
    """A segment, with the earlier ones that it continues."""

    def __init__(self, segment: Segment, finals: list[Final]) -> None:
        self.segment = segment = segment.whole
        self.title = segment.goal or "autoresearch"
        self.name = segment.metric or "metric"
        self.measure = rules.measure(segment)
        self.baseline = segment.baseline
        self.best = segment.best
        self.total = total.of(segment, finals)
        self._adjusted = self._without_drift()
        self.drift_removed = bool(self._adjusted)
        self.rows = list(self._rows())
        # Four digits, or as many more as tell the latest keeps apart; and no more decimals than the values have.
        kept = {run.metric for run in segment.keeps[-20:] if run.metric is not None}
        self._digits = next((n for n in (4, 5) if len({f"{value:.{n}g}" for value in kept}) == len(kept)), 6)
        sample = [run.metric for run in segment.runs[:20] + segment.runs[-20:] if run.metric is not None]
        self._decimals = next((n for n in range(9) if all(round(value, n) == value for value in sample)), 9)

    def _without_drift(self) -> dict[Run, float]:
        """The values by the measured changes, if the recorded ones differ from those and so belie the verdicts."""
        ratios = total.ratios(self.segment.runs) if self.segment.measured else {}
        if not self.best or self.best not in ratios:
            return {}
        start = (self.best.metric or 0) / ratios[self.best]
        if self.total and self.total.final and not self.total.final.since and 0 < self.total.start < 1e200:
            start = self.total.start
        values = {run: start * ratio for run, ratio in ratios.items()}
        return {} if all(total.agree(value, run.metric or 0) for run, value in values.items()) else values

    def _rows(self) -> Iterator[Row]:
        bests = set(self.segment.bests)
        best = None
        for run in self.segment.runs:
            kind = run.status
            if kind == "keep" and (run is self.baseline or not run.is_experiment):
                kind = "baseline"
            elif kind == "keep" and run.reason == "likely":
                kind = "likely"
            value = self._adjusted.get(run, run.metric)
            row = Row(run, kind, value, best, value if run in bests else best)
            best = row.best
            yield row

    def value(self, value: float | None, unit: bool = True) -> str:
        if value is None:
            return ""
        shown = f"{value + 0:.{self._digits}g}"  # adding 0 turns -0.0 into 0.0
        if 1e-4 <= abs(value) < 1e15:
            decimals = max(0, self._digits - 1 - math.floor(math.log10(abs(value))))
            if round(value, self._decimals) == value:
                decimals = min(decimals, self._decimals)
            shown = f"{value:.{decimals}f}"
        return f"{shown} {text.plain(self.segment.unit, 24)}".rstrip() if unit else shown

    def facts(self) -> Iterator[Fact]:
        """The headline figures."""
        if self.total:
            yield _total_fact(self.total)
        if self.baseline and not self.segment.config.no_metric:
            yield from self._ends(self.baseline)
        counts = Counter(row.kind for row in self.rows)
        kinds = ", ".join(f"{counts[kind]} {word}" for kind, word in KINDS.items() if counts[kind])
        yield Fact("Runs", str(len(self.rows)), kinds)

    def _ends(self, baseline: Run) -> list[Fact]:
        """The baseline and the best, at values that agree with the total."""
        start = Fact("Baseline", self.value(baseline.metric), f"run {baseline.number}")
        if not self.segment.direction:
            return [start, Fact("Best", "unknown", "the log does not say whether lower or higher is better")]
        if not self.best:
            return [start, Fact("Best", "none", "nothing is kept yet")]
        end = Fact("Best", self.value(self.best.metric), f"run {self.best.number}")
        if self.total and self.total.final and self.total.final.values:
            start = Fact("Baseline", self.value(self.total.start), "measured afresh")
            end = Fact("Best", self.value(self.total.best), f"{end.remark}, measured afresh")
        elif self.total and self.total.start != baseline.metric:
            start = Fact("Baseline", self.value(self.total.start), "drift removed")
        return [start, end]

    def value_range(self) -> tuple[float, float]:
        """What a chart spans: all bests, and the other values short of outliers, which would flatten the rest."""
        values = sorted(row.value for row in self.rows if row.value is not None)
        core = [values[len(values) // 4], values[-1 - len(values) // 4]]
        core += [row.best for row in self.rows if row.best is not None]
        if self.total:
            core.append(self.total.best)
        reach = 2 * (max(core) - min(core)) or math.inf
        low = min(core) - reach
        high = max(core) + reach
        return widened([value for value in values + core if low <= value <= high])

    def trend(self, width: int) -> str:
        """The values as a line of blocks. Where runs outnumber the columns, a column shows the median of its runs."""
        values = [row.value for row in self.rows if row.value is not None]
        if len(values) > width > 0:
            step = len(values) / width
            values = [statistics.median(values[round(n * step) : round((n + 1) * step)]) for n in range(width)]
        if len(values) < 2:
            return ""
        low, high = self.value_range()
        heights = ((min(max(value, low), high) - low) / (high - low) for value in values)
        return "".join("▁▂▃▄▅▆▇█"[round(7 * height)] for height in heights)


class Summary:
    """`latest` is the last part that has results. `others` are faults found outside the log; `state` is a live line."""

    def __init__(self, history: History, others: Iterable[Finding] = ()) -> None:
        segments = history.segments or [history.current]
        continued = {segment.index - 1 for segment in segments if segment.earlier}
        finals = history.finals()
        self.parts = [Part(segment, finals) for segment in segments if segment.index not in continued]
        self.latest = next(part for part in self.parts if part.segment.index >= history.latest.index)
        self.state = ""
        self.history = history
        self.banner = ""
        if found := [finding for finding in faults.find(history, others) if finding.kind == faults.FAULT]:
            first = faults.place(found[0]) + text.plain(found[0].message, 200)
            self.banner = f"Inconsistent log, {text.count(len(found), 'fault')}; see arstate check. First, {first}."

    def others(self) -> Iterator[str]:
        """A line for each part but the latest."""
        for part in self.parts:
            if part is not self.latest:
                best = part.value(part.best.metric) if part.best else ""
                facts = [text.count(len(part.rows), "run"), best and f"best {part.name} {best}", part.title]
                yield f"Segment {part.segment.index}: {', '.join(filter(None, facts))}"


def _total_fact(gained: total.Total) -> Fact:
    final = gained.final
    amount, _, interval = gained.words().partition(" ")
    remark = "estimated from the keeps' own changes" if gained.estimated else "best against baseline"
    if final:
        remark = f"{text.count(final.pairs, 'fresh pair')} {interval}".rstrip()
        if final.since:
            remark += f", since run {final.since}"
        if final.checks is False:
            remark += ", but the checks failed"
    return Fact("Total", amount, remark)


def widened(values: list[float]) -> tuple[float, float]:
    """The least and the greatest value, moved apart if they are all but equal."""
    low = min(values)
    high = max(values)
    if high - low > max(abs(high) * 1e-9, 1e-200):
        return low, high
    pad = abs(high) / 20 if abs(high) > 1e-100 else 1
    return low - pad, high + pad
