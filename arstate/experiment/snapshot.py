"""Turn files of the tree into a commit under the session's refs, before anything may overwrite them."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable
from typing import NamedTuple

from arstate.experiment import sides
from arstate.experiment.lab import Lab
from arstate.git import Entries


class Snapshot(NamedTuple):
    attempt: str  # names the ref, and the record once there is one
    ref: str
    base: str
    commit: str
    tree: str
    before: Entries
    after: Entries

    @property
    def paths(self) -> list[str]:
        return sorted(self.after)


def take(lab: Lab, base: str, paths: Iterable[str], description: str) -> Snapshot | None:
    """None if the files are as `base` has them. They are also captured as the side "candidate"."""
    named = sorted(paths)
    if not named:
        return None
    lab.sides(named).capture("candidate")
    before = lab.repo.entries(base, named)
    after = lab.repo.store(before, [path for path in named if sides.present(lab.folder, path)])
    changed = [path for path in named if before[path] != after[path]]
    if not changed:
        return None
    return commit(
        lab, base, {path: before[path] for path in changed}, {path: after[path] for path in changed}, description
    )


def commit(lab: Lab, base: str, before: Entries, after: Entries, description: str) -> Snapshot:
    attempt = f"{int(time.time()):x}{os.urandom(3).hex()}"
    ref = f"refs/autoresearch/{lab.config['session']}/edits/{attempt}"
    return Snapshot(attempt, ref, base, *lab.repo.commit(ref, base, description, after), before, after)


def add_side(lab: Lab, side: str, entries: Entries) -> None:
    exported, sides = lab.store("exported"), lab.sides([])
    os.makedirs(lab.store("sides", side), exist_ok=True)
    try:
        lab.repo.export(entries, exported)
        for path in filter(entries.get, entries):
            os.rename(os.path.join(exported, lab.repo.prefix, path), sides.file(side, path))
    finally:
        shutil.rmtree(exported, ignore_errors=True)
