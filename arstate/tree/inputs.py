"""The ignored files as `init` or `on` found them. No commit holds a later edit to one, so no proof may see it."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arstate import files
from arstate.tree import disk
from arstate.tree.git import Repo
from arstate.tree.ownership import WorkTree

MAX_SIZE = 1 << 20  # of a file that is copied
MAX_FILES = 200  # of an ignored folder whose files are copied


def _list(repo: Repo) -> Path:
    return repo.store / "inputs" / "found"


def _copy(repo: Repo, path: str) -> Path:
    return repo.store / "inputs" / files.copy_name(path)


def _save(repo: Repo, path: str) -> None:
    file = repo.folder / path
    with suppress(PermissionError):
        if file.is_file() and not file.is_symlink():
            disk.copy(file, _copy(repo, path))


def note(tree: WorkTree, ignored: Iterable[str], since_ns: int = 0) -> None:
    """Note these ignored entries afresh; or add to the note what was written in them `since_ns`."""
    repo = tree.repo
    known = found(repo) if since_ns else set()
    if known is None:
        return
    if not since_ns:
        shutil.rmtree(_list(repo).parent, ignore_errors=True)
    _list(repo).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for entry in tree.without_harmless(ignored):
        inside = set(disk.walk(tree.folder, entry, 100 * disk.MAX_WALKED)) - tree.ownership.outputs
        for path, seen in disk.fingerprints(tree.folder, inside).items():
            if seen and seen.ctime_ns >= since_ns:
                known.add(path)
                if seen.size <= MAX_SIZE and len(inside) <= MAX_FILES:
                    _save(repo, path)
    files.write(_list(repo), os.fsencode("\0".join(sorted(known))), sync=False)


def drop_copies(repo: Repo) -> None:
    for file in _list(repo).parent.glob("*"):
        if file != _list(repo):
            file.unlink()


def found(repo: Repo) -> set[str] | None:
    """None where no note was made: in an agent's worktree, or by an earlier release."""
    return set(os.fsdecode(_list(repo).read_bytes()).split("\0")) - {""} if _list(repo).exists() else None


def changed(tree: WorkTree, paths: Iterable[str]) -> dict[str, Path | None]:
    """Those of these ignored files that are not as they were found: each with its copy, or None if it is new.

    A folder, which is linked whole, is none of them.
    """
    known = found(tree.repo)
    if known is None:
        return {}
    earlier: dict[str, Path | None] = {}
    for path, seen in disk.fingerprints(tree.folder, paths).items():
        if seen and seen.ctime_ns > tree.ownership.noted_ns and disk.present(tree.folder, path):
            copy = _copy(tree.repo, path)
            if path not in known:
                earlier[path] = None
            elif copy.exists() and disk.sha256_of(copy) != disk.sha256_of(tree.folder / path):
                earlier[path] = copy
    return earlier
