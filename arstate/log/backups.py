"""Copies of the log and its events. Rotation removes a copy only if another one holds every byte of it."""

import shutil
import time
from pathlib import Path
from typing import NamedTuple

from arstate import files, layout

ROTATED = {"auto": 5, "manual": 10}  # how many of each label stay; other labels are never rotated
_EVENTS = Path(layout.EVENTS).name


class Backup(NamedTuple):
    """A folder named `7-20270102-120000-manual`. Backups are numbered, since a clock can go back."""

    number: int
    label: str
    path: Path

    def contents(self) -> tuple[bytes, bytes]:
        return files.read(self.path / layout.LOG), files.read(self.path / _EVENTS)


def listed(folder: Path) -> list[Backup]:
    """The oldest first."""
    backups = []
    for log in folder.glob(f"{layout.PRIVATE}/backups/*-*/{layout.LOG}"):
        number, *_, label = log.parent.name.split("-")
        if number.isdecimal():
            backups.append(Backup(int(number), label, log.parent))
    return sorted(backups)


def save(folder: Path, label: str = "manual") -> Backup:
    """Copy the log and the events. The log's lock must be held."""
    number = max((backup.number for backup in listed(folder)), default=0) + 1
    path = layout.private(folder, "backups", f"{number}-{time.strftime('%Y%m%d-%H%M%S')}-{label}")
    files.write(path / _EVENTS, files.read(folder / layout.EVENTS))
    files.write(path / layout.LOG, files.read(folder / layout.LOG))  # last, since a backup without it is not listed
    if label in ROTATED:
        alike = [backup for backup in listed(folder) if backup.label == label]
        for old in alike[: -ROTATED[label]]:
            if _is_covered(folder, old):
                shutil.rmtree(old.path)
    return Backup(number, label, path)


def restore(folder: Path, backup: Backup) -> Backup:
    """Put a backup in place, and return the backup of what it replaced. The log's lock must be held."""
    replaced = save(folder, "replaced")
    log, events = backup.contents()
    files.write(folder / layout.LOG, log)
    files.write(folder / layout.EVENTS, events)
    return replaced


def _is_covered(folder: Path, backup: Backup) -> bool:
    held = backup.contents()
    others = (other for other in reversed(listed(folder)) if other != backup)
    return any(all(map(bytes.startswith, other.contents(), held)) for other in others)
