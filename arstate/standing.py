"""The brief of a session. Each writer leaves the log's digest behind, so that `status` is as quick at any size."""

from __future__ import annotations

import os

from arstate import __version__, files, layout, locks
from arstate.log import progress
from arstate.views import brief as view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arstate.log.model import History

_DIGEST = "digest.json"


def stamp(folder: str) -> list[object]:
    """Changes whenever the log or the events do, and differs in a copy of the folder."""
    paths = (os.path.join(folder, name) for name in (layout.LOG, layout.EVENTS))
    stats = (os.stat(path) for path in paths if os.path.exists(path))
    return [__version__, *([found.st_ino, found.st_size, found.st_ctime_ns] for found in stats)]


def remember(folder: str, history: History) -> None:
    """The log's lock must be held."""
    files.write_json(layout.private(folder, _DIGEST), {"stamp": stamp(folder), **view.digest(history)}, sync=False)


def _digest(folder: str) -> dict[str, Any]:
    try:
        known = files.read_json(os.path.join(folder, layout.PRIVATE, _DIGEST))
        if known["stamp"] == stamp(folder):
            return known
    except (OSError, ValueError, LookupError, TypeError):
        pass  # it is only a shortcut
    from arstate.log import reader

    return view.digest(reader.load(folder))


def facts(folder: str) -> dict[str, Any]:
    known = _digest(folder)
    return view.facts(known, progress.Progress(known["tally"], progress.pause(folder)), locks.in_flight(folder))


def brief(folder: str) -> str:
    known = _digest(folder)
    now = progress.Progress(known["tally"], progress.pause(folder))
    present = [name for name in layout.SESSION_FILES if os.path.exists(os.path.join(folder, name))]
    return view.render(known, now, view.next_step(known, now, locks.in_flight(folder), present))
