"""Begin a session or a segment, leaving nothing behind if that fails."""

from __future__ import annotations

import contextlib
import os
import shutil
from typing import Any

from arstate import files, git, layout, locks, mirror, session
from arstate.errors import Busy, Refused
from arstate.experiment import baseline, journal, settings
from arstate.log import reader, writer
from arstate.log.model import History


def start(folder: str, goal: str, chosen: dict[str, Any]) -> tuple[History, list[str], list[str]]:
    """Returns the log, the files that may be edited, and the outputs."""
    locks.refuse_if_driven(folder)
    config = settings.resolve(folder, reader.load(folder), goal, chosen)
    if problem := writer.violation(config):
        raise Refused(f"the settings do not fit the log's schema ({problem}).", "See `arstate init --help`.")
    repo, log = git.find(folder), os.path.join(folder, layout.LOG)
    ours = [os.path.join(folder, layout.PRIVATE), *([os.path.dirname(mirror.store(repo))] if repo else [])]
    absent, before = [path for path in ours if not os.path.exists(path)], files.read(log)
    try:
        found = _measured(folder, config) if "scope" in config else (_reported(folder, repo, config), [], [])
    except BaseException as error:
        for path in absent if files.read(log) == before and not isinstance(error, Busy) else ():
            shutil.rmtree(path, ignore_errors=True)
        raise
    files.remove(os.path.join(folder, layout.OFF))
    return found


def _reported(folder: str, repo: git.Repo | None, config: dict[str, Any]) -> History:
    with locks.experiment(folder), session.writing(folder, repo=repo) as history:
        if repo and not history.segments and mirror.Mirror(repo).session:
            mirror.Mirror(repo).follow(None)
        session.forget_deleted_log(folder, history)
        writer.append(folder, history, [config])
    if repo:
        with contextlib.suppress(OSError):  # a read-only .git need not stop a session that only logs
            repo.exclude(layout.SESSION_FILES)
    return history


def _measured(folder: str, config: dict[str, Any]) -> tuple[History, list[str], list[str]]:
    with journal.opened(folder) as lab:
        editable = baseline.begin(lab, config)
        return lab.history, editable, lab.state["outputs"]
