"""Where a trial happens: put a side in the tree, build it, execute a command on it, and read a number."""

from __future__ import annotations

import os
import shutil
import sys
import time
from typing import Any

from arstate import files, text
from arstate.experiment.job import DEFAULT_MEASURE_FOR, Failed, Job, time_limit
from arstate.experiment.sides import Sides, drop_bytecode
from arstate.measure import metrics, process


class Stage:
    def __init__(self, job: Job) -> None:
        self.job, self.config = job, job.config
        self.sides = Sides(job.folder, job.store, job.paths)
        self.side, self.built = "candidate", ""
        self.observed: dict[str, Any] = job.known.get("observed", {})
        self.seen: dict[str, Any] = {}  # what a baseline learns: each command's seconds and the shape of its output
        self.output = ""  # the tail of the last failure, or of the candidate's benchmark
        self.marked = files.read_json(job.marker) if job.marker else {}
        shutil.rmtree(job.scratch, ignore_errors=True)
        os.makedirs(job.scratch)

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
        if what != "holdout" and (done.failure or (what == "command" and self.side == "candidate")):
            self.output = done.tail()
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

    def __init__(self, stage: Stage, what: str, reference: str) -> None:
        self.stage, self.what, self.reference = stage, what, reference
        self.start, self.executions = time.monotonic(), 0
        self.readings: list[dict[str, float]] = []

    def executions_left(self) -> float:
        spent = time.monotonic() - self.start
        left: float = self.stage.config.get("measure_for", DEFAULT_MEASURE_FOR) - spent
        return max(0, left * self.executions / spent) if self.executions else float("inf")

    def measure(self, side: str, seed: int) -> float:
        stage, config, name = self.stage, self.stage.config, self.stage.config["metricName"]
        stage.show(self.reference if side == "best" else side)
        mine = self.what == "command" and stage.side == "candidate"
        out = os.path.join(stage.job.scratch, "out" if mine else "other")
        shutil.rmtree(out, ignore_errors=True)
        os.makedirs(out)
        self.executions += 1
        step = f"{'benchmark' if self.what == 'command' else 'holdout'}, execution {self.executions}"
        done = stage.execute(self.what, {"AUTORESEARCH_SEED": str(seed), "AUTORESEARCH_OUT": out}, step)
        stage.require(done, self.what)
        try:
            values, shape = metrics.read(done, name, config.get("pattern"), config.get("clock"))
            metrics.compare(shape, stage.observed.get(f"{self.what}_shape", {}))
        except metrics.Unreadable as error:
            raise stage.crash(
                self.what, "no_metric", "gave no value" if self.what == "holdout" else str(error)
            ) from None
        judged = {name, *(metrics.Bound.parse(limit).name for limit in config.get("limit", []))}
        stage.seen[f"{self.what}_shape"] = {key: shape[key] for key in judged if key in shape}
        value = values.pop(name) / (text.parse_duration("1" + config["metricUnit"]) if config.get("clock") else 1)
        if mine:
            self.readings.append(values)
        return value

    def secondary(self) -> dict[str, float]:
        """The median of each other metric that the candidate printed every time."""
        names = [name for name in self.readings[0] if all(name in reading for reading in self.readings)]
        return {name: sorted(reading[name] for reading in self.readings)[len(self.readings) // 2] for name in names}
