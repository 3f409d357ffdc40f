"""Where things stand on a chart. The HTML page and the PNG draw the same marks on the same axes.

A position counts runs from 0, in the log's order. A height goes from 0 at the foot of the chart to 1 at its top.
"""

import math
from typing import NamedTuple

from arstate.views.summary import KINDS, Part, Row, widened

CROWDED = 300  # beyond this many runs, marks shrink and only keeps show their intervals
LEGEND = {**KINDS, "final": "measured afresh"}


class Axis:
    """It is logarithmic where the values span more than a factor of 30."""

    def __init__(self, low: float, high: float) -> None:
        self.log = low > 0 and high > 30 * low
        margin = (self._scaled(high) - self._scaled(low)) / 14
        self._low = self._scaled(low) - margin
        self._high = self._scaled(high) + margin

    def _scaled(self, value: float) -> float:
        if not self.log:
            return value
        return math.log10(value) if value > 0 else -math.inf

    def height(self, value: float) -> float:
        """A value beyond the axis stands at its edge."""
        return min(1, max(0, (self._scaled(value) - self._low) / (self._high - self._low)))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        if self.log:
            values = [10.0**power for power in _round_steps(self._low, min(self._high, 300), most, least=1)]
            if 2 * len(values) < most:
                values += [3 * value for value in values]
        else:
            values = _round_steps(self._low, self._high, most)
        return [(self.height(value), _short(value)) for value in values if 0 < self.height(value) < 1]


def _round_steps(low: float, high: float, most: int, least: float = 0) -> list[float]:
    """At most about `most` round numbers from `low` to `high`."""
    rough = max((high - low) / most, least)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.7g}{suffix}"
    return f"{value:.7g}"


class Mark(NamedTuple):
    kind: str  # a key of LEGEND
    position: int
    height: float | None  # None for a run without a value
    span: list[float]  # the heights of its interval's ends, if that is drawn
    row: Row | None = None  # None for the final measurement


class Chart:
    """The primary metric of a part that has values. `steps` are where the line of the best so far turns."""

    def __init__(self, part: Part) -> None:
        self._rows = rows = part.rows
        self.axis = Axis(*part.value_range())
        self.crowded = len(rows) > CROWDED
        self.title = part.name if part.name.endswith(part.segment.unit) else f"{part.name} ({part.segment.unit})"
        if part.drift_removed:
            self.title += ", drift removed"
        if self.axis.log:
            self.title += ", log scale"
        self.marks = [self._mark(position, row) for position, row in enumerate(rows)]
        self.steps = [
            (position, self.axis.height(row.best))
            for position, row in enumerate(rows)
            if row.best is not None and (row.best != row.before or row is rows[-1])
        ]
        if (total := part.total) and total.final:  # the chart ends where the total says
            scale = abs(total.start) if total.relative else 1
            span = [self.axis.height(total.best + (end - total.change) * scale) for end in total.final.interval]
            height = self.axis.height(total.best)
            self.marks.append(Mark("final", len(rows), height, span))
            self.steps.append((len(rows), height))

    def _mark(self, position: int, row: Row) -> Mark:
        if row.value is None:
            return Mark(row.kind, position, None, [], row)
        span = []
        if row.amount is not None and (row.run.status == "keep" or not self.crowded):
            scale = abs(row.before or 0) if row.relative else 1
            span = [self.axis.height(row.value + (end - row.amount) * scale) for end in row.run.interval]
        return Mark(row.kind, position, self.axis.height(row.value), span, row)

    def run_ticks(self, most: int) -> list[tuple[int, str]]:
        """Positions and their run numbers."""
        first = self._rows[0].run.number
        positions = [int(step) - first for step in _round_steps(first, first + len(self._rows) - 1, most, least=1)]
        return [(position, str(self._rows[position].run.number)) for position in positions]


def of(part: Part) -> Chart | None:
    return Chart(part) if any(row.value is not None for row in part.rows) else None


def secondary(part: Part, most: int = 12) -> dict[str, tuple[Axis, dict[int, float]]]:
    """Each secondary metric's axis, and its values by position."""
    series: dict[str, dict[int, float]] = {}
    for position, row in enumerate(part.rows):
        for name, value in row.run.metrics.items():
            if row.kind != "crash" and not row.run.carried and name != part.segment.metric:
                series.setdefault(name, {})[position] = value
    return {name: (Axis(*widened([*values.values()])), values) for name, values in list(series.items())[:most]}
