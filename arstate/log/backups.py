"""Copies of the log and its events. Rotation removes a copy only if another one holds every byte of it."""

from __future__ import annotations

import os
import re
import time

from arstate import files, layout

# How many of each label rotation leaves. A label that is not here is never rotated.
ROTATED = {"auto": 5, "manual": 10}
_PARTS = (layout.LOG, layout.EVENTS)


def path(folder: str, name: str, part: str = layout.LOG) -> str:
    return os.path.join(folder, layout.PRIVATE, "backups", name, os.path.basename(part))


def names(folder: str) -> list[str]:
    """The backups, oldest first. They are numbered, since a clock can go back."""
    root = os.path.join(folder, layout.PRIVATE, "backups")
    found = [name for name in os.listdir(root) if re.match(r"[0-9]+-", name)] if os.path.isdir(root) else []
    return sorted((name for name in found if os.path.isfile(path(folder, name))), key=serial)


def serial(name: str) -> int:
    return int(name.partition("-")[0])


def label_of(name: str) -> str:
    return name.rpartition("-")[2]


def save(folder: str, label: str = "") -> str:
    """Copy the log and the events, under the log's lock. Returns the backup's name."""
    label, older = label or "manual", names(folder)
    name = f"{serial(older[-1]) + 1 if older else 1}-{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    layout.private(folder, "backups")
    for part in reversed(_PARTS):  # the log comes last: a backup without it is not listed
        files.write(path(folder, name, part), files.read(os.path.join(folder, part)))
    if label in ROTATED:
        for old in [other for other in [*older, name] if label_of(other) == label][: -ROTATED[label]]:
            _drop_if_covered(folder, old)
    return name


def restore(folder: str, name: str) -> str:
    """Put a backup in place, under the log's lock. Returns the name of the backup of what it replaced."""
    replaced = save(folder, "replaced")
    for part, data in zip(_PARTS, _contents(folder, name), strict=True):
        files.write(os.path.join(folder, part), data)
    return replaced


def _contents(folder: str, name: str) -> list[bytes]:
    return [files.read(path(folder, name, part)) for part in _PARTS]


def _drop_if_covered(folder: str, name: str) -> None:
    held = _contents(folder, name)
    for other in reversed(names(folder)):
        if other != name and all(map(bytes.startswith, _contents(folder, other), held)):
            root = os.path.dirname(path(folder, name))
            for entry in os.listdir(root):
                files.remove(os.path.join(root, entry))
            os.rmdir(root)
            return
