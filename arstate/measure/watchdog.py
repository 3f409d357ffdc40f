"""The process that starts arstate's commands, counts their CPU time, and ends all that they leave running.

It reads one command a line from stdin. When stdin closes, because arstate is done or was killed, it ends everything.
It runs as a script, apart from the project's environment, so it imports only the standard library.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

GRACE = 2.0  # seconds from SIGTERM to SIGKILL, in which `srun` cancels its job and an agent ends its own children
PROC = Path("/proc")
PR_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    pid: int
    parent: int
    session: int
    marked: bool  # its environment has the variable that each of our commands is given
    exited: bool = False  # and not yet waited for, so its CPU time is counted nowhere else
    cpu: float = 0  # its own seconds, and those of the children that it has waited for


def _from_proc(mark: str) -> Iterator[Process]:
    for folder in PROC.glob("[0-9]*"):
        environment = b""
        with suppress(OSError):
            environment = (folder / "environ").read_bytes()
        with suppress(OSError, IndexError):
            stat = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            cpu = sum(map(int, stat[11:15])) / os.sysconf("SC_CLK_TCK")
            marked = mark.encode() in environment
            yield Process(int(folder.name), int(stat[1]), int(stat[3]), marked, stat[0] == b"Z", cpu)


def _from_ps(mark: str) -> Iterator[Process]:
    """As on macOS. `e` puts the environment after the command."""
    argv = ["ps", "axeww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "command="]
    for line in subprocess.run(argv, capture_output=True, check=True).stdout.splitlines():
        with suppress(OSError, ValueError):
            pid, parent, state, command = line.split(maxsplit=3)
            if not state.startswith(b"Z"):
                yield Process(int(pid), int(parent), os.getsid(int(pid)), f"{mark}=".encode() in command)


def _adopt_orphans() -> bool:
    """Linux can make this process the parent of every orphan below it, so that none escapes or goes uncounted."""
    try:
        import ctypes  # some builds of Python lack it

        return PROC.joinpath("self").exists() and not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    except (ImportError, OSError, AttributeError):
        return False


class Family:
    """The processes that descend from our commands."""

    def __init__(self, mark: str, adopts: bool = False) -> None:
        self.mark = mark
        self.adopts = adopts
        self.leader: subprocess.Popen[bytes] | None = None  # the current command; its id is that of its session
        self.ended_cpu = 0.0
        self.reported_cpu = 0.0
        self.ending: set[int] = set()  # remembered, since a process whose parent has ended shows no descent

    def collect(self) -> bool:
        """Take in the children that have exited. Returns whether any process may be left."""
        if not self.adopts and not self.leader:
            return True
        try:
            while (waited := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = waited
                self.ended_cpu += usage.ru_utime + usage.ru_stime
                if self.leader and pid == self.leader.pid:
                    self.leader.returncode = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            return not self.adopts
        return True

    def members(self) -> list[Process]:
        if not self.collect():
            return []
        session = self.leader.pid if self.leader else None
        try:
            everyone = list((_from_proc if PROC.joinpath("self").exists() else _from_ps)(self.mark))
        except (OSError, subprocess.CalledProcessError):  # a sandbox forbids `ps`: only the process group is known
            return [Process(-session, 0, session, True)] if session else []
        found = {process.pid for process in everyone if process.marked or process.session == session}
        found |= self.ending
        if self.adopts:
            found |= {process.pid for process in everyone if process.parent == os.getpid()}
        while more := {process.pid for process in everyone if process.parent in found} - found:
            found |= more
        return [process for process in everyone if process.pid in found]

    def end(self, session: int | None = None) -> None:
        """End the processes of one session, or else all."""
        start = time.monotonic()
        while (waited := time.monotonic() - start) < 3 * GRACE:
            reached = set()
            for process in self.members():
                number = 0 if process.pid in self.ending else signal.SIGTERM
                if session in (None, process.session) and not process.exited:
                    with suppress(OSError):
                        os.kill(process.pid, signal.SIGKILL if waited > GRACE else number)
                        reached.add(process.pid)
            self.ending = reached
            if not reached:
                return
            time.sleep(0.01)

    def run(self, job: dict[str, Any], wakeup: int) -> None:
        """Answers twice: with the exit code, at once, since arstate is timing it; then with the CPU time."""
        try:
            with open(job["stdin"]) as stdin, open(job["stdout"], "a") as out, open(job["stderr"], "a") as err:
                self.leader = subprocess.Popen(
                    job["argv"],
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    cwd=job["cwd"],
                    env=job["env"],
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            return _answer({"error": str(error)})
        while self.leader.returncode is None:
            if sys.stdin in select.select([sys.stdin, wakeup], [], [])[0]:
                return
            os.read(wakeup, 4096)
            self.collect()
        _answer({"code": self.leader.returncode})
        self.end(self.leader.pid)  # background jobs; a daemon has a session of its own
        self.leader = None
        left = self.members()
        cpu = self.ended_cpu + sum(process.cpu for process in left)
        _answer({"cpu": max(0, cpu - self.reported_cpu), "left": bool(left)})
        self.reported_cpu = cpu


def _answer(value: object) -> None:
    os.write(1, json.dumps(value).encode() + b"\n")


def main() -> None:
    mark, *locks = sys.argv[1:]
    family = Family(mark, _adopt_orphans())
    wakeup, signals = os.pipe()
    os.set_blocking(signals, False)
    signal.set_wakeup_fd(signals, warn_on_full_buffer=False)
    # A host may send SIGTERM to every process below it. This one must last until the others have ended.
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _answer({})  # ready
    try:
        for line in sys.stdin:
            family.run(json.loads(line), wakeup)
    finally:
        family.end()
        for lock in locks:
            os.utime(int(lock))


if __name__ == "__main__":
    main()
