"""Turn files of the tree into a commit under the session's refs, before anything may overwrite them."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass

from arstate.tree import disk, sides
from arstate.tree.git import Entries, Status
from arstate.tree.ownership import WorkTree


@dataclass(frozen=True)
class Snapshot:
    attempt: str  # names the ref, and the record once there is one
    ref: str
    base: str
    commit: str
    tree: str
    entries: Entries  # the files that differ from the base

    @property
    def paths(self) -> list[str]:
        return sorted(self.entries)


def edited(tree: WorkTree, base: str, paths: Iterable[str]) -> Entries:
    """Store these files as blobs. Returns those that differ from what `base` has."""
    before = tree.repo.entries(base, sorted(paths))
    after = tree.repo.blobs_of(before, [path for path in before if disk.present(tree.folder, path)])
    entries = {path: blob for path, blob in after.items() if blob != before[path]}
    sides.keep_originals(tree.repo, entries)
    return entries


def keep_all_originals(tree: WorkTree, status: Status) -> None:
    """`discard` restores files outside the scope too, and must give back what a clean filter strips from them."""
    paths = tree.repo.altered_by_checkout() - status.changed
    sides.keep_originals(tree.repo, tree.repo.entries(status.head, sorted(paths)))


def commit(tree: WorkTree, base: str, entries: Entries, message: str) -> Snapshot:
    attempt = f"{int(time.time()):x}{os.urandom(3).hex()}"
    ref = f"refs/autoresearch/{tree.config.session}/edits/{attempt}"
    commit_id, tree_id = tree.repo.commit(ref, base, message, entries)
    return Snapshot(attempt, ref, base, commit_id, tree_id, entries)
