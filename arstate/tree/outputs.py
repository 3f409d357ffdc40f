"""Keep apart what the commands write for each side: build products, caches, checkpoints.

Every side starts from copies of the outputs as they were before the experiment. What its commands write is moved out
of the tree when another side comes in, and back when it returns. At the end, one side's outputs stay.
"""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from arstate import files, text
from arstate.tree import dependencies, disk, held, inputs, names, products, sides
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
    paths = {path for path in tree.without_harmless(paths) if not names.is_under(path, installed)}
    for entry in status.ignored:
        if Path(entry).name == "node_modules":
            for cache in dependencies.CACHES:
                paths.update(disk.walk(tree.folder, f"{entry}{cache}/", 100 * disk.MAX_WALKED))
    return disk.fingerprints(tree.folder, paths)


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
        self.overwritten: set[str] = set()  # outputs from now on, of whose earlier bytes there is no copy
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

    def undo_build_by_hand(self) -> None:
        """Somebody may have run a build since the last trial. `save` has what that made."""
        copies = {path: Fingerprint.of(self._file(_START, path)) for path in self.ownership.products}
        rebuilt = disk.changed(self.folder, {path: seen for path, seen in copies.items() if seen})
        rebuilt = products.without_databases(self.folder, rebuilt)
        if rebuilt:
            last_trial = Fingerprint.of(self.store / "clock")
            added = products.built_beside(self.tree, rebuilt, last_trial.mtime_ns if last_trial else 0)
            held.take(self.tree.repo, rebuilt | added)
            self._restore(rebuilt)

    def _restore(self, paths: Iterable[str]) -> None:
        for path in paths:
            disk.copy(self._file(_START, path), self.folder / path)

    def save(self, displaced: dict[str, Path]) -> Path | None:
        """Archive these files and those that are held, but for any that the commands have made again just so."""
        for path, file in held.waiting(self.tree.repo):
            versions = [self.folder / path, *(self._file(side, path) for side in self.own)]
            if any(sides.same(file, version) for version in versions):
                file.unlink(missing_ok=True)
        return held.archive(self.tree.repo, displaced)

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
        before = {path for path, seen in self.seen.items() if seen}
        new = self._new_outputs(changed - self.ownership.outputs - self.doubtful - self.overwritten, before)
        self.overwritten |= new & before  # to take one away would leave the next side with none
        self.ownership.outputs |= new - before
        self.ownership.products |= products.without_databases(self.folder, new - before)
        self.own.setdefault(self.side, set()).update(changed & self.ownership.outputs)

    def _new_outputs(self, unknown: set[str], before: set[str]) -> set[str]:
        """Those that are surely no file of the user's, who may be at work in the folder too."""
        if not unknown:
            return set()
        edit = sides.Sides(self.tree.repo, self.switched).edited_lines()
        own, doubtful = products.written_by_commands(self.tree, self.status, unknown, before, edit)
        self.doubtful |= doubtful
        return own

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
            lost = [path for path in stored if not os.path.lexists(folder / path) or self._may_hold_data(path)]
            displaced |= {path: self._file(side, path) for path in lost}
        if self.side in self.cleaned:  # one of these may have held data that no build makes again
            displaced |= {path: self._file(_START, path) for path in self.ownership.products}
        archive = self.save(displaced)
        for side in self.own:
            shutil.rmtree(self.store / side, ignore_errors=True)
        self.ownership.outputs |= self.overwritten
        self.copy_start()
        self.ownership.forget_outputs({path for path in self.ownership.outputs if not os.path.lexists(folder / path)})
        return archive

    def _may_hold_data(self, path: str) -> bool:
        """The commands have never written it for the code that stays, so it may have been the user who did now."""
        if path in self.ownership.products or path in self.own.get(self.side, ()):
            return False
        start = Fingerprint.of(self._file(_START, path))
        return bool(start and start.mtime_ns < self.ownership.noted_ns - SECOND)  # `age` dates back by up to that

    def recover(self, begun_ns: int, ended_ns: int) -> Path | None:
        """After a kill, go back to the outputs of the start. Returns the archive of what was in their place.

        What was written after the last command had ended is somebody's own work, and stays.
        """
        self.status = self.tree.repo.quick_status()
        now = listing(self.tree, self.status)
        meanwhile = {path for path, seen in now.items() if seen and begun_ns <= seen.ctime_ns <= ended_ns}
        meanwhile -= self.switched
        before = (now.keys() - meanwhile) | (inputs.found(self.tree.repo) or set())
        new = self._new_outputs(meanwhile - self.ownership.outputs, before) - before
        copied = {path for path in self.ownership.outputs if os.path.lexists(self._file(_START, path))}
        stale = new | {path for path in copied | self.ownership.products if path in meanwhile or not now.get(path)}
        displaced = {path: self.folder / path for path in stale}
        stores = [side for side in self.store.glob("*") if side.is_dir() and side.name != _START]
        displaced |= {f"{side.name}/{file.name}": file for side in stores for file in side.iterdir()}
        by_hand = [path for path, _ in held.waiting(self.tree.repo)]
        archive = held.archive(self.tree.repo, displaced)
        if archive and by_hand:  # after Ctrl-C, nothing else is printed
            print(f"note: what {text.listed(by_hand)} held before is in {text.plain(archive)}.", file=sys.stderr)
        for path in stale:
            self._remove(path)
        self._restore(stale & copied)
        for side in stores:
            shutil.rmtree(side, ignore_errors=True)
        return archive
