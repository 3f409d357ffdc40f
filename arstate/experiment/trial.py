"""The measuring part of an experiment: switch sides, execute, judge, check.

A trial takes a job and returns an outcome, both plain JSON, and runs no git. So it can run whole behind a
`--launcher`: on one node, with its clocks started only once it has left the queue.
"""

from __future__ import annotations

import contextlib
import os
import random
import shutil
import sys
import time
from typing import Any, NamedTuple

from arstate import files, text, verdict
from arstate.experiment.sides import Disturbed, Sides, drop_bytecode
from arstate.measure import metrics, process

DEFAULT_MEASURE_FOR = 90
Outcome = dict[str, Any]  # the keys of a result in the log, and `output`, the tail of what the last command printed


class Job(NamedTuple):
    kind: str  # "baseline", "judge", "screen" or "confirm"
    config: dict[str, Any]
    folder: str
    scratch: str  # for output, and each execution's AUTORESEARCH_OUT
    store: str = ""  # with `paths`, the Sides; the tree holds "candidate" at the start
    paths: list[str] = []
    reference: str = "best"  # the side to beat
    known: dict[str, Any] = {}  # `noise`, `holdout_noise`, `observed`, and the baseline's `metrics`
    no_worse: bool = False
    proves: bool = False
    doubted: tuple[bool, ...] = ()  # for which verdicts, keep or not, the best's stored exact value is checked
    marker: str = ""  # the file that says which step is running


class Failed(Exception):
    def __init__(self, status: str, reason: str, detail: str) -> None:
        self.outcome = {"status": status, "reason": reason, "detail": detail}


def void(detail: str) -> Outcome:
    return {"status": "discard", "reason": "void", "detail": detail, "metric": 0, "no_value": True}


def time_limit(config: dict[str, Any], observed: dict[str, Any], what: str) -> float | None:
    """How long one execution of "command", "holdout", "checks" or "prepare" may take."""
    chosen: float | None = config.get("timeout")
    if what not in observed:  # the baseline, which only the budget bounds
        return chosen if chosen and what in ("command", "holdout") else config.get("budget")
    taken: float = observed[what]
    if what in ("command", "holdout"):
        return chosen or 30 + 3 * taken
    return max(chosen or 0, 5 * taken + (5 if chosen else 300 if what == "prepare" else 60))


