"""The measuring part of an experiment: judge, then hold a winner to its limits, the checks and the holdout.

A trial runs no git. Behind a `--launcher` it runs whole on one node, so no clock of its own starts in the queue.
"""

from __future__ import annotations

import contextlib
import random

from arstate import text, verdict
from arstate.experiment.job import Failed, Job, Outcome, void
from arstate.experiment.sides import Disturbed
from arstate.experiment.stage import Bench, Stage
from arstate.measure import metrics


class Trial:
    def __init__(self, job: Job) -> None:
        self.job, self.config, self.stage = job, job.config, Stage(job)
        self.higher = job.config["bestDirection"] == "higher"
        self.outcome: Outcome = {"metric": 0, "no_value": True}
        self.rng = random.Random()

    def conduct(self) -> Outcome:
        try:
            self._decide()
        except Failed as failure:
            self.outcome = ({"metric": 0} if failure.outcome["status"] == "crash" else self.outcome) | failure.outcome
        except Disturbed as error:
            self.outcome = void(f"{error} changed during the measurement")
        self._leave()
        return self.outcome

    def _decide(self) -> None:
        if self.config.get("no_metric"):
            self.outcome |= {"status": "keep", "reason": "passed", "method": "checks"}
            self._check()
            if self.job.proves:
                self._prove()
        elif self.job.kind == "baseline":
            self._check()  # first: it fails sooner, and warms the caches
            self._calibrate()
        elif self.job.kind == "confirm":
            self._confirm()
        else:
            self._judge()
        if self.job.kind == "baseline":
            self.outcome |= {"reason": "baseline", "observed": self.stage.seen}

    def _calibrate(self) -> None:
        noisy = bool(self.config.get("noisy") or self.config.get("clock"))
        bench = Bench(self.stage, "command", "candidate")
        found = verdict.calibrate(bench, self.rng, higher=self.higher, noisy=noisy)
        self._note(found, bench)
        self.outcome |= {"noise": found.if_kept}
        if "holdout" in self.config:
            bench = Bench(self.stage, "holdout", "candidate")
            self.outcome["holdout_noise"] = verdict.calibrate(bench, self.rng, higher=self.higher, noisy=noisy).if_kept

    def _judge(self) -> None:
        job = self.job
        how = {"higher": self.higher, "no_worse": job.no_worse, "screen": job.kind == "screen"}
        bench = Bench(self.stage, "command", job.reference)
        found = verdict.judge(bench, self.rng, job.known["noise"], **how)
        if found.method == "exact" and found.keep in job.doubted and job.kind == "judge":
            best, stored = Bench(self.stage, "command", "best"), job.known["noise"]["value"]
            if (value := best.measure("best", 0)) != stored:  # something around the code has changed
                self.outcome["detail"] = f"the best now measures {text.number(value)}, not {text.number(stored)}"
                memory = verdict.calibrate(best, self.rng, higher=self.higher, noisy=False).if_kept
                found = verdict.judge(bench := Bench(self.stage, "command", job.reference), self.rng, memory, **how)
        self._note(found, bench)
        self.outcome["noise"] = found.if_dropped
        for limit in self.config.get("limit", []):
            if breach := metrics.Bound.parse(limit).breach(self.outcome["metrics"], job.known["metrics"]):
                raise Failed("discard", "limit", breach)
        if not found.keep or job.kind == "screen":
            return
        self._check()
        if "holdout" in self.config:
            held = verdict.judge(
                Bench(self.stage, "holdout", job.reference), self.rng, job.known["holdout_noise"], **how
            )
            self.outcome["holdout_noise"] = held.if_kept if held.keep else held.if_dropped
            if not held.keep:
                raise Failed("discard", "holdout", "no gain on the holdout's inputs")
        self.outcome["noise"] = found.if_kept

    def _confirm(self) -> None:
        bench = Bench(self.stage, "command", self.job.reference)
        self._note(verdict.confirm(bench, self.rng, self.job.known["noise"], higher=self.higher), bench)
        if "holdout" in self.config:
            bench = Bench(self.stage, "holdout", self.job.reference)
            held = verdict.confirm(bench, self.rng, self.job.known["holdout_noise"], higher=self.higher)
            self.outcome["holdout"] = held.reason
        self._check()

    def _note(self, found: verdict.Verdict, bench: Bench) -> None:
        def short(value: float) -> float:
            return float(f"{value:.6g}")

        positive = found.relative and all(value > 0 for values in found.samples.values() for value in values)
        del self.outcome["no_value"]
        self.outcome |= {
            "status": "keep" if found.keep else "discard",
            "reason": found.reason,
            "metric": found.value if found.method == "exact" else float(f"{found.value:.9g}"),
            "metrics": bench.secondary(),
            "change": short(max(found.change, -1) if positive else found.change),
            "interval": [short(max(end, -1) if positive else end) for end in found.interval],
            "method": found.method,
            "samples": {side: [short(value) for value in values] for side, values in found.samples.items()},
        } | ({} if found.relative else {"absolute": True})

    def _check(self) -> None:
        if self.config.get("checks") not in (None, self.config.get("command")):
            self.stage.show("candidate")
            if failure := self.stage.execute("checks").failure:
                raise Failed("checks_failed", "checks", f"the checks {failure}")

    def _prove(self) -> None:
        try:
            self.stage.show("unfixed")
        except Failed:  # the test does not even build without the fix
            return
        finally:
            self.outcome["reason"] = "proven"
        if not self.stage.execute("checks").failure:
            raise Failed("discard", "unproven", "the checks pass with just the new test, so it does not show the bug")

    def _leave(self) -> None:
        """Leave in place, and built, the side that is to stay."""
        stays = self.job.kind != "judge" or self.outcome["status"] == "keep" or self.outcome["reason"] == "void"
        last, output = "candidate" if stays else "best", self.stage.output
        try:
            self.stage.sides.verify(self.stage.side)
            if self.stage.side != last:
                with contextlib.suppress(Failed):
                    self.stage.show(last)
        except Disturbed as error:
            self.outcome = void(f"{error} changed during the measurement")
        self.outcome["output"] = output
