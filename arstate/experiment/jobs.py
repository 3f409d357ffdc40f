"""Between the log and a trial: what a job is told of earlier runs, and the record that its outcome becomes."""

import dataclasses
import time
from collections.abc import Iterable
from typing import Any

from arstate import files, layout
from arstate.experiment.trial.job import Job, Kind, Known, Observed, Outcome, ProofPlan
from arstate.log import progress
from arstate.log.model import Run
from arstate.session.session import Session
from arstate.tree.sides import Sides
from arstate.tree.snapshot import Snapshot
from arstate.verdict import Memory

MEMORY_KEYS = {"command": "noise", "holdout": "holdout_noise"}


def known(session: Session) -> Known:
    stored = {what: session.latest(key) for what, key in MEMORY_KEYS.items()}
    return Known(
        observed=Observed.from_json(session.latest("observed")),
        memories={what: Memory.from_json(memory) for what, memory in stored.items() if memory},
        baseline_metrics=session.history.current.runs[0].metrics,
        plan=ProofPlan(**session.latest("proof_plan") or {}),
        flaky=session.latest("flaky") or {},
        tests=session.best.record.get("tests"),
    )


def known_to_json(learned: Known) -> dict[str, Any]:
    """The keys of a baseline's record from which `known` reads."""
    record = {MEMORY_KEYS[what]: memory.to_json() for what, memory in learned.memories.items()}
    return record | {"observed": learned.observed.to_json(), "proof_plan": dataclasses.asdict(learned.plan)}


def job(session: Session, kind: Kind, commits: dict[str, str], paths: Iterable[str], in_tree: str = "candidate") -> Job:
    """Store the sides of these files: the side `in_tree` as the tree has it, and the others from their commits."""
    sides = Sides(session.repo, paths)
    sides.capture(in_tree)
    for side, commit in commits.items():
        if side != in_tree:
            sides.add_commit(side, commit)

    so_far = Known() if kind == "baseline" else known(session)
    new = Job(kind, session.config, session.repo, so_far, commits, sides.paths, in_tree)
    deadline = progress.limits(session.history).deadline
    if kind == "baseline":
        deadline = time.time() + (session.config.budget or 0)
    if kind != "confirm" and deadline and deadline > time.time():
        new.env["AUTORESEARCH_DEADLINE"] = str(deadline)  # `arstate evals` waits out a rate limit only until then
    return new


def record(session: Session, measured: Snapshot, description: str, outcome: Outcome) -> dict[str, Any]:
    """The result for the log. Its output is put aside for `show`, and its profile for the next agent."""
    if outcome.output:
        layout.private(session.folder)
        files.write(layout.saved_output(session.folder, measured.attempt), outcome.output, sync=False)
    is_profiled = bool(outcome.samples or outcome.profile or not session.config.profile)
    if outcome.status == "keep" and is_profiled:  # a baseline that was not measured again keeps its profile
        files.write(session.folder / layout.PROFILE, outcome.profile, sync=False)
    about = {"commit": measured.commit[:12], "description": description, "timestamp": int(time.time())}
    return about | outcome.to_json() | {"tree": measured.tree[:12], "attempt": measured.attempt}


def total(session: Session, rival: Run, outcome: Outcome) -> float | None:
    """On a noisy metric, the change against the baseline: the product of the changes that lead to this result."""
    first = session.history.current.runs[0].metric
    if not (first and rival.metric and outcome.metric) or min(first, rival.metric, outcome.metric) < 0:
        return None
    if outcome.absolute or outcome.method in ("", "exact"):
        return None
    before = 1 + rival.record.get("total", rival.metric / first - 1)
    step = outcome.metric / rival.metric if outcome.change is None else 1 + outcome.change
    return float(round(before * step - 1, 8))
