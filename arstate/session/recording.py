"""Writing to a session: the log first, and then all that follows from it (worklog, dashboard, refs, backups)."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from arstate import files, git, layout, locks, standing
from arstate.errors import Refused
from arstate.log import backups, reader, writer
from arstate.log.model import History
from arstate.mirror import Mirror, lost_lines
from arstate.views import markdown, worklog

_loaded: dict[str, tuple[object, History]] = {}  # a run reads the log at its start and at its end


def _load(folder: str) -> History:
    stamp = standing.stamp(folder)
    if folder not in _loaded or _loaded[folder][0] != stamp:
        _loaded[folder] = (stamp, reader.load(folder, remember=True))
    return _loaded[folder][1]


@contextmanager
def _opened(folder: str, repo: git.Repo | None, heal: bool) -> Iterator[History]:
    locks.refuse_if_driven(folder)
    with writer.locked(folder):
        # A log that is gone comes back only by `check --repair`: deleting it is how one starts afresh.
        if heal and repo and (locks.DRIVER in locks.held or os.path.lexists(os.path.join(folder, layout.LOG))):
            for name in restore(Mirror(repo), exact=locks.DRIVER in locks.held):
                print(f"note: {name} was not as recorded, and is restored from git's refs.", file=sys.stderr)
        yield _load(folder)


def read(folder: str, repo: git.Repo) -> History:
    """The log to decide by: whole, even if git or an agent has cut it."""
    with _opened(folder, repo, heal=True) as history:
        return history


@contextmanager
def writing(folder: str, heal: bool = True, repo: git.Repo | None = None) -> Iterator[History]:
    """The log, under its lock, to be appended to. With `heal`, lost records are first restored from the refs."""
    repo = repo or git.find(folder)
    with _opened(folder, repo, heal) as history:
        del _loaded[folder]  # until it is known to agree with the files again
        before = (standing.stamp(folder), len(history.runs), len(history.events))
        yield history
        if before[1:] == (len(history.runs), len(history.events)) and before[0] != standing.stamp(folder):
            history = reader.load(folder)  # it was rewritten
        _loaded[folder] = (standing.stamp(folder), history)
        try:
            _publish(folder, repo, history)
        except (OSError, Refused) as error:
            if locks.DRIVER in locks.held:  # the driver trusts only what the refs hold
                raise
            print(f"note: recorded, but its copies wait for the next record ({error}).", file=sys.stderr)


def _publish(folder: str, repo: git.Repo | None, history: History) -> None:
    path = os.path.join(folder, layout.WORKLOG)
    if entries := worklog.missing(history, files.read(path)):
        files.append(path, entries.encode(errors="replace"), sync=False)
    config = next((segment.config for segment in reversed(history.segments) if segment.measured), {})
    mirror = Mirror(repo) if repo else None
    if mirror and config and mirror.session == config["session"]:
        mirror.update(config.get("branch"))
    elif len(history.runs) % 10 == 1:
        backups.save(folder, "auto")
    standing.remember(folder, history)
    table = markdown.render(history).encode(errors="replace")
    files.write(os.path.join(folder, layout.DASHBOARD), table, False, layout.private(folder, "dashboard-draft"))


def restore(mirror: Mirror, exact: bool = False, always: bool = False) -> list[str]:
    """Bring back the log, events and worklog where they lack what the refs hold, backing up what is there.

    With `exact`, lines that arstate did not write go too. A log of some other session is left alone, unless `always`.
    """
    folder, restored = mirror.repo.folder, []
    for name in (layout.LOG, layout.EVENTS, layout.WORKLOG) if mirror.session else ():
        path = os.path.join(folder, name)
        if name == layout.WORKLOG and os.path.exists(path):
            continue
        data = files.read(path)
        if not always and (mirror.equals if exact else mirror.begins)(name, data):
            continue
        held = mirror.read(name)
        if name == layout.LOG and not (always or exact or mirror.owns(data, held)):
            return []
        if lost_lines(held, data) or (exact and data != held and (held or name != layout.LOG)):
            if not held.startswith(data):
                backups.save(folder, "replaced")
            layout.private(folder, "")
            files.write(path, held)
            restored.append(name)
    return restored


def forget_deleted_log(folder: str, history: History) -> None:
    """Before a new log's first line: set aside the notes and worklog of a deleted one, which would pass for its own."""
    if not history.segments and os.path.exists(os.path.join(folder, layout.DASHBOARD)):
        history.events.clear()
        for name in (layout.EVENTS, layout.WORKLOG):
            if os.path.exists(path := os.path.join(folder, name)):
                os.rename(path, layout.private(folder, "displaced", str(time.time_ns()), name))


def note(folder: str, lesson: str, repo: git.Repo | None = None, run: int | None = None) -> int:
    """Record what a run taught; the last one, if none is named."""
    with writing(folder, repo=repo) as history:
        number = run or (history.runs[-1].number if history.runs else 0)
        writer.append_event(folder, history, {"type": "note", "run": number, "text": lesson})
        path = os.path.join(folder, layout.WORKLOG)
        entries = worklog.missing(history, files.read(path)) + worklog.lesson(lesson)
        files.append(path, entries.encode(errors="replace"), sync=False)
    return number


def pause(folder: str, why: str) -> None:
    """Pause and record why, unless another has just done so."""
    with writing(folder) as history:
        if not os.path.exists(off := os.path.join(folder, layout.OFF)):
            files.write(off, why.encode(errors="replace"), draft=layout.private(folder, "off-draft"))
            writer.append_event(folder, history, {"type": "pause", "why": why})
