"""`arstate try` under `loop`. The agent may be in a sandbox, so it asks through files, and the driver does the work."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from arstate import files, layout, locks
from arstate.errors import Refused

POLL = 0.05  # seconds


def ask(worktree: Path, what: str) -> str:
    request = layout.private(worktree, f"try-{os.urandom(4).hex()}.request")
    answer = request.with_suffix(".answer")
    files.write(request, what, sync=False)
    while not answer.exists():
        if not locks.driven(layout.require(worktree)):
            raise Refused("the `arstate loop` that made this worktree has ended.", "Work in the session's folder.")
        time.sleep(POLL)
    said = files.read_text(answer)
    answer.unlink()
    return said


@contextmanager
def answered(worktree: Path, carry_out: Callable[[str], str]) -> Iterator[None]:
    """Answer the requests from a worktree for as long as the block lasts."""
    ended = threading.Event()

    def serve() -> None:
        while not ended.wait(POLL):
            for request in (worktree / layout.PRIVATE).glob("try-*.request"):
                what = files.read_text(request)
                request.unlink()
                try:
                    answer = carry_out(what)
                except (Refused, OSError, KeyboardInterrupt) as error:
                    answer = str(error)
                files.write(request.with_suffix(".answer"), answer, sync=False)

    server = threading.Thread(target=serve)
    server.start()
    try:
        yield
    finally:
        ended.set()
        server.join()
