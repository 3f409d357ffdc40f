"""One experiment: guard, commit the candidate to a private ref, measure and check it, keep or revert it, record."""

import dataclasses
import hashlib
import itertools
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from arstate import text
from arstate.errors import Refused
from arstate.experiment import guard, jobs
from arstate.experiment.trial import launch
from arstate.experiment.trial.job import Job, Outcome
from arstate.log import progress
from arstate.log.model import Run
from arstate.session import journal, recording
from arstate.session.journal import JournalEntry
from arstate.session.session import Attempts, Session, commit_of
from arstate.tree import dependencies, disk, names, snapshot
from arstate.tree.changes import Changes
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree
from arstate.tree.snapshot import Snapshot

MAX_REFUSALS = 5


@dataclass
class Proposal:
    """What the agent says of its edit, and what is found out about it before it is measured."""

    description: str
    lesson: str = ""  # why it should work; that is a lesson only if the edit is kept
    no_worse: bool = False
    proves: str = ""
    patch: str = ""  # a digest of the lines that it adds, by which it is known again on another best
    notes: list[str] = field(default_factory=list)


def run(session: Session, proposal: Proposal) -> Run:
    """Judge the edits in the session's folder."""
    is_finishing = proposal.no_worse and bool(session.attempts.undoes)
    if not (is_finishing and progress.of(session.folder, session.history).state == "finished"):
        session.require_active()
    with _refusals_counted(session):
        changes = guard.pending(session)
        if proposal.proves:
            guard.admit_new_tests(session.tree, changes, proposal.proves)
        guard.permit(session.tree, changes)
        guard.require_free_index(session)
        candidate = admit(session, session.tree, changes, proposal)
    if changes.users_elsewhere:
        session.tree.ownership.users |= disk.fingerprints(session.folder, changes.users_elsewhere, hashed=True)
        session.tree.save()
        recording.took_in_files(session.folder, session.repo, changes.users_elsewhere)
    decided = None
    if changes.unseen:
        unseen = text.listed(sorted(changes.unseen), 80)
        decided = Outcome(detail=f"{unseen} has changed where no commit would hold it; undo that, or `arstate on`")
    return judge(session, candidate, proposal, "candidate", changes.status, decided=decided)


@contextmanager
def _refusals_counted(session: Session) -> Iterator[None]:
    """An agent that cannot get past the guards must not try all night."""
    try:
        yield
    except Refused as refusal:
        session.attempts.refusals += 1
        session.save_attempts()
        if session.attempts.refusals >= MAX_REFUSALS:
            last = text.plain(refusal.problem, 200)
            recording.pause(session.folder, f"{MAX_REFUSALS} refusals in a row, the last: {last}")
            refusal.advice = f"That is {MAX_REFUSALS} refusals in a row, so the session is paused. Tell the user."
        raise


def admit(session: Session, tree: WorkTree, changes: Changes, proposal: Proposal) -> Snapshot:
    """The edits in `tree` as a commit, if they are worth measuring."""
    entries = snapshot.edited(tree, changes.status.head, changes.candidate)
    if not entries:
        scope = text.listed(session.config.scope, 80)
        raise Refused("there is no change to measure.", f"Edit a file in the scope ({scope}) first.")
    candidate = snapshot.commit(tree, changes.status.head, entries, proposal.description)
    diff = session.repo.diff(candidate.base, candidate.commit).split("\n")
    added = [line[1:] for line in diff if line.startswith("+") and not line.startswith("+++")]
    try:
        guard.require_committed_parts(tree, changes, added)
        guard.require_same_line_ends(diff)
        guard.require_strong_tests(session, candidate, proposal.proves)
        _require_untried(session, candidate)
    except Refused:
        session.repo.delete_refs([candidate.ref])
        raise
    lines = added or [line for line in diff if not line.startswith(("@@", "index ", " "))]
    proposal.patch = hashlib.sha256(ascii([candidate.paths, lines]).encode()).hexdigest()[:12]
    if changes.left_out:
        left_out = text.listed(sorted(changes.left_out))
        proposal.notes.append(f"{left_out} is left out of the commit, as a secret or a tool's own folder.")
    if changes.users_elsewhere:
        proposal.notes.append(f"the user's {text.listed(sorted(changes.users_elsewhere))} has changed, for both sides.")
    return candidate


def _discards(session: Session) -> list[Run]:
    """Those with a verdict, the latest first."""
    runs = reversed(session.history.current.runs)
    return [run for run in runs if run.status == "discard" and run.is_judged]


def _require_untried(session: Session, candidate: Snapshot) -> None:
    earlier = next((run for run in _discards(session) if run.tree == candidate.tree[:12]), None)
    if earlier and session.attempts.retried != candidate.tree:
        raise Refused(
            f"exactly this code was discarded as run {earlier.number}. Repeating it could give a win by chance.",
            f"Change it or `arstate discard` it. To measure it again on purpose: `arstate retry {earlier.number}`.",
            guard.IN_PLACE,
        )


