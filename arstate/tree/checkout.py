"""A second checkout of a commit, furnished with the files of the user's that it needs in order to run."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from arstate import files
from arstate.tree import dependencies, disk, inputs, names
from arstate.tree.git import Repo
from arstate.tree.ownership import WorkTree

MAX_COPIED_SIZE = 10 << 20  # a larger file is linked


def ignored_inputs(tree: WorkTree) -> set[str]:
    """What git ignores, but for the outputs. A folder of many files is named as a whole."""
    ownership = tree.ownership
    found: set[str] = set()
    for entry in tree.without_harmless(ownership.ignored):
        inside = set(disk.walk(tree.folder, entry))
        is_linked = len(inside) > inputs.MAX_FILES and not any(path.startswith(entry) for path in ownership.outputs)
        found |= {entry.rstrip("/")} if is_linked else inside
    return found - ownership.outputs


def furnish(
    tree: WorkTree,
    top: Path,
    with_ignored: bool,
    with_users: bool = True,
    earlier: Mapping[str, Path | None] | None = None,
) -> dict[str, str]:
    """Give the checkout at `top` the inputs that `init` or `on` found. Returns the environment to run it in.

    `earlier` has the files to take in place of those that have changed since, and None for a new one.
    """
    ownership = tree.ownership
    status = tree.repo.status()
    target = top / tree.repo.prefix
    installed = dependencies.folders(tree.repo, status)
    for folder in installed:
        _link_dependencies(folder, top / folder.relative_to(tree.repo.top))

    wanted = set(ownership.guarded)
    wanted |= ownership.users.keys() - status.changed if with_users else set()
    wanted |= ignored_inputs(tree) if with_ignored else set()
    for submodule in status.submodules:  # git refuses a link in its place
        wanted.update(
            f"{submodule}/{entry.name}" for entry in (tree.folder / submodule).glob("*") if entry.name != ".git"
        )
    inside_installed = {f"{os.path.relpath(folder, tree.folder)}/" for folder in installed}
    for path in sorted(wanted - ownership.outputs):
        source = (earlier or {}).get(path, tree.folder / path)
        if source and not os.path.isabs(path) and not names.is_under(path, inside_installed):
            _bring(source, target / path, top)
    return dependencies.redirection(tree.repo, status, top)


def _link_dependencies(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.name != "node_modules":
        target.symlink_to(source)
        return
    # Package by package: through one link to the whole, `npm ci` would empty the user's own folder.
    target.mkdir()
    for package in source.iterdir():
        if package.is_symlink() and not os.path.isabs(os.readlink(package)):
            disk.copy(package, target / package.name)  # a package of the project's own must lead into the checkout
        elif package.name not in dependencies.CACHES:
            (target / package.name).symlink_to(package)


def _bring(source: Path, target: Path, top: Path) -> None:
    if not os.path.lexists(source) or not target.parent.resolve().is_relative_to(top):
        return
    if source.is_file() and not source.is_symlink() and source.stat().st_size <= MAX_COPIED_SIZE:
        disk.copy(source, target)
        return
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(source)


def make_temporary(repo: Repo, commit: str) -> Path:
    """The top of a fresh checkout. A session has one at a time, and a note of it outlives a kill."""
    remove_temporary(repo)
    top = Path(tempfile.mkdtemp(prefix="arstate-checkout-")).resolve() / repo.top.name
    files.write(repo.store / "checkout", os.fsencode(top), sync=False)
    repo.add_worktree(top, commit)
    return top


def remove_temporary(repo: Repo) -> None:
    note = repo.store / "checkout"
    if note.exists():
        top = Path(os.fsdecode(note.read_bytes()))
        repo.remove_worktree(top)
        if top.parent.name.startswith("arstate-checkout-"):
            shutil.rmtree(top.parent, ignore_errors=True)
        note.unlink()
