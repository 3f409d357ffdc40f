"""Switch a few files in place between versions ("sides"), each kept whole in a folder of its own.

A file is only ever replaced when its bytes are those of a side, so an edit made meanwhile survives.
"""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arstate import files, layout, text
from arstate.tree import disk
from arstate.tree.git import SUBMODULE_MODE, Blob, Entries, Repo


class Disturbed(Exception):
    """A file changed under a measurement."""


def same(one: Path, other: Path) -> bool:
    """Whether two files are equal as git sees them: in bytes and executable bit, as links, or in being absent."""
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and os.readlink(one) == os.readlink(other)
    if not (one.is_file() and other.is_file()):
        return one.is_file() == other.is_file()
    return _is_executable(one) == _is_executable(other) and disk.sha256_of(one) == disk.sha256_of(other)


def _is_executable(file: Path) -> bool:
    return bool(file.stat().st_mode & stat.S_IXUSR)


def drop_bytecode(folder: Path, paths: Iterable[str]) -> None:
    """Python trusts a .pyc whose source has the same size and the same time in whole seconds."""
    modules: dict[Path, set[str]] = {}
    for source in (folder / path for path in paths if path.endswith(".py")):
        elsewhere = os.environ.get("PYTHONPYCACHEPREFIX")
        cache = Path(elsewhere + str(source.parent)) if elsewhere else source.parent / "__pycache__"
        modules.setdefault(cache, set()).add(source.name.partition(".")[0])
    for cache, module_names in modules.items():
        with suppress(OSError):
            for cached in cache.glob("*.pyc"):
                if cached.name.partition(".")[0] in module_names:
                    cached.unlink()
            cache.rmdir()


def _original(repo: Repo, path: str, blob: Blob) -> Path:
    return repo.store / "originals" / files.copy_name(f"{blob.id} {path}")


def keep_originals(repo: Repo, entries: Entries) -> None:
    """Copy those of these files that a checkout would not give back byte for byte, under a filter or `autocrlf`."""
    blobs = {path: blob for path, blob in entries.items() if blob and _is_small_file(repo.folder / path)}
    for path in repo.converted(list(blobs)):
        disk.copy(repo.folder / path, _original(repo, path, blobs[path]))


def _is_small_file(file: Path) -> bool:
    return not file.is_symlink() and file.is_file() and file.stat().st_size <= disk.MAX_FILE


class Sides:
    """The sides of these `paths`. They are switched in `folder`, if that is not the repository's own."""

    def __init__(self, repo: Repo, paths: Iterable[str], folder: Path | None = None) -> None:
        self.repo = repo
        self.paths = sorted(paths)
        self.folder = folder or repo.folder
        self.store = repo.store / "sides"

    def file(self, side: str, path: str) -> Path:
        return self.store / side / files.copy_name(path)

    def has(self, side: str, path: str) -> bool:
        return os.path.lexists(self.file(side, path))

    def clear(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)

    def capture(self, side: str) -> None:
        """Begin afresh, with the files as they are in the tree as the only side."""
        self.clear()
        (self.store / side).mkdir(parents=True)
        for path in self.paths:
            if disk.present(self.folder, path):
                disk.copy(self.folder / path, self.file(side, path))

    def add(self, side: str, entries: Entries) -> None:
        """Add a side from git's objects."""
        exported = self.repo.store / "exported"
        (self.store / side).mkdir(parents=True, exist_ok=True)
        try:
            self.repo.export(entries, exported)
            for path, blob in entries.items():
                file = exported / self.repo.prefix / path
                if blob and blob.mode != SUBMODULE_MODE:
                    if (original := _original(self.repo, path, blob)).exists() and not file.is_symlink():
                        shutil.copyfile(original, file)
                    file.rename(self.file(side, path))
        finally:
            shutil.rmtree(exported, ignore_errors=True)

    def add_commit(self, side: str, commit: str) -> None:
        self.add(side, self.repo.entries(commit, self.paths))

    def holds(self, side: str, path: str) -> bool:
        """Whether the tree has this file as that side has it."""
        if not disk.present(self.folder, path):
            return not self.has(side, path)
        return same(self.folder / path, self.file(side, path))

    def differing(self, side: str, other: str) -> list[str]:
        return [path for path in self.paths if not same(self.file(side, path), self.file(other, path))]

    def edited_lines(self) -> str:
        """The lines that some side has and another lacks."""
        edited: set[bytes] = set()
        for path in self.paths:
            versions = [side / files.copy_name(path) for side in self.store.glob("*")]
            lines = [set(file.read_bytes().splitlines() if _is_small_file(file) else ()) for file in versions]
            edited.update(line for some in lines for line in some if not all(line in others for others in lines))
        return b"\n".join(edited).decode(errors="replace")

    def verify(self, side: str) -> None:
        for path in self.paths:
            if not self.holds(side, path):
                raise Disturbed(path)

    def restore(self, side: str) -> list[str]:
        """Leave `side` in the tree, from any mixture of sides. Returns the files that hold another's edit, and stay."""
        known = [folder.name for folder in self.store.iterdir()]
        wrong = [path for path in self.paths if not self.holds(side, path)]
        ours = [path for path in wrong if any(self.holds(other, path) for other in known)]
        self.put(side, ours)
        return sorted(set(wrong) - set(ours))

    def put(self, side: str, paths: list[str]) -> None:
        drop_bytecode(self.folder, paths)
        for path in paths:
            if not self.has(side, path):
                disk.remove(self.folder, path)
        for path in paths:
            if self.has(side, path):
                self._write(self.file(side, path), path)

    def _write(self, source: Path, path: str) -> None:
        target = self.folder / path
        is_own = self.folder == self.repo.folder
        draft = layout.private(self.folder, "draft") if is_own else self.folder / ".arstate-draft"
        if target.is_dir() and not target.is_symlink():  # a folder of outputs stands where the file goes
            self._move_away(path)
        disk.copy(source, draft)
        both_files = target.is_file() and not target.is_symlink() and not draft.is_symlink()
        if both_files and _is_executable(target) == _is_executable(draft):
            draft.chmod(target.stat().st_mode)  # git knows only the executable bit; a private file stays private
        disk.touch(draft.parent, [draft.name])
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)

    def _move_away(self, path: str) -> None:
        place = layout.private(self.folder, "displaced", str(time.time_ns()), path)
        has_files = any(disk.walk(self.folder, path + "/"))
        (self.folder / path).rename(place)
        if has_files:
            print(text.plain(f"note: the folder {path} was in a file's way, and is moved to {place}."), file=sys.stderr)
