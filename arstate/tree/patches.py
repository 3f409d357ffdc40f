"""Edits by hand inside installed packages. A checkout shares the packages, but a clone would not have the edits."""

import os
from collections.abc import Iterator
from pathlib import Path

from arstate import files
from arstate.tree import dependencies, disk, names
from arstate.tree.git import Repo, Status
from arstate.tree.ownership import WorkTree

_NODE_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def _state(repo: Repo) -> Path:
    return repo.store / "patches.json"


def accept(repo: Repo) -> None:
    """What has been written into the packages so far is the work of the session's own commands."""
    files.write_json(_state(repo), files.read_json(_state(repo)) | {"since": disk.now(repo.store)}, sync=False)


def find(tree: WorkTree, status: Status, until_ns: int) -> list[str]:
    """The installed files that were written after their installer, and before `until_ns`."""
    noted = tree.ownership.noted_ns
    with files.reading_state(_state(tree.repo)) as state:
        if "since" not in state:  # in an agent's worktree, or a session of an earlier release
            return []
        since = max(noted, int(state["since"]))
        # Not every installer repairs a package, so what was found once counts until it is replaced.
        patched = {file: then for file, then in state.get("found", {}).items() if noted < then == _time_of(file)}
    added = dependencies.package_names(tree.repo, status) - tree.ownership.packages  # no edit may import these
    for folder in dependencies.package_folders(tree.repo, status):
        listed = _node_files(folder, added) if folder.name == "node_modules" else _python_files(folder)
        for file, installed in listed:
            if max(since, installed) < (written := _time_of(file)) < until_ns:
                patched[file] = written
    files.write_json(_state(tree.repo), state | {"found": patched}, sync=False)
    return sorted(os.path.relpath(file, tree.folder) for file in patched)


def _time_of(file: str | Path) -> int:
    """Not the ctime, which changes whenever pnpm or uv links the file into another project."""
    try:
        return os.lstat(file).st_mtime_ns
    except OSError:
        return 0


def _node_files(folder: Path, skipped: set[str]) -> Iterator[tuple[str, int]]:
    installed = max(_time_of(folder / record) for record in _NODE_RECORDS)
    for package in folder.iterdir():
        is_a_tools = package.name.startswith(".") and package.name != ".pnpm"
        if not (is_a_tools or package.name in skipped or package.is_symlink()):
            for root, folders, file_names in os.walk(package):
                folders[:] = [name for name in folders if not name.startswith(".")]
                # Where no installer keeps a record, a new package.json is the only sign of an upgrade.
                file_names = [name for name in file_names if installed or name != "package.json"]
                yield from ((os.path.join(root, name), installed) for name in file_names)


def _python_files(folder: Path) -> Iterator[tuple[str, int]]:
    for record in folder.glob("*.dist-info/RECORD"):
        installed = _time_of(record)
        for name in (row.rsplit(",", 2)[0] for row in files.read_text(record).splitlines()):
            if name and not (name.startswith("..") or ".dist-info/" in name or names.CACHE.search(name)):
                yield os.path.join(folder, name), installed
