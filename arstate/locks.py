"""Who is at work in a session. These are `flock` locks, so they end with their holder and need no PIDs."""

from __future__ import annotations

import fcntl
import os
import time

from arstate import files, layout
from arstate.errors import Busy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPERIMENT = "experiment.lock"
DRIVER = "loop.lock"
# Handed to the processes that may outlive a killed arstate, so that the next one waits for them.
CHILDREN = "children.lock"

held: dict[str, int] = {}


class Lock:
    """Held for a `with` block. A lock that this process holds already is left as it is."""

    def __init__(self, folder: str, name: str, wait: float, busy: Busy) -> None:
        self.path, self.name, self.wait, self.busy = layout.private(folder, name), name, wait, busy
        self.taken = False

    def __enter__(self) -> None:
        if self.name in held:
            return
        fd = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        deadline = time.monotonic() + self.wait
        while not _take(fd, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                os.close(fd)
                raise self.busy
            time.sleep(0.02)
        held[self.name], self.taken = fd, True

    def __exit__(self, *_: object) -> None:
        if self.taken:
            fd = held.pop(self.name)
            fcntl.flock(fd, fcntl.LOCK_UN)
            os.close(fd)


def _take(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(folder: str, name: str) -> bool:
    try:
        fd = os.open(os.path.join(folder, layout.PRIVATE, name), os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _take(fd, fcntl.LOCK_SH)
    finally:
        os.close(fd)


def experiment(folder: str) -> Lock:
    busy = Busy("another experiment is still running.", "Edit nothing; wait for it with `arstate status --wait`.")
    return Lock(folder, EXPERIMENT, 0.3, busy)  # long enough to outlast a reader's look at the lock


def children(folder: str) -> Lock:
    return Lock(folder, CHILDREN, 30, Busy("the processes of a killed experiment have not ended yet.", "Try again."))


def driver(folder: str) -> Lock:
    return Lock(folder, DRIVER, 0.3, _loop_is_driving())


def _loop_is_driving() -> Busy:
    return Busy("`arstate loop` is driving this session, and it alone measures and records.", "`arstate off` ends it.")


def inherited() -> list[int]:
    return [held[CHILDREN]] if CHILDREN in held else []


def driven(folder: str) -> bool:
    """Whether `arstate loop`, in another process, drives this session."""
    return DRIVER not in held and is_held(folder, DRIVER)


def refuse_if_driven(folder: str) -> None:
    if driven(folder):
        raise _loop_is_driving()


def in_flight(folder: str) -> dict[str, Any] | None:
    """The `description`, `started` and `step` of the experiment that is running, if one is."""
    if not is_held(folder, EXPERIMENT):
        return None
    unknown = {"description": "", "started": time.time(), "step": "starting"}
    return {**unknown, **files.read_json(os.path.join(folder, layout.RUNNING))}


def wait(folder: str, seconds: float) -> None:
    """Until no experiment is running, or the time is up."""
    deadline = time.monotonic() + seconds
    while is_held(folder, EXPERIMENT) and time.monotonic() < deadline:
        time.sleep(0.05)
