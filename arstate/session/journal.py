"""Any interruption is safe: the journal is written before the tree is touched, and can be settled from any point.

With no record in the journal, settling puts the tree back. With one, it commits or reverts, and records once.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arstate import files, layout, locks, text
from arstate.errors import Refused
from arstate.log import writer
from arstate.log.model import History, Run
from arstate.session import audit, recording
from arstate.session.mirror import Mirror
from arstate.session.session import Session
from arstate.tree import checkout, disk
from arstate.tree.outputs import Outputs
from arstate.tree.sides import Sides

PACK_EVERY = 100  # runs


@dataclass
class JournalEntry:
    head: str
    paths: list[str]  # the files that are switched
    then: str = "candidate"  # the side that stays in the tree if nothing is decided
    commit: str = ""  # the candidate's
    tree: str = ""
    staged: bool = False  # whether the index holds some of the edits
    begun: int = 0  # by the file system's clock, if commands are run
    record: dict[str, Any] | None = None  # the decision
    done: bool = False
    branch: str = ""  # the session's, except while `init` measures on the user's own


def _path(session: Session) -> Path:
    return session.repo.store / "journal.json"


def _load(session: Session) -> JournalEntry | None:
    with files.reading_state(_path(session)) as stored:
        return JournalEntry(**stored) if stored else None


def _save(session: Session, entry: JournalEntry) -> None:
    entry.branch = entry.branch or session.config.branch
    files.write_json(_path(session), vars(entry))


def _announce(session: Session, description: str) -> None:
    running = layout.private(session.folder, "running.json")
    files.write_json(running, vars(locks.Running(description)), sync=False)


@contextmanager
def step(session: Session, entry: JournalEntry, description: str) -> Iterator[None]:
    """A block that switches sides. Set `entry.record` in it to decide; the tree and the log follow when it ends."""
    _announce(session, description)
    try:
        entry.begun = disk.now(session.repo.store)
        _save(session, entry)
        yield
        entry.done = True
        _save(session, entry)
    finally:
        try:
            _settle(session)
        except Refused as error:
            state = "The candidate is saved, and the next command finishes this step."
            raise Refused(error.problem, error.advice, state) from None


def switch_to(session: Session, entry: JournalEntry, description: str) -> None:
    """Put the side `entry.then` into the tree. After a kill, the next command completes that."""
    entry.done = True
    _announce(session, description)
    _save(session, entry)
    _settle(session)


def recover(session: Session) -> None:
    if said := _settle(session):
        print(f"note: a step was interrupted; {said}.", file=sys.stderr)


def recorded(history: History, attempt: str) -> Run | None:
    return next((run for run in reversed(history.runs) if run.record.get("attempt") == attempt), None)


def append(session: Session, record: dict[str, Any], config: dict[str, Any] | None = None) -> Run:
    """Record a result, after a `config` line if there is one; unless that was done before an interruption."""
    if config is None and not (session.folder / layout.LOG).exists():  # as after `git clean -fdx` in mid-run
        audit.rebuild(session.folder)
    if session.config.session:
        Mirror(session.repo).follow(session.config.session)
    with recording.writing(session.folder, repo=session.repo) as history:
        session.history = history
        if run := recorded(history, record["attempt"]):
            return run
        recording.forget_deleted_log(session.folder, history)
        writer.append(session.folder, history, [config, record] if config else [record])
    if history.runs[-1].number % PACK_EVERY == 0:
        session.repo.pack()
    return history.runs[-1]


def scratch(folder: Path) -> Path:
    """The folder of each execution's AUTORESEARCH_OUT. The candidate's is `out` in it."""
    return folder / layout.PRIVATE / "scratch"


def retain_out(folder: Path) -> None:
    """The new best's AUTORESEARCH_OUT becomes `.autoresearch/best`."""
    out = scratch(folder) / "out"
    if out.exists():
        best = layout.private(folder, "best")
        shutil.rmtree(best, ignore_errors=True)
        out.rename(best)


