"""Where things stand on a chart. The HTML page and the PNG draw the same points on the same axes."""

from __future__ import annotations

import math
from collections.abc import Iterable

from arstate.views.summary import Part, value_range, widened


class Axis:
    """Values as heights from 0 to 1. It is logarithmic where they span more than a factor of 30."""

    def __init__(self, low: float, high: float, steady: bool = False) -> None:
        self.log = low > 0 and high > 30 * low
        self.remark = ", drift removed" * steady + ", log scale" * self.log
        low, high = self._scaled(low), self._scaled(high)
        self._low, self._high = low - (high - low) / 14, high + (high - low) / 14

    def _scaled(self, value: float) -> float:
        return (math.log10(value) if value > 0 else -math.inf) if self.log else value

    def height(self, value: float) -> float:
        """A value beyond the axis stands at its edge."""
        return min(1, max(0, (self._scaled(value) - self._low) / (self._high - self._low)))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        if self.log:
            values = [10.0**power for power in round_steps(self._low, min(self._high, 300), most, least=1)]
            values += [3 * value for value in values if 2 * len(values) < most]
        else:
            values = round_steps(self._low, self._high, most)
        return [(self.height(value), _short(value)) for value in values if 0 < self.height(value) < 1]


def round_steps(low: float, high: float, most: int, least: float = 0) -> list[float]:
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


def main_axis(part: Part) -> Axis | None:
    """The axis of the primary metric; none if no run has a value."""
    return Axis(*value_range(part), part.steady) if any(row.run.metric is not None for row in part.rows) else None


def secondary(part: Part, most: int = 12) -> Iterable[tuple[str, Axis, list[tuple[int, float]]]]:
    """Each secondary metric with its axis and its (position, value) points."""
    series: dict[str, list[tuple[int, float]]] = {}
    for position, row in enumerate(part.rows):
        for name, value in row.run.metrics.items() if row.run.status != "crash" else ():
            series.setdefault(name, []).append((position, value))
    for name in [name for name in series if name != part.segment.metric][:most]:
        yield name, Axis(*widened([value for _, value in series[name]])), series[name]


def run_ticks(part: Part, most: int) -> list[tuple[int, str]]:
    """Positions and their run numbers. Runs stand in the log's order, since their numbers may repeat."""
    first = part.rows[0].run.number
    positions = [int(step) - first for step in round_steps(first, first + len(part.rows) - 1, most, least=1)]
    return [(position, str(part.rows[position].run.number)) for position in positions]


def best_steps(part: Part) -> list[tuple[int, float]]:
    """The positions at which the best changed, and the last one."""
    last = len(part.rows) - 1
    rows = enumerate(part.rows)
    return [(n, row.best) for n, row in rows if row.best is not None and (row.best != row.before or n == last)]
