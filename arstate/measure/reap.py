"""End a command and all that it started. A watchdog runs this file by itself when arstate has been killed."""

import contextlib
import os
import signal
import sys
import time

GRACE = 2.0  # in which `srun` cancels its job, and an agent ends its own children


def _family(leader: int, mark: str) -> set[int]:
    """The live processes in the leader's session or with its mark in their environment, and their descendants."""
    parents, found = {}, set()
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError, ValueError):
            with open(f"/proc/{pid}/stat", "rb") as file:
                state, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
            if state != b"Z":
                parents[pid] = int(parent)
                if int(session) == leader:
                    found.add(pid)
                with open(f"/proc/{pid}/environ", "rb") as file:
                    found.update([pid] * (mark.encode() + b"=" in file.read()))
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found


def _signal(leader: int, mark: str, number: int) -> bool:
    """Whether anything was there to receive it. Without /proc, only the process group can be found."""
    reached = False
    for pid in _family(leader, mark) if os.path.exists("/proc/self/stat") else [-leader]:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
            reached = True
    return reached


def end(leader: int, mark: str) -> None:
    if _signal(leader, mark, signal.SIGTERM):
        start = time.monotonic()
        while (waited := time.monotonic() - start) < 3 * GRACE:
            if not _signal(leader, mark, signal.SIGKILL if waited > GRACE else 0):
                break
            time.sleep(0.02)


if __name__ == "__main__":
    end(int(sys.argv[1]), sys.argv[2])
    for fd in sys.argv[3:]:
        os.utime(int(fd))
