"""What a session's own conversation is told when it stops, resumes or is compacted. It is never held for ever."""

import shlex
import time
from pathlib import Path
from typing import Any

from arstate import files, layout, locks
from arstate.log import progress, reader
from arstate.session import recording
from arstate.session.brief import brief

IDLE_TURNS = 5
LONGEST_DELAY = 30


def reply(folder: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    """In the format that Claude Code and Codex share; None to leave the model alone."""
    if not (folder / layout.LOG).exists() or locks.driven(folder):
        return None
    history = reader.load(folder)
    if progress.of(folder, history).state != "active":
        return None
    where = ""
    if layout.find(Path(event.get("cwd") or ".")) != folder.resolve():
        where = f" The session is in {shlex.quote(str(folder))}: call arstate there, or with `-C`."

    name = event.get("hook_event_name")
    if name == "Stop":
        # A new owner, a run or a pause starts the count of idle turns again.
        pauses = sum(past["type"] == "pause" for past in history.events)
        stretch = [event["session_id"], len(history.runs), pauses]
        if reason := _count_stop(folder, stretch, history.current.measured):
            return {"decision": "block", "reason": reason + where}
    if name == "SessionStart" and event.get("source") in ("resume", "compact"):
        context = (
            "This conversation runs an autoresearch session. Reread the autoresearch skill "
            f"({layout.skill('SKILL.md')}), since its text may be gone from your context."
            f"{where}\n\n{brief(folder)}"
        )
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    return None


def _count_stop(folder: Path, stretch: list[object], measured: bool) -> str:
    """Returns why the model should go on; nothing, if it has idled too long."""
    path = layout.private(folder, "stops.json")
    stops = files.read_json(path)
    running = locks.in_flight(folder) is not None
    if stops.get("stretch") == stretch:
        stops["waits" if running else "idle"] += 1
    else:
        stops = {"stretch": stretch, "idle": 0, "waits": 0}
    if stops["idle"] >= IDLE_TURNS:
        recording.pause(folder, f"{IDLE_TURNS} idle turns in a row: the agent kept stopping without an experiment")
        return ""
    files.write_json(path, stops, sync=False)
    if running:
        # Codex has no cap of its own: a model that stops in place of waiting would be called several times a second.
        time.sleep(min(max(0, stops["waits"] - IDLE_TURNS), LONGEST_DELAY))
        return "An autoresearch experiment is still running. Edit nothing; wait for it with `arstate status --wait`."
    step = "edit, then `arstate run 'what you changed'`" if measured else "edit, measure, then `arstate log`"
    return (
        f"The autoresearch session is still active. Try the next idea: {step}. "
        "`arstate status` shows where things stand. If the user asked you to stop, run `arstate off`."
    )