class Trial:
    def __init__(self, job: Job) -> None:
        self.job, self.config = job, job.config
        self.sides = Sides(job.folder, job.store, job.paths)
        self.side, self.built = "candidate", ""
        self.higher = job.config["bestDirection"] == "higher"
        self.observed: dict[str, Any] = job.known.get("observed", {})
        self.seen: dict[str, Any] = {}  # what a baseline learns: each command's seconds and the shape of its output
        self.outcome: Outcome = {"metric": 0, "no_value": True}
        self.rng = random.Random()
        self.marked = files.read_json(job.marker) if job.marker else {}

    def conduct(self) -> Outcome:
        shutil.rmtree(self.job.scratch, ignore_errors=True)
        os.makedirs(self.job.scratch)
        try:
            self._decide()
        except Failed as failure:
            self.outcome |= failure.outcome
            if self.outcome["status"] == "crash":
                self.outcome = {"metric": 0, "output": self.outcome["output"], **failure.outcome}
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
            self.outcome |= {"reason": "baseline", "observed": self.seen}

    def _calibrate(self) -> None:
        noisy = bool(self.config.get("noisy") or self.config.get("clock"))
        bench = Bench(self, "command", "candidate")
        found = verdict.calibrate(bench, self.rng, higher=self.higher, noisy=noisy)
        self._note(found, bench)
        self.outcome |= {"noise": found.if_kept}
        if "holdout" in self.config:
            bench = Bench(self, "holdout", "candidate")
            self.outcome["holdout_noise"] = verdict.calibrate(bench, self.rng, higher=self.higher, noisy=noisy).if_kept

    def _judge(self) -> None:
        job = self.job
        how = {"higher": self.higher, "no_worse": job.no_worse, "screen": job.kind == "screen"}
        bench = Bench(self, "command", job.reference)
        found = verdict.judge(bench, self.rng, job.known["noise"], **how)
        if found.method == "exact" and found.keep in job.doubted and job.kind == "judge":
            best, stored = Bench(self, "command", "best"), job.known["noise"]["value"]
            if (value := best.measure("best", 0)) != stored:  # something around the code has changed
                self.outcome["detail"] = f"the best now measures {text.number(value)}, not {text.number(stored)}"
                memory = verdict.calibrate(best, self.rng, higher=self.higher, noisy=False).if_kept
                found = verdict.judge(bench := Bench(self, "command", job.reference), self.rng, memory, **how)
        self._note(found, bench)
        self.outcome["noise"] = found.if_dropped
        for limit in self.config.get("limit", []):
            if breach := metrics.Bound.parse(limit).breach(self.outcome["metrics"], job.known["metrics"]):
                raise Failed("discard", "limit", breach)
        if not found.keep or job.kind == "screen":
            return
        self._check()
        if "holdout" in self.config:
            held = verdict.judge(Bench(self, "holdout", job.reference), self.rng, job.known["holdout_noise"], **how)
            self.outcome["holdout_noise"] = held.if_kept if held.keep else held.if_dropped
            if not held.keep:
                raise Failed("discard", "holdout", "no gain on the holdout's inputs")
        self.outcome["noise"] = found.if_kept

    def _confirm(self) -> None:
        bench = Bench(self, "command", self.job.reference)
        self._note(verdict.confirm(bench, self.rng, self.job.known["noise"], higher=self.higher), bench)
        if "holdout" in self.config:
            bench = Bench(self, "holdout", self.job.reference)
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
            self.show("candidate")
            if failure := self.execute("checks").failure:
                raise Failed("checks_failed", "checks", f"the checks {failure}")

    def _prove(self) -> None:
        try:
            self.show("unfixed")
        except Failed:  # the test does not even build without the fix
            return
        finally:
            self.outcome["reason"] = "proven"
        if not self.execute("checks").failure:
            raise Failed("discard", "unproven", "the checks pass with just the new test, so it does not show the bug")

    def _leave(self) -> None:
        """Leave in place, and built, the side that is to stay."""
        stays = self.job.kind != "judge" or self.outcome["status"] == "keep" or self.outcome["reason"] == "void"
        last, output = "candidate" if stays else "best", self.outcome.get("output", "")
        try:
            self.sides.verify(self.side)
            if self.side != last:
                with contextlib.suppress(Failed):
                    self.show(last)
        except Disturbed as error:
            self.outcome = void(f"{error} changed during the measurement")
        self.outcome["output"] = output

    def show(self, side: str) -> None:
        """Put a side in the tree and build it."""
        if "prepare" not in self.config or self.built != side:
            self.sides.switch(self.side, side)
            self.side = side
            if "prepare" in self.config:
                self.built = side
                self.require(self.execute("prepare"), "prepare")
        drop_bytecode(self.job.folder, self.job.paths)

    def execute(self, what: str, env: dict[str, str] | None = None, step: str = "") -> process.Finished:
        step = step or what
        if self.job.marker:
            files.write_json(self.job.marker, {**self.marked, "step": step}, sync=False)
        live = bool(self.job.marker) and sys.stderr.isatty()
        print(f"\r\x1b[K{step}..." * live, end="", file=sys.stderr, flush=True)
        try:
            limit = time_limit(self.config, self.observed, what)
            done = process.execute(
                self.config[what], self.job.folder, os.path.join(self.job.scratch, "last"), limit, env
            )
        finally:
            print("\r\x1b[K" * live, end="", file=sys.stderr, flush=True)
        self.seen[what] = round(max(self.seen.get(what, 0), done.wall), 3)
        self.outcome.setdefault("output", "")
        if what != "holdout" and (done.failure or (what == "command" and self.side == "candidate")):
            self.outcome["output"] = done.tail()
        return done

    def require(self, done: process.Finished, what: str) -> None:
        if done.failure:
            raise self.crash(what, done.cut or "exit", done.failure)

    def crash(self, what: str, reason: str, happened: str) -> Failed:
        name = {"command": "the benchmark", "holdout": "the holdout", "prepare": "--prepare"}[what]
        if self.side != "candidate":  # no fault of the candidate's
            return Failed("discard", "void", f"{name} {happened} on the code to beat")
        return Failed("crash", reason, f"{name} {happened}")


class Bench:
    """The benchmark or the holdout, as the verdict sees it: a number for a side."""

    def __init__(self, trial: Trial, what: str, reference: str) -> None:
        self.trial, self.what, self.reference = trial, what, reference
        self.start, self.executions = time.monotonic(), 0
        self.readings: list[dict[str, float]] = []

    def executions_left(self) -> float:
        spent = time.monotonic() - self.start
        left: float = self.trial.config.get("measure_for", DEFAULT_MEASURE_FOR) - spent
        return max(0, left * self.executions / spent) if self.executions else float("inf")

    def measure(self, side: str, seed: int) -> float:
        trial, config, name = self.trial, self.trial.config, self.trial.config["metricName"]
        trial.show(self.reference if side == "best" else side)
        mine = self.what == "command" and trial.side == "candidate"
        out = os.path.join(trial.job.scratch, "out" if mine else "other")
        shutil.rmtree(out, ignore_errors=True)
        os.makedirs(out)
        self.executions += 1
        step = f"{'benchmark' if self.what == 'command' else 'holdout'}, execution {self.executions}"
        done = trial.execute(self.what, {"AUTORESEARCH_SEED": str(seed), "AUTORESEARCH_OUT": out}, step)
        trial.require(done, self.what)
        try:
            values, shape = metrics.read(done, name, config.get("pattern"), config.get("clock"))
            metrics.compare(shape, trial.observed.get(f"{self.what}_shape", {}))
        except metrics.Unreadable as error:
            raise trial.crash(
                self.what, "no_metric", "gave no value" if self.what == "holdout" else str(error)
            ) from None
        judged = {name, *(metrics.Bound.parse(limit).name for limit in config.get("limit", []))}
        trial.seen[f"{self.what}_shape"] = {key: shape[key] for key in judged if key in shape}
        value = values.pop(name) / (text.parse_duration("1" + config["metricUnit"]) if config.get("clock") else 1)
        if mine:
            self.readings.append(values)
        return value

    def secondary(self) -> dict[str, float]:
        """The median of each other metric that the candidate printed every time."""
        names = [name for name in self.readings[0] if all(name in reading for reading in self.readings)]
        return {name: sorted(reading[name] for reading in self.readings)[len(self.readings) // 2] for name in names}