def _settle(session: Session) -> str:
    """Finish or undo the step in the journal, if there is one. Returns what was done."""
    said = ""
    if entry := _load(session):
        checkout.remove_temporary(session.repo)
        said = _finish(session, entry, entry.record) if entry.record else _undo(session, entry)
        _path(session).unlink()
        Sides(session.repo, []).clear()
        shutil.rmtree(scratch(session.folder), ignore_errors=True)
    (session.folder / layout.RUNNING).unlink(missing_ok=True)
    return said


def _finish(session: Session, entry: JournalEntry, record: dict[str, Any]) -> str:
    repo = session.repo
    branch = session.config.branch
    tip = repo.tip(branch)
    if record["status"] == "keep" and tip == entry.head:
        repo.advance(branch, entry.head, entry.commit)
        tip = entry.commit
    elif record["status"] == "keep" and not (tip and repo.is_ancestor(entry.commit, tip)):
        record = {key: record[key] for key in ("commit", "description", "tree", "attempt")}
        record |= {"status": "discard", "reason": "void", "detail": "HEAD moved", "metric": 0, "no_value": True}
    run = append(session, record)

    is_kept = run.status == "keep"
    sides = Sides(repo, entry.paths)
    target = entry.commit if is_kept else entry.head
    if repo.branch() != branch:
        pass  # the tree is another branch's now, and the candidate is saved with its record
    elif run.reason == "void":
        sides.restore(entry.then)
    elif tip == target:
        sides.restore("candidate" if is_kept else "best")
        if is_kept or entry.staged:
            repo.stage(target, repo.changes(entry.head, entry.commit))
    if is_kept:
        retain_out(session.folder)
    return f"run {run.number} had been decided, and is recorded as {run.status}"


def _undo(session: Session, entry: JournalEntry) -> str:
    repo = session.repo
    saved = f"`arstate retry {entry.commit[:12]}` brings the candidate back" if entry.commit else "nothing is lost"
    is_elsewhere = (repo.branch() or "HEAD") != (entry.branch or session.config.branch)
    if is_elsewhere or repo.resolve("HEAD") != entry.head:
        return f"HEAD has moved since, so the tree is left as it is, and {saved}"
    archive = None if entry.done else _restore_outputs(session, entry)
    edited_since = Sides(repo, entry.paths).restore(entry.then)
    if entry.done:
        if entry.staged:
            repo.stage(entry.head, entry.paths)
        return "it is finished now"

    _count_interruption(session, entry)
    if edited_since:
        said = f"{text.listed(edited_since)} changed since and stays as it is; {saved}"
    elif entry.then == "candidate":
        session.recovered = entry.paths
        said = "nothing was recorded, and the edits are back in the tree"
    else:
        said = f"nothing was recorded, and {saved}"
    return f"{said}. What its commands wrote is in {text.plain(archive)}" if archive else said


def _restore_outputs(session: Session, entry: JournalEntry) -> Path | None:
    lock = layout.private(session.folder, locks.CHILDREN)  # touched for as long as a command runs
    ended = lock.stat().st_mtime_ns if lock.exists() else entry.begun
    return Outputs(session.tree, entry.paths, entry.then).recover(entry.begun, ended)


def _count_interruption(session: Session, entry: JournalEntry) -> None:
    """A candidate whose `run` the shell always cuts short must not be tried all night."""
    interrupted = session.attempts.interrupted
    earlier = [(tree, begun) for tree, begun in interrupted if tree == entry.tree and begun != entry.begun]
    session.attempts.interrupted = [*earlier, (entry.tree, entry.begun)]
    session.save_attempts()
    if entry.tree and earlier and entry.then == "candidate":
        why = "the same candidate was interrupted twice; `arstate run` may need a longer shell timeout"
        recording.pause(session.folder, why)
