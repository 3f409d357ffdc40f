"""Whose each file is: the user's, the yardstick's, or an output. Taken at `init` and `on`, and kept up after."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from arstate import files, layout
from arstate.experiment import kinds, sides
from arstate.experiment.lab import Lab
from arstate.git import Status

Fingerprint = list[Any] | None  # size, mtime, ctime and perhaps a digest; None where there is no file
MAX_FILE = 100 << 20  # the largest that is hashed, copied or committed
MAX_WATCHED = 500  # ignored files


def fingerprint(folder: str, path: str, digest: bool = False) -> Fingerprint:
    full = os.path.join(folder, path)
    try:
        found = os.lstat(full)
    except (FileNotFoundError, NotADirectoryError):
        return None
    stamp: list[Any] = [found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    if digest and found.st_size <= MAX_FILE and os.path.isfile(full):
        hashed = hashlib.sha256()
        with open(full, "rb") as file:
            while piece := file.read(1 << 20):
                hashed.update(piece)
        stamp.append(hashed.hexdigest()[:24])
    return stamp


def differing(folder: str, prints: dict[str, Fingerprint]) -> list[str]:
    def differs(path: str, then: Fingerprint) -> bool:
        now = fingerprint(folder, path)
        if now is None or then is None or now == then[:3]:
            return (now is None) != (then is None)
        return (fingerprint(folder, path, digest=True) or [])[3:] != then[3:] if then[3:] else now[:2] != then[:2]

    return sorted(path for path, then in prints.items() if differs(path, then))


def under(path: str, entries: set[str]) -> bool:
    """Whether a path is among git's ignored entries, or inside one."""
    return path in entries or any(path[: slash.end()] in entries for slash in re.finditer("/", path))


def relevant(lab: Lab, paths: Iterable[str]) -> set[str]:
    """Without session files, caches and outputs."""
    outputs = set(lab.state.get("outputs", ()))
    return {path for path in paths if not (path in outputs or layout.is_session_file(path) or kinds.CACHE.search(path))}


def own_logs(lab: Lab, paths: Iterable[str]) -> set[str]:
    """Those of these untracked files into which our own output goes, or may go through a pipe."""
    found, streams = set(), [os.fstat(fd) for fd in (1, 2)]
    for path in set(paths) - lab.state["guarded"].keys():
        with contextlib.suppress(OSError):
            stat = os.lstat(os.path.join(lab.folder, path))
            if kinds.LOG.search(path) or any(os.path.samestat(stat, stream) for stream in streams):
                found.add(path)
    return found


def inside(folder: str, entry: str) -> Iterator[str]:
    """An entry of git's status, if it is a file; else the first few hundred files in it."""
    walk = (os.path.join(root, name) for root, _, names in os.walk(os.path.join(folder, entry)) for name in names)
    found = (os.path.relpath(path, folder) for path in walk) if entry.endswith("/") else [entry]
    return itertools.islice(found, MAX_WATCHED + 1)


def protected_specs(config: dict[str, Any]) -> list[str]:
    return [*config.get("protect", []), *(f":(literal){path}" for path in config.get("named_files", []))]


def unwatched(lab: Lab) -> set[str]:
    """The protected files that git does not track, ignored ones too."""
    specs = protected_specs(lab.config)
    return {path for path in relevant(lab, lab.repo.untracked(specs) if specs else ()) if not path.endswith("/")}


def take(lab: Lab, status: Status) -> None:
    """All that is untracked or modified now is the user's, and the protected files as they stand are the yardstick."""
    assert status.head
    theirs = relevant(lab, status.changed | status.new)
    in_scope, protected = lab.repo.matching(theirs, status.head, lab.config["scope"], protected_specs(lab.config))
    specs = protected_specs(lab.config)
    guarded = {*layout.SCRIPTS, *protected, *unwatched(lab), *(lab.repo.overlooked(specs) if specs else ())}
    lab.state = {
        **{key: lab.state.get(key) for key in ("since", "surroundings")},
        "users": {path: fingerprint(lab.folder, path, path in in_scope or kinds.is_yardstick(path)) for path in theirs},
        "guarded": {path: fingerprint(lab.folder, path, digest=True) for path in guarded},
        "ignored": sorted(status.ignored),
        "outputs": lab.state.get("outputs", []),
    }


def users(lab: Lab) -> set[str]:
    return {*lab.state.get("users", ()), *lab.state.get("gone", ())}


def copy_of(lab: Lab, path: str) -> str:
    return lab.store("guarded", files.slot(path))


def keep_copies(lab: Lab) -> None:
    """Copy the guarded files, so that `discard` can put them back."""
    shutil.rmtree(lab.store("guarded"), ignore_errors=True)
    room = 5 * MAX_FILE
    for path, found in sorted(lab.state["guarded"].items(), key=lambda row: (row[1] or [0])[0]):
        if found and found[0] <= min(room, MAX_FILE) and sides.present(lab.folder, path):
            sides.copy(os.path.join(lab.folder, path), copy_of(lab, path))
            room -= found[0]


def add_outputs(lab: Lab, paths: Iterable[str]) -> None:
    outputs = relevant(lab, paths)
    lab.state["outputs"] = sorted({*lab.state["outputs"], *outputs})
    for kind in ("users", "guarded"):
        lab.state[kind] = {path: found for path, found in lab.state[kind].items() if path not in outputs}


def learn_outputs(lab: Lab, created: set[str], head: str) -> set[str]:
    """Take what appeared during a measurement for outputs. Returns the exception: code in the scope is an edit."""
    [code] = lab.repo.matching(filter(kinds.SOURCE.search, relevant(lab, created)), head, lab.config["scope"])
    add_outputs(lab, created - code)
    return code


def surroundings(lab: Lab, status: Status) -> str | None:
    """A digest of the files that an exact metric may depend on without anyone saying so; None if they are too many."""
    paths = set(lab.state["users"])
    for entry in relevant(lab, status.ignored):
        paths.update(inside(lab.folder, entry) if len(paths) <= MAX_WATCHED else ())
    if lab.repo.prefix or len(paths) > MAX_WATCHED:  # a subfolder has all its siblings
        return None
    stamps = [(path, fingerprint(lab.folder, path)) for path in sorted(relevant(lab, paths))]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:24]
