"""Getting hold of a session: find its repository, take its locks, and recover from what happened since."""

import os
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arstate import files, locks, text
from arstate.errors import Refused
from arstate.log import progress, writer
from arstate.measure import process
from arstate.session import journal, recording
from arstate.session.session import Session
from arstate.tree.git import GitError, Repo

SHORTEST_SLEEP = 30  # seconds; a smaller gap between the clocks is a correction of the time
_reading_clocks = threading.Lock()  # or two of `loop`'s workers would give back the same sleep


def repository(folder: Path) -> Repo:
    try:
        repo = Repo(folder)
    except GitError as error:
        if "not a git repository" not in error.problem:
            raise
        raise Refused(
            "this folder is in no git repository, and every experiment is a commit.",
            "Run `git init` and commit the files, or work on a copy made by `arstate workspace .`.",
        ) from None
    repo.require_version()
    git_dirs = list(dict.fromkeys((repo.git_dir.resolve(), repo.common_dir)))
    if not all(os.access(path, os.W_OK) for path in git_dirs):
        problem = f"{text.listed(git_dirs, 400)} is read-only here, and every experiment is a commit."
        raise Refused(problem, f"If this is Codex's sandbox, ask the user to start Codex with {_codex_line(git_dirs)}.")
    return repo


def _codex_line(git_dirs: list[Path]) -> str:
    """The narrowest setting under which Codex may write to these folders."""
    if [path.name for path in git_dirs] == [".git"]:
        return (
            f"`codex -p autoresearch -C {shlex.quote(str(git_dirs[0].parent))}`. That profile, which "
            "`arstate install codex` writes, keeps the sandbox on and adds only .git, without its hooks and config"
        )
    # A linked worktree or a submodule: the profile reaches only a .git in Codex's own folder.
    added = " ".join(f"--add-dir {shlex.quote(str(path))}" for path in git_dirs)
    return f"`codex -s workspace-write {added}`, which keeps the sandbox on and adds only git's folders"


@contextmanager
def open_session(folder: Path) -> Iterator[Session]:
    """The session, to ourselves, with any interrupted step finished or undone."""
    repo = repository(folder)
    locks.refuse_if_driven(folder)
    process.interrupt_on_signals()
    with locks.experiment(folder), locks.children(folder):
        process.stay_awake()
        give_back_sleep(repo)
        session = Session(repo, recording.read(folder, repo))
        journal.recover(session)
        yield session


def give_back_sleep(repo: Repo) -> None:
    """Move the deadline by the time that the machine has slept, in which the monotonic clock stands still."""
    path = repo.store / "clocks.json"
    machine = os.uname().nodename
    with _reading_clocks:
        then = files.read_json(path)
        wall = time.time()
        awake = time.monotonic()
        files.write_json(path, {"machine": machine, "wall": wall, "awake": awake}, sync=False)
    is_whole = all(isinstance(then.get(clock), float) for clock in ("wall", "awake"))
    if not is_whole or then.get("machine") != machine or awake < then["awake"]:  # the last: it was started again
        return
    slept = (wall - then["wall"]) - (awake - then["awake"])
    if slept < SHORTEST_SLEEP:
        return
    with recording.writing(repo.folder, repo=repo) as history:
        deadline = progress.limits(history).deadline
        # `on` gives back the whole of a pause.
        if deadline and deadline > then["wall"] and progress.of(repo.folder, history).state != "paused":
            event = {"type": "resume", "limits": {"deadline": deadline + slept}, "took_in": []}
            writer.append_event(repo.folder, history, event)
