"""Run commands with their output in files, such that nothing of them outlives its time, or arstate."""

import functools
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from arstate import locks, text
from arstate.measure import watchdog

MAX_OUTPUT = 4 << 30
TICK = 0.1  # seconds between two looks at a running command
LONGEST_TICK = 1.0  # a longer gap means that the machine was asleep, which does not count towards a timeout
WATCHDOG = [sys.executable, "-I", "-S", f"-Xutf8={sys.flags.utf8_mode}", watchdog.__file__]

abort = threading.Event()  # ends the commands of every thread


@dataclass(frozen=True)
class Finished:
    code: int
    cut: str | None  # why it was ended: "timeout", "cancel" or "output"
    wall: float
    cpu: float
    stdout: Path
    stderr: Path

    @property
    def failure(self) -> str | None:
        if self.cut == "timeout":
            return f"timed out after {text.duration(self.wall)}"
        if self.cut == "output":
            return f"printed more than {MAX_OUTPUT >> 30} GB"
        if self.code < 0:
            return f"got signal {-self.code}"
        return f"exited with {self.code}" if self.code else None

    def tail(self, size: int = 16_000) -> str:
        return "\n".join(filter(None, (tail(path, size // 2).rstrip() for path in (self.stdout, self.stderr))))


def tail(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size).decode(errors="replace")


def interrupt_on_signals() -> None:
    """Let a host's SIGTERM or a closed terminal unwind as Ctrl-C does. `nohup` keeps its effect."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if threading.current_thread() is threading.main_thread() and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


@functools.cache
def stay_awake() -> None:
    """Keep a Mac from idle sleep for as long as this process lives."""
    if shutil.which("caffeinate"):
        # In the background of a shell, so that nobody has to wait for it.
        subprocess.run(f"caffeinate -i -w {os.getpid()} </dev/null >/dev/null 2>&1 &", shell=True)


class Children:
    """Commands that run one after another, under one watchdog.

    A command's background jobs end with it. A daemon may stay for the next command: it ends with `end`, with the
    `with` block, with a command that is cut short, or with arstate.
    """

    def __init__(self) -> None:
        self._mark = f"ARSTATE_CHILD_{os.urandom(6).hex()}"
        self._watchdog: subprocess.Popen[str] | None = None
        self._any_left = False

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def end(self) -> None:
        if self._any_left:
            self._stop()

    def run(
        self,
        command: str,
        cwd: Path,
        output: Path,
        timeout: float | None,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        cancel: threading.Event | None = None,
    ) -> Finished:
        """Run `command` in the shell, printing into `output`.out and .err."""
        stdout = Path(f"{output}.out")
        stderr = Path(f"{output}.err")
        for path in (stdout, stderr):
            path.unlink(missing_ok=True)  # a daemon may still be writing to the old file
            path.touch()
        job = {
            "argv": [shutil.which("bash") or "sh", "-c", command],
            "env": {**os.environ, "PWD": cwd, **(env or {}), self._mark: "1"},
            "cwd": cwd,
            "stdin": stdin or Path(os.devnull),
            "stdout": stdout,
            "stderr": stderr,
        }

        def reason_to_cut(awake: float) -> str | None:
            if abort.is_set() or (cancel and cancel.is_set()):
                return "cancel"
            if timeout is not None and awake > timeout:
                return "timeout"
            return "output" if _size(stdout) + _size(stderr) > MAX_OUTPUT else None

        try:
            pipe = self._started().stdin
            assert pipe
            start = time.perf_counter()
            with suppress(BrokenPipeError):  # `_receive` reports it
                print(json.dumps(job, default=lambda path: str(path.absolute())), file=pipe, flush=True)
            cut = self._wait(reason_to_cut)
            wall = time.perf_counter() - start
            if abort.is_set():
                raise KeyboardInterrupt
            if cut:
                self._stop()
                return Finished(-signal.SIGTERM, cut, wall, 0, stdout, stderr)
            code = self._receive()["code"]
            after = self._receive()
            self._any_left = after["left"]
            return Finished(code, None, wall, after["cpu"], stdout, stderr)
        except BaseException:
            self._stop()
            raise
        finally:
            _touch_locks()

    def _started(self) -> subprocess.Popen[str]:
        if not self._watchdog:
            inherited = locks.inherited()
            self._watchdog = subprocess.Popen(
                [*WATCHDOG, self._mark, *map(str, inherited)],
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                pass_fds=inherited,
            )
            self._receive()
        return self._watchdog

    def _wait(self, reason_to_cut: Callable[[float], str | None]) -> str | None:
        awake = 0.0
        last = time.monotonic()
        while not select.select([self._answers()], [], [], TICK)[0]:
            _touch_locks()
            now = time.monotonic()
            awake += min(now - last, LONGEST_TICK)
            last = now
            if cut := reason_to_cut(awake):
                return cut
        return None

    def _answers(self) -> IO[str]:
        assert self._watchdog and self._watchdog.stdout
        return self._watchdog.stdout

    def _receive(self) -> Any:
        line = self._answers().readline()
        if not line:  # someone killed the watchdog, and so the command has no result
            raise KeyboardInterrupt
        answer = json.loads(line)
        if "error" in answer:
            raise OSError(f"cannot start a command: {answer['error']}")
        return answer

    def _stop(self) -> None:
        if process := self._watchdog:
            self._watchdog = None
            self._any_left = False
            process.communicate()
            if process.returncode:
                watchdog.Family(self._mark).end()


def _size(path: Path) -> int:
    """Nothing, if the command has deleted the file, as `git clean` may."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _touch_locks() -> None:
    """After a kill, recovery takes the files that are older than this for a command's output."""
    for lock in locks.inherited():
        os.utime(lock)


def execute(
    command: str,
    cwd: Path,
    output: Path,
    timeout: float | None,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """Run one command, and end all that it started."""
    with Children() as children:
        return children.run(command, cwd, output, timeout, env, stdin, cancel)
