"""Whose each file is: the user's, the yardstick's, or an output. Taken at `init` and `on`, and kept up after."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from arstate import files, layout
from arstate.experiment import sides
from arstate.experiment.lab import Lab
from arstate.git import Status

Fingerprint = list[Any] | None  # size, mtime, ctime and perhaps a digest; None where there is no file
MAX_FILE = 100 << 20  # the largest that is hashed, copied or committed
SOURCE = re.compile(r".*\.(py|pyx|[cm]?[jt]sx?|go|rs|c|cc|cpp|h|hpp|java|kt|rb|php|exs?|swift|cs|sh)", re.DOTALL)
CACHE = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.DS_Store)(/|$)|\.(arstate-draft|sw[op])$"
)
DEPENDENCIES = ("node_modules", ".venv", "venv")
_YARDSTICK = re.compile(r"(^|/)(run_)?(bench|eval(uate)?\b|checks?\b|measure\b)[^/]*$")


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
    return {path for path in paths if not (path in outputs or layout.is_session_file(path) or CACHE.search(path))}


def own_streams(folder: str, paths: Iterable[str]) -> set[str]:
    """The files into which our own output is redirected, as by `arstate loop > night.log`."""
    found, streams = set(), [os.fstat(fd) for fd in (1, 2)]
    for path in paths:
        with contextlib.suppress(OSError):
            if any(os.path.samestat(os.lstat(os.path.join(folder, path)), stream) for stream in streams):
                found.add(path)
    return found


def protected_specs(config: dict[str, Any]) -> list[str]:
    return [*config.get("protect", []), *(f":(literal){path}" for path in config.get("named_files", []))]


def named_files(lab: Lab, head: str) -> list[str]:
    """The files that are words of a command, and so part of the yardstick, unless the scope names that very file.

    A script may well name the code that it times, so its words count only outside the scope or by a telling name.
    """
    config = lab.config
    direct = {path for key in ("command", "checks", "holdout", "prepare") for path in _words(lab, config.get(key, ""))}
    scripts = (files.read(os.path.join(lab.folder, name)).decode(errors="replace") for name in layout.SCRIPTS)
    indirect = {path for script in scripts for line in script.splitlines() for path in _words(lab, line)}
    [editable] = lab.repo.matching(indirect, head, config["scope"])
    named = direct | {path for path in indirect if path not in editable or _YARDSTICK.search(path)}
    return sorted(
        relevant(lab, named) - {os.path.normpath(spec.removeprefix(":(literal)")) for spec in config["scope"]}
    )


def _words(lab: Lab, command: str) -> Iterator[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    with contextlib.suppress(ValueError):  # an open quote: the shell will say so
        for word in lexer:
            module = word.replace(".", "/") + ".py" if previous == "-m" else ""
            for spelled in filter(None, (word, word.partition("=")[2], word.partition("::")[0], module)):
                path = os.path.relpath(os.path.join(lab.folder, spelled), lab.folder)
                if not path.startswith(("../", ".git/")) and sides.present(lab.folder, path):
                    yield path
                elif previous == "evals" and os.path.isfile(os.path.join(lab.folder, path, "evals", "evals.json")):
                    yield os.path.normpath(os.path.join(path, "evals"))
            previous = word


def unwatched(lab: Lab) -> set[str]:
    """The protected files that git does not track, ignored ones too."""
    specs = protected_specs(lab.config)
    return {path for path in relevant(lab, lab.repo.untracked(specs) if specs else ()) if not path.endswith("/")}


def take(lab: Lab, status: Status) -> None:
    """All that is untracked or modified now is the user's, and the protected files as they stand are the yardstick."""
    assert status.head
    users = relevant(lab, status.changed | status.new)
    in_scope, protected = lab.repo.matching(users, status.head, lab.config["scope"], protected_specs(lab.config))
    guarded = {*layout.SCRIPTS, *protected, *unwatched(lab)}
    lab.state = {
        "since": lab.state.get("since"),
        "users": {path: fingerprint(lab.folder, path, path in in_scope) for path in users},
        "guarded": {path: fingerprint(lab.folder, path, digest=True) for path in guarded},
        "ignored": sorted(status.ignored),
        "outputs": lab.state.get("outputs", []),
    }


def keep_copies(lab: Lab) -> None:
    """Copy the guarded files, so that `discard` can put them back."""
    shutil.rmtree(lab.store("guarded"), ignore_errors=True)
    room = 5 * MAX_FILE
    for path, found in sorted(lab.state["guarded"].items(), key=lambda row: (row[1] or [0])[0]):
        if found and found[0] <= min(room, MAX_FILE) and sides.present(lab.folder, path):
            sides.copy(os.path.join(lab.folder, path), lab.store("guarded", path))
            room -= found[0]


def add_outputs(lab: Lab, paths: Iterable[str]) -> None:
    outputs = relevant(lab, paths)
    lab.state["outputs"] = sorted({*lab.state["outputs"], *outputs})
    for kind in ("users", "guarded"):
        lab.state[kind] = {path: found for path, found in lab.state[kind].items() if path not in outputs}


def surroundings(lab: Lab, status: Status) -> str:
    """A digest of the user's and the ignored files, on which the metric may depend without anyone saying so."""
    paths = set(lab.state["users"])
    for entry in relevant(lab, status.ignored):
        if not entry.endswith("/"):
            paths.add(entry)
        elif not re.search(r"(^|/)(\.[^/]*|node_modules|venv)/$", entry):
            walk = (
                os.path.join(root, name)
                for root, _, names in os.walk(os.path.join(lab.folder, entry))
                for name in names
            )
            paths.update(itertools.islice(walk, 200))
    stamps = [(path, fingerprint(lab.folder, path)) for path in sorted(paths)[:2000]]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:24]
