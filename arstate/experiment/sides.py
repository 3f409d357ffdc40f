"""Switch a few files in place between versions ("sides"), each kept whole in a folder of its own.

A file is only ever replaced when its bytes are those of a side, so an edit made meanwhile survives.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import time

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


def content(root: str, path: str) -> object:
    full = os.path.join(root, path)
    if not present(root, path):
        return None
    return os.readlink(full) if os.path.islink(full) else (os.stat(full).st_mode & stat.S_IXUSR, files.read(full))


def copy(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    files.remove(target)
    shutil.copy(source, target, follow_symlinks=False)


class Sides:
    def __init__(self, folder: str, store: str, prefix: str, paths: list[str], drafts: str = "") -> None:
        self.drafts = drafts  # where a file is written before it is moved into place, if not in `.autoresearch`
        self.folder, self.store, self.prefix, self.paths = folder, store, prefix, paths

    def root(self, side: str) -> str:
        return os.path.join(self.store, side, self.prefix)

    def capture(self, side: str) -> None:
        """Begin afresh, with the files as they are in the tree as the only side."""
        self.clear()
        os.makedirs(self.root(side))
        for path in self.paths:
            if present(self.folder, path):
                copy(os.path.join(self.folder, path), os.path.join(self.root(side), path))

    def clear(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)

    def verify(self, side: str) -> None:
        for path in self.paths:
            if content(self.folder, path) != content(self.root(side), path):
                raise Disturbed(path)

    def switch(self, current: str, side: str) -> None:
        """Write every file anew, also for the same side, so that neither finds its caches warm."""
        self.verify(current)
        self.put(side, self.paths)

    def restore(self, side: str) -> list[str]:
        """Leave `side` in the tree, from any mixture of sides. Returns the files that hold another's edit, and stay."""
        roots = [self.root(name) for name in os.listdir(self.store)]
        stale: list[str] = []
        edited: list[str] = []
        for path in self.paths:
            found = content(self.folder, path)
            if found != content(self.root(side), path):
                (stale if any(found == content(root, path) for root in roots) else edited).append(path)
        self.put(side, stale)
        return edited

    def put(self, side: str, paths: list[str]) -> None:
        root = self.root(side)
        self.drop_bytecode(paths)
        for path in paths:
            if not present(root, path):
                self._remove(path)
        for path in paths:
            if present(root, path):
                self._write(os.path.join(root, path), path)

    def drop_bytecode(self, paths: list[str]) -> None:
        """Python trusts a .pyc whose source has the same size and whole-second mtime."""
        for path in paths:
            if path.endswith(".py"):
                parent, name = os.path.split(os.path.join(self.folder, path))
                elsewhere = os.environ.get("PYTHONPYCACHEPREFIX")
                cache = elsewhere + parent if elsewhere else os.path.join(parent, "__pycache__")
                with contextlib.suppress(OSError):
                    for cached in os.listdir(cache):
                        if cached.startswith(name[:-2]) and cached.endswith(".pyc"):
                            os.unlink(os.path.join(cache, cached))
                    os.rmdir(cache)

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
