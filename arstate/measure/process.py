"""Run one command in the foreground, with its output in files, such that nothing of it outlives its time or us."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

from arstate import locks, text
from arstate.measure import reap

MAX_OUTPUT = 4 << 30
# It reads the command's PID and then our word that all is over; if the pipe closes instead, we were killed.
_WATCHDOG = 'read pid && ! read over && exec "$0" -I -S "$1" "$pid" "$2" $3'

abort = threading.Event()  # ends the commands of every thread


class Finished(NamedTuple):
    code: int
    cut: str | None  # why it was ended: "timeout", "cancel" or "output"
    wall: float
    cpu: float
    stdout: str
    stderr: str

    @property
    def failure(self) -> str | None:
        if self.cut == "timeout":
            return f"timed out after {text.duration(self.wall)}"
        if self.cut == "output":
            return f"printed more than {MAX_OUTPUT >> 30} GB"
        return None if self.code == 0 else f"exited with {self.code}" if self.code > 0 else f"got signal {-self.code}"

    def tail(self, size: int = 16_000) -> str:
        return "\n".join(filter(None, (tail(path, size // 2).rstrip() for path in (self.stdout, self.stderr))))


def tail(path: str, size: int) -> str:
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size).decode(errors="replace")


def interrupt_on_signals() -> None:
    """Let a host's SIGTERM or a closed terminal unwind as Ctrl-C does. `nohup` keeps its effect."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if threading.current_thread() is threading.main_thread() and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def execute(
    command: str,
    cwd: str,
    output: str,
    timeout: float | None,
    env: Mapping[str, str] | None = None,
    stdin: str = os.devnull,
    cancel: threading.Event | None = None,
) -> Finished:
    """Run `command` in the shell, writing `output`.out and .err.

    A command that succeeds may leave a daemon of its own, as Gradle does; one that takes a `cancel`, an agent, may not.
    """
    mark, fds = f"ARSTATE_CHILD_{os.urandom(6).hex()}", locks.inherited()
    argv = [shutil.which("bash") or "sh", "-c", f"echo $$ >&0; exec <{shlex.quote(stdin)}; {command}"]
    environment = {**os.environ, "PWD": cwd, **(env or {}), mark: "1"}
    watch = ["sh", "-c", _WATCHDOG, sys.executable, reap.__file__, mark, " ".join(map(str, fds))]
    quiet = subprocess.DEVNULL
    with (
        open(output + ".out", "wb") as out,
        open(output + ".err", "wb") as err,
        subprocess.Popen(
            watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True, pass_fds=fds
        ) as watchdog,
    ):
        start = time.perf_counter()
        child = subprocess.Popen(
            argv, cwd=cwd, env=environment, stdin=watchdog.stdin, stdout=out, stderr=err, start_new_session=True
        )
        over, cut = threading.Event(), []

        def supervise() -> None:
            while not over.wait(0.1):
                for fd in fds:
                    os.utime(fd)  # in case the watchdog is killed with us
                late = timeout is not None and time.perf_counter() - start > timeout
                stopped = abort.is_set() or (cancel and cancel.is_set())
                if late or stopped or sum(os.fstat(f.fileno()).st_size for f in (out, err)) > MAX_OUTPUT:
                    cut.append("timeout" if late else "cancel" if stopped else "output")
                    return reap.end(child.pid, mark)

        supervisor = threading.Thread(target=supervise, daemon=True)
        supervisor.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
        finally:
            over.set()
            supervisor.join()
            if child.returncode != 0 or cancel or _group_lives(child.pid):
                reap.end(child.pid, mark)
            child.wait()
            for fd in fds:
                os.utime(fd)  # recovery takes what is older than this for the command's output
            watchdog.communicate(b"over\nover\n")
    if abort.is_set():
        raise KeyboardInterrupt
    return Finished(
        child.returncode, cut[0] if cut else None, wall, usage.ru_utime + usage.ru_stime, out.name, err.name
    )


def _group_lives(leader: int) -> bool:
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True
