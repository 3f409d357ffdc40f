"""Change the tree without measuring: save and drop edits, or put earlier ones back."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from arstate import text
from arstate.errors import Refused
from arstate.experiment import guard
from arstate.log.model import Run
from arstate.measure import process
from arstate.session import journal
from arstate.session.journal import JournalEntry
from arstate.session.session import Session, commit_of
from arstate.tree import disk, merge, names, snapshot
from arstate.tree.changes import Changes
from arstate.tree.git import Entries
from arstate.tree.outputs import Outputs
from arstate.tree.ownership import WorkTree
from arstate.tree.sides import Sides

SAVED = "Edits dropped without measuring"


def pending(session: Session) -> Changes:
    """The changes against HEAD, be that the best or a later commit of the user's."""
    status = session.repo.status()
    if session.tree.ownership.since and session.config.measured:
        guard.require_branch(session, status)
    else:
        guard.require_best(session, status)
    return guard.look(session.tree, status)


def save(tree: WorkTree, changes: Changes, paths: Collection[str], store: Path) -> str:
    """Save these edits: in git, or in `store` if they must stay out of it. Returns how to get them back."""
    status = changes.status
    private = set(paths) - (status.dirty - tree.ownership.guarded.keys())
    private |= guard.too_large(tree.folder, paths)
    private |= {path for path in set(paths) - changes.candidate if names.looks_secret(tree.folder, path)}
    public = set(paths) - private
    said = []
    if entries := snapshot.edited(tree, status.head, public):
        saved = snapshot.commit(tree, status.head, entries, SAVED)
        said.append(f"It is saved: `arstate retry {saved.commit[:12]}` brings it back.")
    if staged := sorted(public & status.staged):
        in_index = tree.repo.staged(staged)
        if in_index != {path: entries.get(path) for path in staged}:
            saved = snapshot.commit(tree, status.head, in_index, "The staged version of edits that were dropped")
            said.append(f"What was staged is saved as {saved.commit[:12]}.")
    if archive := disk.set_aside(store, {path: tree.folder / path for path in private}):
        restore = text.plain(shlex.join(["tar", "-xf", str(archive)]))
        said.append(f"{text.listed(sorted(private))} stays out of git: `{restore}` brings it back.")
    return " ".join(said)


def drop(session: Session, changes: Changes, paths: Collection[str]) -> str:
    """Save these files, then put back what they were. Returns the sentences that say how to get them back."""
    tree = session.tree
    guarded = {path for path in paths if tree.ownership.guarded.get(path)}
    if lost := [path for path in guarded if not os.path.lexists(tree.protected_copy(path))]:
        advice = "Put it back yourself, or ask the user; `arstate on` takes it in as it is."
        raise Refused(f"{text.listed(sorted(lost))} was too large to keep a copy of.", advice)
    if not paths:
        return ""
    guard.require_free_index(session)
    way_back = save(tree, changes, paths, session.repo.store)

    if changes.candidate and changes.candidate <= set(paths):
        way_back += _restore_outputs(session)

    head = changes.status.head
    sides = Sides(session.repo, paths)
    sides.capture("candidate")
    sides.add("best", session.repo.entries(head, sorted(set(paths) - tree.ownership.guarded.keys())))
    for path in guarded:
        disk.copy(tree.protected_copy(path), sides.file("best", path))
    staged = bool(changes.status.staged & set(paths) - guarded)
    journal.switch_to(session, JournalEntry(head, sides.paths, "best", staged=staged), "dropping edits")

    tree.ownership.guarded |= disk.fingerprints(session.folder, guarded, hashed=True)
    tree.save()
    session.attempts.retries = []
    session.attempts.undoes = []
    session.save_attempts()
    if session.config.install and any(map(names.MANIFEST.search, paths)):
        done = process.execute(session.config.install, session.folder, session.repo.store / "command", 1800)
        if done.failure:
            way_back += f" Afterwards --install {done.failure}; the next run tries it again."
    return way_back


def _restore_outputs(session: Session) -> str:
    """The agent may have built its edits by hand. Returns a sentence that says where those products are now."""
    outputs = Outputs(session.tree, (), "best")
    outputs.undo_build_by_hand()
    archive = outputs.save({})
    return f" The outputs are the best's again; those built by hand are in {text.plain(archive)}." if archive else ""


def _run_named(session: Session, name: str) -> Run | None:
    return session.history.find(int(name.lstrip("#"))) if re.fullmatch(r"#?[0-9]{1,6}", name) else None


def _commit_named(session: Session, name: str) -> str:
    """The commit of a run, or one that `discard` saved."""
    run = _run_named(session, name)
    if run and not (run.measured and run.is_experiment):
        raise Refused(f"run {run.number} is a baseline or a reported result, and has no change of its own.")
    spelled = commit_of(run) if run else name
    commit = session.repo.resolve(spelled) if re.fullmatch(r"[0-9a-f]{7,64}", spelled) else None
    if commit is None:
        problem = f"there is no run or saved commit '{text.plain(name, 40)}'."
        raise Refused(problem, "`arstate dashboard` lists the runs.")
    return commit


def retry(session: Session, wanted: list[str], undo: bool = False) -> list[str]:
    """Put the changes of earlier runs into the tree, or their reverse. Returns the files that this changes."""
    changes = pending(session)
    head = changes.status.head
    runs = [run for name in dict.fromkeys(wanted) if (run := _run_named(session, name))]
    commits = [_commit_named(session, name) for name in dict.fromkeys(wanted)]
    steps = [(commit + "^", commit) for commit in commits]
    if undo:
        if len(runs) < len(commits) or any(run.status != "keep" for run in runs):
            raise Refused("only a keep can be undone.", "`arstate dashboard` lists them.")
        steps = [(commit_of(run), commit_of(run) + "^") for run in sorted(runs, key=lambda run: -run.number)]
    try:
        entries = merge.carry_over(session.repo, head, steps)
    except merge.Conflict:
        other = "the best, or with another of them" if len(commits) > 1 else "a later keep of the same lines"
        advice = f"Read it with `arstate show N`, and {'undo it by hand or leave it' if undo else 'make it by hand'}."
        raise Refused(f"the change of {text.listed(wanted)} conflicts with {other}.", advice) from None
    if not entries:
        raise Refused("the best is like that already.", "Try another idea.")
    _put(session, changes, entries)

    numbers = [run.number for run in runs]
    session.attempts.retried = snapshot.commit(session.tree, head, entries, "Put back to be measured again").tree
    session.attempts.retries = [] if undo else numbers
    session.attempts.undoes = numbers if undo else []
    session.save_attempts()
    return sorted(entries)


def _put(session: Session, changes: Changes, entries: Entries) -> None:
    """Write these files into the tree, over nothing that is not saved."""
    head = changes.status.head
    best = session.repo.entries(head, list(entries))
    present = [path for path in entries if disk.present(session.folder, path)]
    now = session.repo.blobs_of(best, present, store=False)
    copied = {path for path in entries if os.path.lexists(session.tree.protected_copy(path))} - changes.protected
    if taken := [path for path in entries if now[path] not in (best[path], entries[path]) and path not in copied]:
        raise Refused(f"{text.listed(taken)} has other edits.", "Measure them, or `arstate discard` them, first.")
    sides = Sides(session.repo, entries)
    sides.capture("candidate")
    sides.add("retried", entries)
    journal.switch_to(session, JournalEntry(head, sides.paths, "retried"), "restoring edits")
