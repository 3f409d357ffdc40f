"""Whose each file is, as noted at `init` and `on`: the user's, protected, or an output."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arstate import files, layout
from arstate.log.config import Config
from arstate.tree import dependencies, disk, names, versions
from arstate.tree.belongings import Belongings
from arstate.tree.disk import Fingerprint, Fingerprints
from arstate.tree.git import Repo, Status

MAX_COPIED = 5 * disk.MAX_FILE  # of protected files, in all
MAX_NOTED = 100 * disk.MAX_WALKED  # files of one ignored folder


@dataclass
class Ownership:
    since: str = ""  # the attempt id of the baseline for which this was noted
    noted_ns: int = 0
    users: Fingerprints = field(default_factory=dict)  # the user's untracked and modified files
    gone: Fingerprints = field(default_factory=dict)  # those of them that have vanished since
    guarded: Fingerprints = field(default_factory=dict)  # protected files that git does not watch
    snapshots: set[str] = field(default_factory=set)  # those of them that the commands made themselves
    beyond_git: Fingerprints = field(default_factory=dict)  # in submodules and other repositories, and behind links
    ignored: set[str] = field(default_factory=set)  # as `Status.ignored`
    outputs: set[str] = field(default_factory=set)  # files that the session's commands write
    products: set[str] = field(default_factory=set)  # outputs that the commands can make from nothing
    rebuilt: set[str] = field(default_factory=set)  # products that `--prepare` writes even if nothing has changed
    packages: set[str] = field(default_factory=set)  # the names of those that were installed
    versions: set[str] = field(default_factory=set)  # `versions.installed`
    elsewhere: set[str] = field(default_factory=set)  # files and folders outside the project that the commands name
    installed: str = ""  # `dependencies.digest` after the last `--install`
    surroundings: str = ""  # `WorkTree.surroundings` when the best was last measured

    def forget_outputs(self, paths: set[str]) -> None:
        self.outputs -= paths
        self.products &= self.outputs
        self.rebuilt &= self.outputs

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Ownership":
        ownership = cls()
        for name, empty in vars(cls()).items():
            value = stored.get(name) or empty
            if isinstance(empty, dict):
                value = {path: seen and Fingerprint(*seen) for path, seen in value.items()}
            setattr(ownership, name, type(empty)(value))
        return ownership

    def to_json(self) -> dict[str, Any]:
        stored = {}
        for name, value in vars(self).items():
            if isinstance(value, dict):
                value = {path: seen and seen.to_json() for path, seen in value.items()}
            stored[name] = sorted(value) if isinstance(value, set) else value
        return stored


def exports_among(folder: Path, paths: Iterable[str]) -> set[str]:
    """The files that are as `dashboard` wrote them."""
    exports = list(files.read_json(folder / layout.EXPORTS).values())
    found = set()
    for path in paths if exports else ():
        with suppress(OSError):
            stat = os.lstat(os.path.join(folder, path))
            if [stat.st_ino, stat.st_mtime_ns] in exports:
                found.add(path)
    return found


class WorkTree:
    """A checkout, with the settings that say what may be edited in it, and the note of whose each file is."""

    def __init__(self, repo: Repo, config: Config) -> None:
        self.repo = repo
        self.folder = repo.folder
        self.config = config
        self.state_file = repo.store / "state.json"
        with files.reading_state(self.state_file) as stored:
            self.ownership = Ownership.from_json(stored)

    def save(self) -> None:
        files.write_json(self.state_file, files.read_json(self.state_file) | self.ownership.to_json())

    def without_harmless(self, paths: Iterable[str]) -> set[str]:
        return {path for path in paths if not (layout.is_session_file(path) or names.CACHE.search(path))}

    def without_outputs(self, paths: Iterable[str]) -> set[str]:
        rest = self.without_harmless(paths) - self.ownership.outputs
        return rest - exports_among(self.folder, rest)

    def _place_of(self, spec: str) -> Path:
        return (self.folder / Path(spec).expanduser()).resolve()

    def _is_elsewhere(self, spec: str) -> bool:
        """Whether a `--protect` names a place that git's pathspecs cannot reach from here."""
        return not self._place_of(spec).is_relative_to(self.folder)

    def protected_specs(self) -> list[str]:
        specs = [spec for spec in self.config.protect if not self._is_elsewhere(spec)]
        return specs + [f":(literal){path}" for path in self.config.named_files]

    def in_scope(self, paths: Iterable[str]) -> set[str]:
        return self.repo.matching(paths, self.config.scope)

    def protected(self, paths: Iterable[str]) -> set[str]:
        return self.repo.matching(paths, self.protected_specs())

    def untracked_matches(self, specs: Iterable[str]) -> set[str]:
        """The files that some `--protect` values match and git does not track. One elsewhere has its full path."""
        inside = []
        matches: set[str] = set()
        for spec in specs:
            if self._is_elsewhere(spec):
                place = self._place_of(spec)
                entry = f"{place}/" if place.is_dir() else str(place)
                matches.update(disk.walk(self.folder, entry, None) if place.exists() else ())
            else:
                inside.append(spec)
        for entry in self.repo.untracked(inside):
            matches.update(disk.walk(self.folder, entry, None))
        return self.without_harmless(matches)

    def untracked_protected(self) -> set[str]:
        return self.untracked_matches({*self.config.protect, *self.protected_specs()})

    def note_owners(self, status: Status, pending: Collection[str] = ()) -> None:
        """All that is untracked or modified now is the user's, but for the agent's `pending` edits."""
        ownership = self.ownership
        dirty = self.without_harmless(status.dirty).difference(pending)
        protected = self.protected(dirty) | self.untracked_protected()
        ownership.forget_outputs(protected)
        ownership.guarded = disk.fingerprints(self.folder, {*layout.SCRIPTS, *protected} - status.nested, hashed=True)
        ownership.users = disk.fingerprints(self.folder, dirty - ownership.outputs, hashed=True)
        ownership.gone = {}
        ownership.ignored = self.without_harmless(status.ignored)
        ownership.beyond_git = disk.fingerprints(self.folder, self.files_beyond_git(status), hashed=True)
        ownership.packages = dependencies.package_names(self.repo, status)
        ownership.versions = versions.installed(self.repo, status)
        if not pending:  # else the agent is at work, and its own build may have made copies of its edits
            entries = self._entries_around(self._whole(status))
            found = (disk.walk_through_links(self.folder, entry, self.repo.top, MAX_NOTED) for entry in entries)
            Belongings(self.repo).note(found)
        ownership.noted_ns = disk.now(self.repo.store)

    def files_beyond_git(self, status: Status) -> set[str]:
        """Files whose edits git does not show: in submodules, in other repositories, and behind links to elsewhere."""
        roots = {*status.nested, *status.submodules, *filter(self._is_elsewhere, status.links)}
        found: set[str] = set()
        for root in roots:
            if (self.folder / root).is_dir():
                found.update(disk.walk(self.folder, root + "/", 10 * disk.MAX_WALKED))
            else:
                found.add(str((self.folder / root).resolve()))
        return found

    def protected_copy(self, path: str) -> Path:
        return self.repo.store / "guarded" / files.copy_name(path)

    def copy_protected(self) -> None:
        """Copy the protected files that git does not hold, so that `discard` can put them back."""
        shutil.rmtree(self.repo.store / "guarded", ignore_errors=True)
        sizes = {path: seen.size for path, seen in self.ownership.guarded.items() if seen and not os.path.isabs(path)}
        room = MAX_COPIED
        for path in sorted(sizes, key=sizes.__getitem__):
            if sizes[path] <= min(room, disk.MAX_FILE) and disk.present(self.folder, path):
                disk.copy(self.folder / path, self.protected_copy(path))
                room -= sizes[path]

    def _whole(self, status: Status | None) -> Status:
        """Of the repository, of which the session's folder may be only a part."""
        return Repo(self.repo.top).quick_status() if self.repo.prefix else status or self.repo.quick_status()

    def _entries_around(self, whole: Status) -> list[str]:
        """The user's files, what git ignores, and what is not committed in the rest of the repository."""
        entries = set(self.ownership.users)
        for entry in whole.ignored | {path for path in whole.dirty if not path.startswith(self.repo.prefix)}:
            from_here = os.path.relpath(self.repo.top / entry, self.folder)
            entries.add(from_here + "/" if entry.endswith("/") else from_here)
        return sorted(self.without_harmless(entries))

    def surroundings(self, status: Status | None = None) -> str:
        """A digest of the files around the code, on which a stored value may depend without anyone saying so."""
        whole = self._whole(status)
        paths: set[str] = set()
        for entry in (*self._entries_around(whole), *self.ownership.elsewhere):
            found = disk.walk_through_links(self.folder, entry, self.repo.top, disk.MAX_WALKED)
            paths.update(found)
            if len(found) >= disk.MAX_WALKED and self.ownership.outputs.isdisjoint(found):
                paths.update(os.path.dirname(path) + "/" for path in found)  # a folder's time shows that it has grown
        paths = {path for path in self.without_outputs(paths) if not names.BUSY.search(path)}
        prints = disk.fingerprints(self.folder, sorted(paths))
        described = ascii([prints, dependencies.digest(self.repo, whole, ())])
        return hashlib.sha256(described.encode()).hexdigest()[:24]
