"""Measure the code as it stands, and note whose each file is: for `init`, and for `on` after the user's changes."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from arstate import layout, text, verdict
from arstate.errors import Refused
from arstate.experiment import guard, jobs, named
from arstate.experiment.trial import launch
from arstate.experiment.trial.job import Kind, Known, Outcome, rules_of, time_limit
from arstate.log.config import Config
from arstate.log.model import Run
from arstate.session import journal
from arstate.session.journal import JournalEntry
from arstate.session.session import Session
from arstate.tree import disk, inputs, sides, snapshot
from arstate.tree.git import Status
from arstate.tree.outputs import Outputs
from arstate.tree.ownership import WorkTree

_ADVICE = {
    "checks": "Fix --checks, or the code, so that they pass before any experiment. A build goes in --prepare.",
    "no_metric": "Make it print that line, or name what it prints with --metric, --pattern or --clock.",
    "timeout": "Give a longer --timeout, or less work.",
    "rewritten": "Commit it as it is now, and try again. If it is only a result, delete it or have git ignore it.",
    "limit": "Make the benchmark print `METRIC name=NUMBER` for it, beside the primary metric.",
    "same": "Make it print only the results, for inputs drawn from AUTORESEARCH_SEED.",
}


@dataclass
class Measurement:
    outcome: Outcome
    known: Known
    shell_timeout: int


def require_clean(session: Session, status: Status, pending: Collection[str] = ()) -> None:
    """In the scope, nothing tracked may be edited but the agent's `pending` files."""
    tree = session.tree
    added = (status.new & status.staged) - tree.ownership.users.keys() - tree.ownership.gone.keys()
    edited = tree.in_scope(tree.without_outputs(status.changed | added))
    if edited := edited.difference(pending):
        advice = "Commit or stash them first."
        if tree.ownership.since:
            advice = (
                f"The user's must be committed. The agent's are saved and dropped by `{guard.discard_line(edited)}`."
            )
        raise Refused(f"there are uncommitted edits in the scope: {text.listed(sorted(edited))}.", advice)


def note_owners(session: Session, status: Status, pending: Collection[str] = ()) -> None:
    tree = session.tree
    session.repo.refresh()
    tree.note_owners(status, pending)
    inputs.note(tree, status.ignored)
    Outputs(tree, (), "best").copy_start()  # what the user has built meanwhile is of the code in the tree
    editable = [path for path in session.repo.tracked(tree.config.scope) if path not in pending]
    sides.keep_originals(session.repo, session.repo.entries(status.head, editable))
    snapshot.keep_all_originals(tree, status)
    sides.drop_bytecode(session.folder, editable)


def drop_unneeded_copies(session: Session, known: Known) -> None:
    """Ignored files may be secrets, so copies of them stay only where a proof needs them."""
    if not (known.plan.in_checkout and known.plan.with_ignored):
        inputs.drop_copies(session.repo)


def measure(session: Session, kind: Kind, status: Status, pending: Collection[str], name: str) -> Measurement:
    """Run the session's commands on HEAD. The `pending` edits are out of the tree meanwhile."""
    job = jobs.job(session, kind, {"best": status.head}, pending)
    job.known.observed.seconds = {what: job.known.observed.seconds[what] for what in job.known.memories}
    session.tree.save()
    started_ns = disk.now(session.repo.store)
    entry = JournalEntry(status.head, job.paths, branch=status.branch or "HEAD")
    with journal.step(session, entry, f"measuring the {name}"):
        outcome = launch.conduct(job, session.repo.store)
        if outcome.known is None:
            problem = f"the {name} cannot be measured: {outcome.detail}.\n{text.tail(outcome.output)}".rstrip()
            raise Refused(problem, _ADVICE.get(outcome.reason, "Fix the command so that it runs here."))
        journal.retain_out(session.folder)
    session.tree = WorkTree(session.repo, session.config)  # the trial has learned of outputs
    session.tree.ownership.elsewhere = named.elsewhere(session.tree, started_ns)
    return Measurement(outcome, outcome.known, longest_run(job.config, outcome.known))


def longest_run(config: Config, known: Known) -> int:
    """The seconds that one `run` may take, going by this baseline."""
    seconds = known.observed.seconds
    measuring = sum(verdict.longest(memory, rules_of(config)) for memory in known.memories.values())
    measuring *= 1.5  # a busy machine makes the executions longer, and with them the time that a verdict is given
    winner = 2 * sum(seconds.values())  # it may run each command on two sides, or in two places
    hanging = max(time_limit(config, known.observed, what) or 0 for what in ("command", "checks") if what in seconds)
    return 30 * math.ceil((max(measuring + winner, hanging) + 10) / 30)


def record(session: Session, head: str, description: str, measured: Measurement, more: dict[str, object]) -> Run:
    """Record a baseline. In a new segment it follows the config line."""
    tree = session.tree
    marker = snapshot.commit(tree, head, {}, description)  # its ref keeps HEAD from git's gc
    tree.ownership.since = marker.attempt
    if measured.outcome.samples:
        tree.ownership.surroundings = tree.surroundings()
    tree.copy_protected()
    drop_unneeded_copies(session, measured.known)
    tree.save()
    session.repo.exclude(layout.SESSION_FILES)

    result = jobs.record(session, marker, description, measured.outcome) | jobs.known_to_json(measured.known)
    result |= {"commit": head[:12], "since": marker.attempt, "shell_timeout": measured.shell_timeout} | more
    is_new_segment = result["reason"] == "baseline"
    return journal.append(session, result, session.config.to_json() if is_new_segment else None)