def rival(session: Session, no_worse: bool) -> Run:
    """The run to beat: the best. For a simplification it is the last true gain, so that small losses cannot add up."""
    if not no_worse or session.config.no_metric:
        return session.best
    if session.best.record["method"] != "exact":
        return session.last_keep("better", "likely")
    # After a simplification, an exact gain may still fall short of an earlier keep.
    segment = session.history.current
    since_measured = segment.keeps[segment.keeps.index(session.last_keep()) :]
    return max(reversed(since_measured), key=lambda run: segment.gain(run.metric or 0, session.best))


def lay_out(session: Session, candidate: Snapshot, proposal: Proposal, in_tree: str) -> Job:
    """Store the sides that the trial switches between. The tree holds the side `in_tree`."""
    commits = {"best": candidate.base, "candidate": candidate.commit}
    to_beat = rival(session, proposal.no_worse)
    if to_beat is not session.best:
        commits["anchor"] = commit_of(to_beat)
    if proposal.proves:
        tests = {path: blob for path, blob in candidate.entries.items() if names.is_within(path, proposal.proves)}
        commits["unfixed"] = snapshot.commit(session.tree, candidate.base, tests, "A fix's test, without it").commit
    elif session.config.same:  # a fix changes the results on purpose
        commits["original"] = commit_of(session.last_keep("proven"))

    changed = (
        session.repo.changes(commit, candidate.commit) for commit in commits.values() if commit != candidate.commit
    )
    job = jobs.job(session, "judge", commits, set(itertools.chain(*changed)), in_tree)
    job.reference = "anchor" if "anchor" in commits else "best"
    job.no_worse = proposal.no_worse
    return job


def judge(
    session: Session,
    candidate: Snapshot,
    proposal: Proposal,
    in_tree: str,
    status: Status | None = None,
    env: dict[str, str] | None = None,
    decided: Outcome | None = None,
) -> Run:
    """Measure a candidate in the session's folder, unless it was `decided` elsewhere, and record it."""
    job = lay_out(session, candidate, proposal, in_tree)
    job.env |= env or {}
    job.status = status or session.repo.status()
    job.doubt_best = session.tree.surroundings(job.status) != session.tree.ownership.surroundings
    staged = bool(status and status.staged.intersection(candidate.paths))
    entry = JournalEntry(candidate.base, job.paths, in_tree, candidate.commit, candidate.tree, staged)
    with journal.step(session, entry, proposal.description):
        outcome = decided or launch.conduct(job, session.repo.store)
        _note_surroundings(session, candidate, outcome)
        if outcome.status == "keep":
            candidate = _with_evidence(session, candidate, proposal, outcome)
        entry.commit = candidate.commit
        entry.record = result(session, candidate, proposal, outcome)
        session.attempts = Attempts()
        session.save_attempts()
    recorded = journal.recorded(session.history, candidate.attempt) or session.history.runs[-1]
    if proposal.lesson and recorded.status == "keep":
        recording.note(session.folder, proposal.lesson, session.repo, recorded.number)
    return recorded


def _note_surroundings(session: Session, candidate: Snapshot, outcome: Outcome) -> None:
    tree = session.tree = WorkTree(session.repo, session.config)  # the trial has learned of outputs
    if outcome.noise:
        tree.ownership.surroundings = tree.surroundings()
    if outcome.status == "keep" and any(map(names.MANIFEST.search, candidate.paths)):
        tree.ownership.packages = dependencies.package_names(session.repo, session.repo.quick_status())
    tree.save()


def result(session: Session, candidate: Snapshot, proposal: Proposal, outcome: Outcome) -> dict[str, Any]:
    proposal.notes += outcome.notes
    if outcome.set_aside:
        with tarfile.open(outcome.set_aside) as archive:
            moved = text.listed(archive.getnames(), 100)
        proposal.notes.append(f"{moved}, which the code that stays did not write, is moved to {outcome.set_aside}.")
    same_change = (run.number for run in _discards(session) if run.record.get("patch") == proposal.patch)
    about = {
        "total": jobs.total(session, rival(session, proposal.no_worse), outcome),
        "proves": proposal.proves,
        "retries": session.attempts.retries,
        "undoes": session.attempts.undoes,
        "patch": proposal.patch,
        "repeats": next(same_change, None),
    }
    record = jobs.record(session, candidate, proposal.description, outcome)
    return record | {key: value for key, value in about.items() if value or value == 0}


def _with_evidence(session: Session, candidate: Snapshot, proposal: Proposal, outcome: Outcome) -> Snapshot:
    """The candidate's commit again, with a message for its reviewer."""
    evidence = []
    if outcome.change is not None:
        change = text.change(outcome.change, outcome.interval or (), not outcome.absolute)
        standing = {"likely": "likely a gain, not proven", "no_worse": "no worse"}.get(outcome.reason, "a gain")
        evidence.append(f"{session.config.metric} {change} against the code before: {standing}.")
    if proposal.proves:
        evidence.append(f"The new test in {proposal.proves} fails without this fix.")
    if session.config.checks:
        evidence.append(f"The checks passed {'in a fresh checkout' if outcome.proof == 'checkout' else 'in place'}.")
    paragraphs = (proposal.description, proposal.lesson, "\n".join(evidence))
    commit, _ = session.repo.commit(
        candidate.ref, candidate.base, "\n\n".join(filter(None, paragraphs)), candidate.entries
    )
    return dataclasses.replace(candidate, commit=commit)
