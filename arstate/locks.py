"""Who is at work in a session. These are `flock` locks, so they end with their holder and need no PIDs."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from arstate import files, layout
from arstate.errors import Busy, Refused

EXPERIMENT = "experiment.lock"
DRIVER = "loop.lock"
# Handed to the processes that may outlive a killed arstate, so that the next one waits for them.
CHILDREN = "children.lock"
READERS_LOOK = 0.3  # seconds: longer than `is_held` keeps a lock

held: dict[str, int] = {}  # by this process: each lock's file descriptor


@dataclass(frozen=True)
class Running:
    """The experiment in flight. `output` is the file into which its current command prints, if that may be shown."""

    description: str = ""
    started: float = field(default_factory=time.time)
    step: str = "starting"
    output: str = ""


@contextmanager
def _holding(folder: Path, name: str, wait: float, busy: Busy) -> Iterator[None]:
    if name in held:
        yield
        return
    fd = os.open(layout.private(folder, name), os.O_RDWR | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + wait
        while not _take(fd, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise busy
            time.sleep(0.02)
        held[name] = fd
        try:
            yield
        finally:
            del held[name]
            fcntl.flock(fd, fcntl.LOCK_UN)
    finally:
        os.close(fd)


def _take(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise no_flock(error) from None
    return True


def no_flock(error: Exception) -> Refused:
    return Refused(
        f"this file system has no `flock` locks ({error}), so two commands could write at once.",
        "Work in a clone on a local disk, or mount this one with locks.",
    )


def is_held(folder: Path, name: str) -> bool:
    try:
        fd = os.open(folder / layout.PRIVATE / name, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _take(fd, fcntl.LOCK_SH)
    except Refused:  # where nobody can lock, nobody is at work
        return False
    finally:
        os.close(fd)


def experiment(folder: Path) -> AbstractContextManager[None]:
    busy = Busy("another experiment is still running.", "Edit nothing; wait for it with `arstate status --wait`.")
    return _holding(folder, EXPERIMENT, READERS_LOOK, busy)


def children(folder: Path) -> AbstractContextManager[None]:
    busy = Busy("the processes of a killed experiment have not ended yet.", "Try again.")
    return _holding(folder, CHILDREN, 30, busy)


def driver(folder: Path) -> AbstractContextManager[None]:
    return _holding(folder, DRIVER, READERS_LOOK, _loop_is_driving())


def _loop_is_driving() -> Busy:
    return Busy("`arstate loop` is driving this session, and it alone measures and records.", "`arstate off` ends it.")


def inherited() -> list[int]:
    """The file descriptors to hand to a process that may outlive this one."""
    return [held[CHILDREN]] if CHILDREN in held else []


def driven(folder: Path) -> bool:
    """Whether `arstate loop`, in another process, drives this session."""
    return DRIVER not in held and is_held(folder, DRIVER)


def refuse_if_driven(folder: Path) -> None:
    if driven(folder):
        raise _loop_is_driving()


def in_flight(folder: Path) -> Running | None:
    if not is_held(folder, EXPERIMENT):
        return None
    return Running(**files.read_json(folder / layout.RUNNING))


def interrupted(folder: Path) -> bool:
    """Whether a step was cut short. The next command that may change files, such as `on`, finishes or undoes it."""
    return (folder / layout.RUNNING).exists() and not is_held(folder, EXPERIMENT)


def wait(folder: Path, seconds: float) -> None:
    """Until no experiment is running, or the time is up."""
    deadline = time.monotonic() + seconds
    while is_held(folder, EXPERIMENT) and time.monotonic() < deadline:
        time.sleep(0.05)
