"""One experiment: guard, snapshot, measure, check, judge, commit or revert, record."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arstate import files, session, text
from arstate.errors import Refused
from arstate.experiment import guard, journal, launch, proof, snapshot, stock
from arstate.experiment.job import Job
from arstate.experiment.lab import Lab
from arstate.experiment.snapshot import Snapshot
from arstate.experiment.survey import Edits
from arstate.log.model import Run

MAX_REFUSALS = 5


def experiment(lab: Lab, description: str, no_worse: bool = False, proves: str | None = None) -> Run:
    lab.require_active()
    with refusals_counted(lab):
        edits = guard.candidate(lab, proves)
        candidate = admitted(lab, edits, description, proves)
    job = plan(lab, edits, candidate, no_worse, proves)
    with journal.kept(lab, edits.head, job.paths, description, commit=candidate.commit, tree=candidate.tree) as entry:
        outcome = guard.undisturbed(lab, edits, job.paths, launch.conduct(job))
        entry["staged"] = bool(edits.status.staged & set(job.paths))
        about = {"proves": proves, "retries": lab.state.pop("retries", None)}
        outcome |= lab.total(lab.rival(no_worse), outcome) | {key: value for key, value in about.items() if value}
        lab.state |= {"refusals": 0, "interrupted": [], "retried": None}
        entry["record"] = journal.result(lab, candidate, description, outcome)
    return journal.recorded(lab.history, candidate.attempt) or lab.history.runs[-1]


@contextmanager
def refusals_counted(lab: Lab) -> Iterator[None]:
    """An agent that cannot get past the guards must not try all night."""
    try:
        yield
    except Refused as refusal:
        lab.state = files.read_json(lab.store("state.json"))
        lab.state["refusals"] = lab.state.get("refusals", 0) + 1
        lab.save()
        if lab.state["refusals"] >= MAX_REFUSALS:
            session.pause(lab.folder, f"{MAX_REFUSALS} refusals in a row, the last: {text.plain(refusal.problem, 200)}")
            refusal.mend = f"That is {MAX_REFUSALS} refusals in a row, so the session is paused. Tell the user."
        raise


def admitted(lab: Lab, edits: Edits, description: str, proves: str | None = None) -> Snapshot:
    """The candidate as a commit, if it is worth measuring."""
    candidate = snapshot.take(lab, edits.head, edits.candidate, description)
    if candidate is None:
        scope = text.listed(lab.config["scope"], 80)
        raise Refused("there is no change to measure.", f"Edit a file in the scope ({scope}) first.")
    try:
        if lab.config.get("no_metric"):
            proof.tests_stay(lab, edits.head, candidate.commit, candidate.paths, proves)
        same = (
            run
            for run in reversed(lab.history.current.runs)
            if run.status == "discard" and run.reason not in ("void", "conflict")
        )
        earlier = next((run for run in same if run.tree == candidate.tree[:12]), None)
        if earlier and lab.state.get("retried") != candidate.tree:
            raise Refused(
                f"this very tree was discarded as run {earlier.number}; measured often enough, luck would pass it.",
                f"Change it or `arstate discard` it. To measure it again on purpose: `arstate retry {earlier.number}`.",
                guard.IN_PLACE,
            )
    except Refused:
        lab.repo.delete_ref(candidate.ref)
        raise
    return candidate


def plan(lab: Lab, edits: Edits, candidate: Snapshot, no_worse: bool = False, proves: str | None = None) -> Job:
    """Lay out the sides that the trial switches between."""
    paths, best, rival = candidate.paths, candidate.before, lab.rival(no_worse)
    how: dict[str, Any] = {"no_worse": no_worse, "proves": bool(proves)}
    if rival is not lab.best:
        paths = sorted({*paths, *lab.repo.changes(rival.record["commit"], edits.head)})
        lab.sides(paths).capture("candidate")
        best, how["reference"] = lab.repo.entries(edits.head, paths), "anchor"
        snapshot.add_side(lab, "anchor", lab.repo.entries(rival.record["commit"], paths))
    snapshot.add_side(lab, "best", best)
    if proves:
        snapshot.add_side(
            lab, "unfixed", best | {p: e for p, e in candidate.after.items() if guard.is_within(p, proves)}
        )
    if lab.exact:  # a stored value holds only while the files around it do
        around = stock.surroundings(lab, edits.status)
        how["doubted"] = (True, False) if around != lab.state.get("surroundings") else () if around else (True,)
    return lab.job("judge", paths, **how)
