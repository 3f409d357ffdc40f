"""The benchmark or the holdout, as the verdict sees it: a number for a side."""

import statistics
import time

from arstate import text
from arstate.experiment.trial.flaky import Retries
from arstate.experiment.trial.job import Failed
from arstate.experiment.trial.places import Place, label
from arstate.measure import metrics
from arstate.measure.bounds import Bound
from arstate.measure.process import Finished


class Bench:
    def __init__(self, place: Place, retries: Retries, what: str) -> None:
        self.place = place
        self.retries = retries
        self.what = what
        self.job = place.job
        self.bounds = [Bound.parse(limit) for limit in self.job.config.limit]
        self.executions = 0
        # Of the side that is being measured:
        self.readings: list[metrics.Reading] = []
        self.last: Finished | None = None

    def now(self) -> float:
        return time.monotonic()

    def build(self, side: str) -> None:
        self.place.show(self.job.reference if side == "best" else side)

    def measure(self, side: str, seed: int) -> float:
        config = self.job.config
        self.build(side)
        if self.place.is_cold and self.job.known.plan.cold:
            self._execute(seed)
        self.place.is_cold = False
        done = self._execute(seed)
        is_shown = self.what == "command" and self.place.is_measured
        if is_shown:
            self.place.shell.shown = done.tail()
        try:
            expected = self.job.known.observed.shapes.get(self.what)
            reading = metrics.read(done, config.metric, config.pattern, config.clock, expected)
        except metrics.Unreadable as error:
            happened = "gave no value" if self.what == "holdout" else str(error)
            raise self.place.failure(self.what, "no_metric", happened) from None

        if self.job.kind == "baseline" and expected is None:  # later executions may print another unit
            judged = {config.metric, *(bound.name for bound in self.bounds)} & reading.shape.keys()
            self.job.known.observed.shapes[self.what] = {name: reading.shape[name] for name in judged}
        if self.place.is_measured:
            self.readings.append(reading)
            self.last = done
        value = reading.values[config.metric]
        if config.clock:
            value /= text.parse_duration("1" + config.unit)
        if is_shown and self.job.kind == "judge" and len(self.readings) == 1:
            self._stop_at_a_clear_breach(value)
        return value

    def _execute(self, seed: int) -> Finished:
        self.executions += 1
        step = f"{label(self.what).removeprefix('the ')}, execution {self.executions}"
        return self.retries.run(self.place, self.what, seed, step)

    def series(self, name: str) -> list[float]:
        return [reading.values[name] for reading in self.readings if name in reading.values]

    def secondary(self) -> dict[str, float]:
        """The median of each other metric that the side printed every time."""
        names = [name for name in self.readings[0].values if name != self.job.config.metric] if self.readings else []
        always = [name for name in names if len(self.series(name)) == len(self.readings)]
        return {name: statistics.median_high(self.series(name)) for name in always}

    def require_limits(self) -> None:
        for bound in self.bounds:
            if breach := bound.breach(self.secondary(), self.job.known.baseline_metrics):
                raise Failed("discard", "limit", breach)

    def _stop_at_a_clear_breach(self, value: float) -> None:
        """One execution shows a broken limit, unless the metric's own spread could explain it."""
        values = self.secondary()
        for bound in self.bounds:
            spread = 2 * self.job.known.observed.spreads.get(bound.name, 0)
            extremes = [{name: value + offset for name, value in values.items()} for offset in (0, -spread, spread)]
            breaches = [bound.breach(extreme, self.job.known.baseline_metrics) for extreme in extremes]
            if all(breaches):
                raise LimitBroken(str(breaches[0]), value, values)


class LimitBroken(Failed):
    def __init__(self, detail: str, metric: float, secondary: dict[str, float]) -> None:
        super().__init__("discard", "limit", detail)
        self.metric = metric
        self.secondary = secondary


class Measured:
    """A bench whose exact values are known already."""

    def __init__(self, values: dict[str, float]) -> None:
        self.values = values

    def now(self) -> float:
        return time.monotonic()

    def build(self, side: str) -> None:
        pass

    def measure(self, side: str, seed: int) -> float:
        return self.values[side]
