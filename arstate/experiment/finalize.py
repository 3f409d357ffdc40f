"""`arstate finalize`: the best against the same code without the study's keeps, measured afresh, and the report."""

import statistics
from dataclasses import dataclass
from typing import Any

from arstate import files, layout, text
from arstate.errors import Refused
from arstate.experiment import guard, jobs, named
from arstate.experiment.trial import launch
from arstate.experiment.trial.job import Outcome
from arstate.log import writer
from arstate.session import journal, recording
from arstate.session.journal import JournalEntry
from arstate.session.session import Session, commit_of
from arstate.tree import merge, snapshot, strength
from arstate.tree.git import Commit
from arstate.views import report
from arstate.views.report import Review


@dataclass(frozen=True)
class Start:
    """The code to compare the best with."""

    commit: str
    undone: list[int]  # the keeps that it lacks, the latest first


def finalize(session: Session) -> Review:
    """Measure, record, and write the report."""
    changes = guard.pending(session)
    changes.outside &= changes.status.changed  # a new file of the user's is the same for both sides
    changes.hidden = set()
    changes.nested |= changes.unseen
    guard.require_no_edits(changes)
    guard.permit(session.tree, changes)

    head = changes.status.head
    first = commit_of(session.study_runs[0])
    on_branch = session.repo.commits(f"{first}..{head}")
    keeps = _keeps_among(session, on_branch)
    others = [commit for commit in on_branch if commit.id not in keeps.values()]
    whole = _without(session, head, keeps)
    event: dict[str, Any] = {"type": "final", "best": session.best.number, "checks": True, "pairs": 0}
    if whole.undone:
        event |= _measure(session, head, whole, keeps, others)
    elif keeps:  # somebody has rewritten the lines of the latest keep, so there is nothing to compare with
        event["checks"] = None
    with recording.writing(session.folder, repo=session.repo) as history:
        writer.append_event(session.folder, history, event)
    session.history = history

    before = whole.commit if len(whole.undone) == len(keeps) else first
    tests = strength.between(session.repo, before, head, named.named_in_scope(session.config))
    review = Review(
        start=first,
        keeps=keeps,
        other_commits=[f"{commit.id[:7]} {commit.subject}" for commit in others],
        test_changes=strength.for_review(tests),
        skipped_hook=bool(keeps) and session.repo.has_pre_commit_hook(),
        diff=session.repo.diff(before, head),
    )
    files.write(
        session.folder / layout.REPORT, report.render(history, review, text.markdown) + report.fenced(review.diff)
    )
    return review


def _keeps_among(session: Session, on_branch: list[Commit]) -> dict[int, str]:
    """Each keep's commit on the branch, by run. After a rebase it is known by its time and its subject."""
    runs = [run for run in session.study_runs if run.status == "keep" and run.is_experiment]
    recorded = {commit.id[:12]: commit for commit in session.repo.commits("--no-walk", *map(commit_of, runs))}
    unclaimed = list(reversed(on_branch))
    keeps = {}
    for run in runs:
        if original := recorded.get(commit_of(run)):
            rebased = (c for c in unclaimed if (c.authored, c.subject) == (original.authored, original.subject))
            if found := original if original in unclaimed else next(rebased, None):
                keeps[run.number] = found.id
                unclaimed.remove(found)
    return keeps


def _without(session: Session, head: str, keeps: dict[int, str]) -> Start:
    """HEAD with the keeps undone, the latest first, for as long as nobody else's commit is in the way."""
    start = Start(head, [])
    for number, commit in sorted(keeps.items(), reverse=True):
        if start.commit == commit:
            without = str(session.repo.resolve(commit + "^"))
        else:
            try:
                entries = merge.carry_over(session.repo, start.commit, [(commit, commit + "^")])
            except merge.Conflict:
                break
            without = snapshot.commit(session.tree, start.commit, entries, f"Without run {number}").commit
        start = Start(without, [*start.undone, number])
    return start


def _measure(session: Session, head: str, start: Start, keeps: dict[int, str], others: list[Commit]) -> dict[str, Any]:
    """The keys of the `final` event that come from measuring."""
    outcome = _compare(session, head, start.commit)
    if outcome.reason == "void" and others:  # the old code may not run with what the user has committed since
        later = {number: commit for number, commit in keeps.items() if session.repo.is_ancestor(others[0].id, commit)}
        if later and len(later) < len(start.undone):
            start = _without(session, head, later)
            outcome = _compare(session, head, start.commit)
    if outcome.status == "crash" or outcome.reason == "void":
        raise Refused(f"the final measurement failed: {outcome.detail}.", "Fix that, and run `arstate finalize` again.")

    event: dict[str, Any] = {"checks": outcome.status != "checks_failed"}
    if outcome.change is not None and outcome.metric is not None:
        event |= {"change": outcome.change, "interval": outcome.interval, "pairs": len(outcome.samples["candidate"])}
        event["values"] = [_typical(outcome.samples[side]) for side in ("best", "candidate")]
        if event["checks"]:
            event["reason"] = outcome.reason
    extras: dict[str, object] = {"absolute": outcome.absolute, "holdout": outcome.holdout}
    if len(start.undone) < len(keeps):
        extras["since"] = start.undone[-1]
    return event | {key: value for key, value in extras.items() if value}


def _typical(values: list[float]) -> float:
    """The mean that agrees with the measured change, which goes by ratios where it can."""
    if len(set(values)) == 1:
        return values[0]
    return statistics.geometric_mean(values) if min(values) > 0 else statistics.fmean(values)


def _compare(session: Session, head: str, start: str) -> Outcome:
    job = jobs.job(session, "confirm", {"candidate": head, "start": start}, session.repo.changes(start, head))
    job.reference = "start"
    with journal.step(session, JournalEntry(head, job.paths), "finalize"):
        return launch.conduct(job, session.repo.store)


def objection(session: Session) -> str:
    """Why the best must not be applied, going by `finalize`; empty if it may be."""
    finals = session.history.finals()
    if not finals or finals[-1].best != session.best.number:
        return "the best has not been through `finalize`"
    if finals[-1].checks is None:
        return "the best could not be measured against the start"
    if not finals[-1].checks:
        return "the best fails its checks"
    sign = 1 if session.config.direction == "higher" else -1
    if max(sign * end for end in finals[-1].interval or [0]) < 0 or finals[-1].holdout == "worse":
        return "the best was measured as a loss"
    return ""
