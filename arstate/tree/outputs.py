"""Keep apart what the commands write for each side: build products, caches, checkpoints.

Every side starts from copies of the outputs as they were before the experiment. What its commands write is moved out
of the tree when another side comes in, and back when it returns. At the end, one side's outputs stay.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from arstate import files
from arstate.tree import changes, disk, names
from arstate.tree.disk import Fingerprint, Fingerprints
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree

SECOND = 10**9
_START = "copies"  # the folder of the copies from which every side starts


def listing(tree: WorkTree, status: Status | None = None, whole: bool = False) -> Fingerprints:
    """The files that commands may write. Of a large ignored folder with no output in it, only the first are listed."""
    ownership = tree.ownership
    status = status or tree.repo.quick_status()
    output_folders = names.folders_of(ownership.outputs)
    paths = (status.dirty | ownership.outputs) - status.nested
    for entry in tree.without_harmless(status.ignored):
        is_whole = whole or entry in output_folders
        paths.update(disk.walk(tree.folder, entry, 100 * disk.MAX_WALKED if is_whole else disk.MAX_WALKED))
    # A virtual environment that ignores itself shows as single files.
    installed = {f"{top}/" for top in {path.partition("/")[0] for path in paths if "/" in path}}
    installed = {folder for folder in installed if disk.is_dependency_folder(tree.folder / folder)}
    return disk.fingerprints(
        tree.folder, (path for path in tree.without_harmless(paths) if not names.is_under(path, installed))
    )


def written(before: Fingerprints, after: Fingerprints, since_ns: int) -> set[str]:
    """The files that were made or rewritten between two listings."""
    return {path for path, seen in after.items() if seen and seen != before.get(path) and seen.ctime_ns >= since_ns}


class Outputs:
    """`switched` are the files of the sides themselves. `side` is the side in the tree now."""

    def __init__(self, tree: WorkTree, switched: Iterable[str], side: str) -> None:
        self.tree = tree
        self.folder = tree.folder
        self.ownership = tree.ownership
        self.store = tree.repo.store / "outputs"
        self.switched = set(switched)
        self.side = side
        self.own: dict[str, set[str]] = {}  # for each side, where it differs from the start
        self.cleaned: set[str] = set()  # the sides that started from nothing
        self.doubtful: set[str] = set()  # files that appeared meanwhile, and may be the user's
        self.status = Status()  # as of the last command that ran
        self.seen: Fingerprints = {}
        self.seen_ns = 0
        self.is_looking = False

    def _file(self, side: str, path: str) -> Path:
        return self.store.joinpath(side, files.copy_name(path))

    def copy_start(self) -> None:
        """Bring the copies up to date with the tree."""
        for path in self.ownership.outputs:
            source = self.folder / path
            copy = self._file(_START, path)
            if disk.has_changed(source, Fingerprint.of(copy)):
                copy.unlink(missing_ok=True)
                if disk.present(self.folder, path):
                    disk.copy(source, copy)

    def built_by_hand(self) -> list[str]:
        """The products that differ from their copies: somebody has run a build since the last trial."""
        copies = {path: Fingerprint.of(self._file(_START, path)) for path in self.ownership.products}
        return sorted(disk.changed(self.folder, {path: seen for path, seen in copies.items() if seen}))

    def restore(self, paths: Iterable[str]) -> None:
        for path in paths:
            disk.copy(self._file(_START, path), self.folder / path)

    def look(self) -> None:
        """From here on, what changes was written by the commands of the side in the tree."""
        if not self.is_looking:
            self.seen_ns = disk.now(self.store)
            self.seen = listing(self.tree, self.status)
            self.is_looking = True

    def collect(self, status: Status | None = None) -> None:
        """Give to the side in the tree what was written since `look`. A `status` must be newer than all of that."""
        if not self.is_looking:
            return
        self.is_looking = False
        self.status = status or self.tree.repo.quick_status()
        now = listing(self.tree, self.status)
        deleted = {path for path in self.ownership.outputs if self.seen.get(path) and not now.get(path)}
        changed = (written(self.seen, now, self.seen_ns) | deleted) - self.switched
        unknown = changed - self.ownership.outputs - self.doubtful
        new = self._new_outputs(unknown) if unknown else set()
        self.ownership.outputs |= new
        self.ownership.products |= new
        self.own.setdefault(self.side, set()).update(changed & self.ownership.outputs)

    def _new_outputs(self, unknown: set[str]) -> set[str]:
        """Those that are surely no file of the user's, who may be at work in the folder too."""
        tree = self.tree
        status = self.status
        products = [Path(path) for path in self.ownership.products]
        kinds = {(product.parent, product.suffix) for product in products if product.suffix}
        product_folders = names.folders_of(self.ownership.products) & status.ignored
        unknown = unknown - status.changed - self.ownership.users.keys() - self.ownership.guarded.keys()
        unknown -= tree.protected(unknown)
        in_scope = tree.in_scope(unknown)
        new = set()
        for path in unknown:
            if names.looks_secret(tree.folder, path) or changes.is_own_report(tree.folder, path):
                continue
            is_created = not self.seen.get(path)
            is_like_a_product = (Path(path).parent, Path(path).suffix) in kinds
            is_expected = is_like_a_product or path in in_scope or path not in status.new
            if names.is_under(path, product_folders) or (is_created and is_expected):
                new.add(path)
            elif is_created:
                self.doubtful.add(path)
        return new

    def switch(self, side: str, without: set[str]) -> None:
        """Bring in another side's outputs. If it has none yet, it starts `without` these."""
        if side == self.side and side in self.own:
            return
        leaving = self.own.get(self.side, set())
        for path in leaving:
            if disk.present(self.folder, path):
                self._file(self.side, path).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder / path, self._file(self.side, path))
        coming = self.own.setdefault(side, set(without))
        for path in leaving | coming:
            source = self._file(side if path in coming else _START, path)
            target = self.folder / path
            if not os.path.lexists(source):
                self._remove(path)
            elif path in coming:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
            else:
                disk.copy(source, target)
        self.side = side

    def _remove(self, path: str) -> None:
        """Its folder stays: a build may count on a folder that it made once."""
        if disk.present(self.folder, path):
            (self.folder / path).unlink()

    def age(self) -> None:
        """Date the newest outputs back. Make 3.81 compares whole seconds, and would take them for up to date."""
        if not self.ownership.outputs:
            return
        latest = disk.now(self.store) // SECOND * SECOND - 1000  # the end of the last second
        for path, seen in disk.fingerprints(self.folder, self.ownership.outputs).items():
            if seen and seen.mtime_ns > latest:
                os.utime(self.folder / path, ns=(latest, latest), follow_symlinks=False)

    def finish(self) -> Path | None:
        """The side in the tree stays. Returns the archive of the files that it has no version of its own of."""
        folder = self.folder
        displaced: dict[str, Path] = {}
        for side, paths in self.own.items():
            stored = [path for path in paths if os.path.lexists(self._file(side, path))]
            displaced |= {path: self._file(side, path) for path in stored if not os.path.lexists(folder / path)}
        if self.side in self.cleaned:  # one of these may have held data that no build makes again
            displaced |= {path: self._file(_START, path) for path in self.ownership.products}
        archive = disk.set_aside(self.tree.repo.store, displaced)
        for side in self.own:
            shutil.rmtree(self.store / side, ignore_errors=True)
        self.copy_start()
        self.ownership.forget_outputs({path for path in self.ownership.outputs if not os.path.lexists(folder / path)})
        return archive

    def recover(self, begun_ns: int, ended_ns: int) -> Path | None:
        """After a kill, go back to the outputs of the start. Returns the archive of what was in their place.

        What was written after the last command had ended is somebody's own work, and stays.
        """
        self.status = self.tree.repo.quick_status()
        now = listing(self.tree, self.status)
        meanwhile = {path for path, seen in now.items() if seen and begun_ns <= seen.ctime_ns <= ended_ns}
        meanwhile -= self.switched
        new = self._new_outputs(meanwhile - self.ownership.outputs)
        copied = {path for path in self.ownership.outputs if os.path.lexists(self._file(_START, path))}
        stale = new | {path for path in copied | self.ownership.products if path in meanwhile or not now.get(path)}
        displaced = {path: self.folder / path for path in stale}
        sides = [side for side in self.store.glob("*") if side.is_dir() and side.name != _START]
        displaced |= {f"{side.name}/{file.name}": file for side in sides for file in side.iterdir()}
        archive = disk.set_aside(self.tree.repo.store, displaced)
        for path in stale:
            self._remove(path)
        self.restore(stale & copied)
        for side in sides:
            shutil.rmtree(side, ignore_errors=True)
        return archive
