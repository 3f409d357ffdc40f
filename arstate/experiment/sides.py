"""Switch a few files in place between versions ("sides"), each kept whole in a folder of its own.

A file is only ever replaced when its bytes are those of a side, so an edit made meanwhile survives.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterable

from arstate import files, layout


class Disturbed(Exception):
    """A file changed under a measurement."""


def present(root: str, path: str) -> bool:
    """Whether a file or link is there. One that lies beyond a linked folder is somebody else's."""
    parent = os.path.dirname(path)
    while parent:
        if os.path.islink(os.path.join(root, parent)):
            return False
        parent = os.path.dirname(parent)
    full = os.path.join(root, path)
    return os.path.islink(full) or os.path.isfile(full)


def content(file: str) -> object:
    if os.path.islink(file):
        return os.readlink(file)
    return (os.stat(file).st_mode & stat.S_IXUSR, files.read(file)) if os.path.isfile(file) else None


def drop_bytecode(folder: str, paths: Iterable[str]) -> None:
    """Python trusts a .pyc whose source has the same size and whole-second mtime."""
    modules: dict[str, set[str]] = {}
    for parent, name in (os.path.split(os.path.join(folder, path)) for path in paths if path.endswith(".py")):
        elsewhere = os.environ.get("PYTHONPYCACHEPREFIX")
        cache = elsewhere + parent if elsewhere else os.path.join(parent, "__pycache__")
        modules.setdefault(cache, set()).add(name.partition(".")[0])
    for cache, names in modules.items():
        with contextlib.suppress(OSError):
            for cached in os.listdir(cache):
                if cached.partition(".")[0] in names and cached.endswith(".pyc"):
                    os.unlink(os.path.join(cache, cached))
            os.rmdir(cache)


def copy(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    files.remove(target)
    shutil.copy(source, target, follow_symlinks=False)


class Sides:
    """`drafts` is where a file is written before it is moved into place, if not in `.autoresearch`."""

    def __init__(self, folder: str, store: str, paths: list[str], drafts: str = "") -> None:
        self.folder, self.store, self.paths, self.drafts = folder, store, paths, drafts

    def file(self, side: str, path: str) -> str:
        return os.path.join(self.store, side, files.slot(path))

    def capture(self, side: str) -> None:
        """Begin afresh, with the files as they are in the tree as the only side."""
        self.clear()
        os.makedirs(os.path.join(self.store, side))
        for path in self.paths:
            if present(self.folder, path):
                copy(os.path.join(self.folder, path), self.file(side, path))

    def clear(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)

    def holds(self, side: str, path: str) -> bool:
        """Whether the tree has this file as that side has it."""
        found = content(os.path.join(self.folder, path)) if present(self.folder, path) else None
        return found == content(self.file(side, path))

    def verify(self, side: str) -> None:
        for path in self.paths:
            if not self.holds(side, path):
                raise Disturbed(path)

    def switch(self, current: str, side: str) -> None:
        """Write every file anew, also for the same side, so that neither finds its caches warm."""
        self.verify(current)
        self.put(side, self.paths)

    def restore(self, side: str) -> list[str]:
        """Leave `side` in the tree, from any mixture of sides. Returns the files that hold another's edit, and stay."""
        names, wrong = os.listdir(self.store), [path for path in self.paths if not self.holds(side, path)]
        ours = {path for path in wrong if any(self.holds(name, path) for name in names)}
        self.put(side, sorted(ours))
        return [path for path in wrong if path not in ours]

    def put(self, side: str, paths: list[str]) -> None:
        drop_bytecode(self.folder, paths)
        for path in paths:
            if not os.path.lexists(self.file(side, path)):
                self._remove(path)
        for path in paths:
            if os.path.lexists(self.file(side, path)):
                self._write(self.file(side, path), path)

    def _remove(self, path: str) -> None:
        if present(self.folder, path):
            os.unlink(os.path.join(self.folder, path))
            with contextlib.suppress(OSError):  # an empty folder would still import as a package
                while path := os.path.dirname(path):
                    os.rmdir(os.path.join(self.folder, path))

    def _write(self, source: str, path: str) -> None:
        target = os.path.join(self.folder, path)
        draft = os.path.join(self.drafts, ".arstate-draft") if self.drafts else layout.private(self.folder, "draft")
        if os.path.isdir(target) and not os.path.islink(target):  # a folder of outputs stands where the file goes
            os.rename(target, layout.private(self.folder, "displaced", f"{time.time_ns()}", path))
        copy(source, draft)
        if not os.path.islink(draft) and os.path.isfile(target) and not os.path.islink(target):
            mode = os.stat(target).st_mode
            if not (mode ^ os.stat(draft).st_mode) & stat.S_IXUSR:
                os.chmod(draft, mode)  # git knows only the executable bit; a private file stays private
        # The kernel's own stamp is a few milliseconds coarse, and `make` rebuilds only what is strictly newer.
        now = time.time_ns()
        os.utime(draft, ns=(now, now), follow_symlinks=False)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(draft, target)
