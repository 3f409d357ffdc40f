"""Pause and resume a session."""

from __future__ import annotations

import os
import time
from typing import Any

from arstate import files, layout, locks, session, text
from arstate.errors import Busy, Refused, Stopped
from arstate.experiment import baseline, edits, journal
from arstate.experiment.lab import at_limit
from arstate.log import progress, reader, writer
from arstate.log.model import History
from arstate.views import verdict

WAIT = 60  # inside the hosts' shell timeout


def off(folder: str) -> str:
    history = reader.load(folder)
    if (now := progress.of(folder, history)).state == "paused":
        raise Stopped(f"the session is already paused ({now.why}).", "`arstate on` resumes it.")
    if locks.driven(folder):
        files.write(os.path.join(folder, layout.OFF), b"")
        return "paused. `arstate loop` lets a running experiment finish, and then ends."
    session.pause(folder, "by `arstate off`")
    if not history.current.measured:
        return "paused. `arstate on` resumes."
    locks.wait(folder, WAIT)
    try:
        with journal.opened(folder) as lab:
            found = edits.pending(lab)
            saved = edits.drop(lab, found, found.candidate - found.status.nested)
    except Busy:
        return "paused. The running experiment will finish and be recorded."
    except Refused as refusal:
        return f"paused. The tree is left as it is: {refusal.problem}"
    kept = f" Pending edits are saved and dropped; `arstate retry {saved}` brings them back." * bool(saved)
    others = found.protected | found.outside
    return (
        f"paused.{kept}" + f" Left as found: {text.listed(sorted(others))}." * bool(others) + " `arstate on` resumes."
    )


def on(folder: str, chosen: dict[str, Any]) -> list[str]:
    """Resume with the chosen limits. Returns lines that say what was taken in."""
    with session.writing(folder) as history:
        limits = _extended(folder, history, chosen)
    took_in: list[str] = []
    run = None
    if history.current.measured:
        with journal.opened(folder) as lab:
            took_in, run = baseline.resume(lab)
    with session.writing(folder) as history:
        event = {"type": "resume", "limits": limits, "took_in": took_in}
        writer.append_event(folder, history, event)
        files.remove(os.path.join(folder, layout.OFF))
        files.remove(os.path.join(folder, layout.DRIVING))  # what a killed driver left has been taken in
    said = [f"took in {text.listed(took_in, 300)}"] * bool(took_in)
    return [*said, verdict.line(history.current, run)] if run else said


def _extended(folder: str, history: History, chosen: dict[str, Any]) -> dict[str, Any]:
    """Time spent paused is given back, and a new budget counts from now."""
    limits = dict(chosen)
    paused, deadline = os.path.join(folder, layout.OFF), progress.limits(history).get("deadline")
    if "budget" in limits:
        limits["deadline"] = time.time() + limits.pop("budget")
    elif deadline and os.path.exists(paused):
        limits["deadline"] = time.time() + deadline - os.stat(paused).st_mtime
    if (then := progress.Progress(progress.tally(history, limits))).state == "finished":
        raise at_limit(then)
    return limits
