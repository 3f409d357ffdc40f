"""`arstate try`: run one of the session's commands once on the edits, and record nothing."""

from arstate import text
from arstate.errors import Refused
from arstate.experiment import guard, jobs
from arstate.experiment.trial import launch
from arstate.experiment.trial.job import Job
from arstate.session import journal
from arstate.session.journal import JournalEntry
from arstate.session.session import Session
from arstate.tree.git import Entries
from arstate.tree.sides import Sides

SETTING_OF = {"checks": "checks", "benchmark": "command", "profile": "profile"}
LINES = 40


def try_tree(session: Session, what: str) -> str:
    """On the edits in the session's folder. Returns what to print."""
    changes = guard.pending(session)
    head = changes.status.head
    return _try(session, what, head, jobs.job(session, "try", {"best": head}, changes.candidate))


def try_entries(session: Session, what: str, head: str, entries: Entries, env: dict[str, str]) -> str:
    """On edits that an agent has made in its own worktree."""
    job = jobs.job(session, "try", {}, entries, in_tree="best")
    job.env |= env
    Sides(session.repo, entries).add("candidate", entries)
    return _try(session, what, head, job)


def _try(session: Session, what: str, head: str, job: Job) -> str:
    setting = SETTING_OF[what]
    if not getattr(session.config, setting):
        add = guard.init_line(session.tree, f"--{setting}", "CMD")
        raise Refused(f"this session has no {what}.", f"Add it with `{add}`.")
    job.command = setting
    with journal.step(session, JournalEntry(head, job.paths, job.in_tree), f"try {what}"):
        outcome = launch.conduct(job, session.repo.store)
    lines = [line[:200] for line in text.block(outcome.output).splitlines()[-LINES:]]
    if outcome.set_aside:
        lines.append(f"What it wrote anew, and what was built by hand, is moved to {text.plain(outcome.set_aside)}.")
    return "\n".join([f"tried: {text.plain(outcome.detail)}. Nothing is recorded.", *lines])
