"""Writing to a session: the log first, and then all that follows from it (worklog, dashboard, refs, backups)."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arstate import files, layout, locks
from arstate.errors import Refused
from arstate.log import backups, reader, writer
from arstate.log.model import History
from arstate.session.mirror import Mirror, lost_lines
from arstate.tree import git
from arstate.views import markdown, worklog
from arstate.views.summary import Summary


@contextmanager
def opened(folder: Path, repo: git.Repo | None) -> Iterator[None]:
    """Hold the log's lock. Given a repository, lost records are first restored from its refs."""
    locks.refuse_if_driven(folder)
    driving = locks.DRIVER in locks.held
    with writer.locked(folder):
        # A log that is gone comes back only by `check --repair`: deleting it is a way to start afresh.
        if repo and (driving or os.path.lexists(folder / layout.LOG)):
            for name in restore(Mirror(repo), exact=driving):
                print(f"note: {name} was not as recorded, and is restored from git's refs.", file=sys.stderr)
        yield


def read(folder: Path, repo: git.Repo) -> History:
    """The log to decide by: whole, even if git or an agent has cut it."""
    with opened(folder, repo):
        return reader.load(folder)


@contextmanager
def writing(folder: Path, repo: git.Repo | None = None) -> Iterator[History]:
    """The log, under its lock, to be appended to. Lost records are first restored from the refs."""
    repo = repo or git.find(folder)
    with opened(folder, repo):
        history = reader.load(folder)
        yield history
        try:
            publish(folder, repo, history)
        except (OSError, Refused) as error:
            if locks.DRIVER in locks.held:  # the driver trusts only what the refs hold
                raise
            print(f"note: recorded, but its copies wait for the next record ({error}).", file=sys.stderr)


def publish(folder: Path, repo: git.Repo | None, history: History) -> None:
    """Bring all that follows from the log up to date. Its lock must be held."""
    _add_to_worklog(folder, history)
    mirror = Mirror(repo) if repo else None
    if mirror and history.study and mirror.session == history.study[-1].config.session:
        mirror.update(history.study[-1].config.branch)
    elif len(history.runs) % 10 == 1:
        backups.save(folder, "auto")
    write_dashboard(folder, Summary(history, worklog.faults(history, files.read(folder / layout.WORKLOG))))


def write_dashboard(folder: Path, summary: Summary) -> None:
    draft = layout.private(folder, f"dashboard-{os.getpid()}")
    files.write(folder / layout.DASHBOARD, markdown.render(summary), sync=False, draft=draft)


def _add_to_worklog(folder: Path, history: History, more: str = "") -> None:
    path = folder / layout.WORKLOG
    if entries := worklog.missing(history, files.read(path)) + more:
        files.append(path, entries, sync=False)


def restore(mirror: Mirror, exact: bool = False, always: bool = False) -> list[str]:
    """Bring back the log, events and worklog where they lack what the refs hold, backing up what is there.

    With `exact`, lines that arstate did not write go too. A log of some other session is left alone, unless `always`.
    """
    if not mirror.session:
        return []
    folder = mirror.repo.folder
    restored = []
    for name in (layout.LOG, layout.EVENTS, layout.WORKLOG):
        if name == layout.WORKLOG and (folder / name).exists():  # people may edit it
            continue
        data = files.read(folder / name)
        agrees = mirror.held(name).equals(data) if exact else mirror.held(name).begins(data)
        if agrees and not always:
            continue
        if name == layout.LOG and not (always or exact or mirror.owns(data)):
            return []
        held = mirror.read(name)
        if name == layout.LOG and not held:
            continue
        if lost_lines(held, data) or (exact and data != held):
            if not held.startswith(data):
                backups.save(folder, "replaced")
            layout.private(folder)
            files.write(folder / name, held)
            restored.append(name)
    return restored


def forget_deleted_log(folder: Path, history: History) -> None:
    """Before a new log's first line: set aside what is left of a deleted one, which would pass for its own."""
    if history.segments:
        return
    history.events.clear()
    left = [folder / layout.EVENTS, *folder.glob(f"{layout.PRIVATE}/report.*")]
    if worklog.is_ours(files.read(folder / layout.WORKLOG)):
        left.append(folder / layout.WORKLOG)
    now = str(time.time_ns())
    for path in filter(Path.exists, left):
        path.rename(layout.private(folder, "displaced", now, path.name))


def note(folder: Path, lesson: str, repo: git.Repo | None = None, run: int | None = None) -> int:
    """Record what a run taught; the last one, if none is named. Returns its number, or 0 before the first run."""
    with writing(folder, repo=repo) as history:
        last = history.runs[-1].number if history.runs else 0
        number = run or last
        writer.append_event(folder, history, {"type": "note", "run": number, "text": lesson})
        _add_to_worklog(folder, history, worklog.lesson(lesson, None if number == last else number))
    return number


def took_in_files(folder: Path, repo: git.Repo, paths: set[str]) -> History:
    """Record, for the report, that files of the user's have changed while the session ran."""
    with writing(folder, repo=repo) as history:
        took_in = [f"the user's file {path}" for path in sorted(paths)[:50]]
        writer.append_event(folder, history, {"type": "resume", "limits": {}, "took_in": took_in})
    return history


def pause(folder: Path, why: str) -> None:
    """Pause and record why, unless another process has just done so."""
    with writing(folder) as history:
        if not (folder / layout.OFF).exists():
            files.write(folder / layout.OFF, why, draft=layout.private(folder, "off-draft"))
            writer.append_event(folder, history, {"type": "pause", "why": why})
