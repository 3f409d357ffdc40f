"""Files that a step takes out of the tree before it knows whether they are worth an archive.

They wait in the session's store, so after a kill the next archive has them.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from arstate import files
from arstate.tree import disk
from arstate.tree.git import Repo


def take(repo: Repo, paths: Iterable[str], leave: bool = False) -> None:
    """Move them here, or `leave` them in the tree and copy them."""
    for path in paths:
        if disk.present(repo.folder, path):
            place = repo.store / "held" / f"{time.time_ns()}-{files.copy_name(path)}"
            files.write(place.with_suffix(".path"), os.fsencode(path), sync=False)
            (disk.copy if leave else shutil.move)(repo.folder / path, place)


def waiting(repo: Repo) -> list[tuple[str, Path]]:
    """The path that each had in the project, and where it is now."""
    notes = sorted((repo.store / "held").glob("*.path"))
    return [(os.fsdecode(note.read_bytes()), note.with_suffix("")) for note in notes]


def archive(repo: Repo, others: Mapping[str, Path]) -> Path | None:
    """Save them, with some other files. A second version of a path gets a "~"."""
    sources: dict[str, Path] = {}
    for path, file in (*waiting(repo), *others.items()):
        if os.path.lexists(file):
            while path in sources:
                path += "~"
            sources[path] = file
    saved = disk.set_aside(repo.store, sources)
    shutil.rmtree(repo.store / "held", ignore_errors=True)
    return saved
