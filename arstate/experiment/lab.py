"""What every step of an experiment works with: the folder, its repository, the log and a little state."""

from __future__ import annotations

from typing import Any

from arstate import files, layout, mirror
from arstate.errors import Refused, Stopped
from arstate.experiment.job import Job, Outcome
from arstate.experiment.sides import Sides
from arstate.git import Repo
from arstate.log import progress
from arstate.log.model import History, Run

EXAMPLE = {"--budget": "2h", "--max-runs": "TOTAL", "--patience": "N", "--target": "VALUE"}


class Lab:
    """`state` is what the guards remember, in .git:

    since      the baseline, or the run of `on`, at which stock was taken
    users      the user's untracked and modified files, with fingerprints
    gone       those of them that have vanished since
    guarded    protected files that git cannot watch, with fingerprints
    ignored    what git ignored when last asked
    outputs    files that the benchmark and checks write
    refusals, interrupted, retried, retries, switched, surroundings: see where they are set
    """

    def __init__(self, repo: Repo, history: History) -> None:
        self.repo, self.folder, self.history = repo, repo.folder, history
        self.config: dict[str, Any] = history.current.config
        self.state = files.read_json(self.store("state.json"))

    def store(self, *parts: str) -> str:
        return mirror.store(self.repo, *parts)

    def save(self) -> None:
        files.write_json(self.store("state.json"), self.state)

    def sides(self, paths: list[str]) -> Sides:
        return Sides(self.folder, self.store("sides"), paths)

    @property
    def best(self) -> Run:
        best = self.history.current.best
        if not self.history.current.measured or best is None:
            raise Refused(
                "this session has no benchmark that arstate runs.",
                "`arstate status` prints the `init` line that gives it one; `arstate log` records your own results.",
            )
        return best

    def latest(self, key: str) -> Any:
        """The last value that a measured run of this segment recorded under `key`."""
        runs = (run for run in reversed(self.history.current.runs) if run.measured)
        if key in ("observed", "since"):  # only baselines have these, and a long log need not be decoded
            runs = (run for run in runs if not run.is_experiment)
        return next((run.record[key] for run in runs if key in run.record), None)

    @property
    def exact(self) -> bool:
        return "command" in self.config and bool(self.latest("noise")["method"] == "exact")

    def rival(self, no_worse: bool) -> Run:
        """The run to beat: the best; for a simplification the last true gain, so that small losses cannot add up."""
        best, runs = self.best, reversed(self.history.current.runs)
        return (
            next(r for r in runs if r.status == "keep" and r.measured and r.reason != "no_worse") if no_worse else best
        )

    def total(self, rival: Run, outcome: Outcome) -> Outcome:
        """The `total` of a noisy result, where ratios mean something."""
        values = (self.history.current.runs[0].metric or 0, rival.metric or 0, outcome["metric"])
        if outcome.get("method") not in ("paired", "slow") or "absolute" in outcome or min(values) <= 0:
            return {}
        before = values[1] / values[0] if rival.total is None else 1 + rival.total
        return {"total": float(f"{before * (1 + outcome.get('change', values[2] / values[1] - 1)) - 1:.6g}")}

    def job(self, kind: str, paths: list[str], **more: Any) -> Job:
        known = {}
        if kind != "baseline":
            keys = (
                ["observed"] + ["noise"] * ("command" in self.config) + ["holdout_noise"] * ("holdout" in self.config)
            )
            known = {key: self.latest(key) for key in keys}
            known["metrics"] = self.history.current.runs[0].record["metrics"]
        where = (self.folder, layout.private(self.folder, "scratch"), self.store("sides"))
        return Job(
            kind, self.config, *where, paths, known=known, marker=layout.private(self.folder, "running.json"), **more
        )

    def require_active(self) -> None:
        now = progress.of(self.folder, self.history)
        if now.state == "paused":
            raise Stopped(f"the session is paused ({now.why}).", "Stop here. When the user asks, `arstate on` resumes.")
        if now.state == "finished":
            raise at_limit(now)


def at_limit(now: progress.Progress) -> Stopped:
    extend = f"arstate on {now.flag} {EXAMPLE[now.flag]}"
    return Stopped(f"{now.why}.", f"Run `arstate finalize` and report. Only if the user asks for more: `{extend}`.")
