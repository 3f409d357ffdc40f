"""What a session's own conversation is told when it stops, resumes or is compacted. It is never held for ever."""

from __future__ import annotations

import json
import os
import shlex
import time

from arstate import files, layout, locks, standing
from arstate.log import progress, reader

IDLE_TURNS = 5
LONGEST_DELAY = 30


def reply(folder: str, payload: str) -> str:
    """The JSON for the host, in the format that Claude Code and Codex share; empty to leave the model alone."""
    event = json.loads(payload)
    if not os.path.exists(os.path.join(folder, layout.LOG)) or locks.driven(folder):
        return ""
    history = reader.load(folder)
    if progress.of(folder, history).state != "active":
        return ""
    here = layout.find(event.get("cwd") or ".") == os.path.realpath(folder)
    where = "" if here else f" The session is in {shlex.quote(folder)}: call arstate there, or with `-C`."
    name = event.get("hook_event_name")
    stretch = [event["session_id"], len(history.runs), sum(past["type"] == "pause" for past in history.events)]
    if name == "Stop" and (reason := _send_on(folder, stretch, history.current.measured)):
        return json.dumps({"decision": "block", "reason": reason + where})
    if name == "SessionStart" and event.get("source") in ("resume", "compact"):
        context = (
            "This conversation runs an autoresearch session. Reread the autoresearch skill "
            f"({layout.packed('skills', 'autoresearch', 'SKILL.md')}), since its text may be gone from your context."
            f"{where}\n\n{standing.brief(folder)}"
        )
        return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})
    return ""


def _send_on(folder: str, stretch: list[object], measured: bool) -> str:
    """Count this stop, and say why the model should go on; nothing, if it has idled too long."""
    path = layout.private(folder, "stops.json")
    seen = files.read_json(path)
    running = locks.in_flight(folder) is not None
    if seen.get("stretch") == stretch:
        seen["waits" if running else "idle"] += 1
    else:  # a record, a resume or a new owner starts the count again
        seen = {"stretch": stretch, "idle": 0, "waits": 0}
    if seen["idle"] >= IDLE_TURNS:
        from arstate import session

        session.pause(folder, f"{IDLE_TURNS} idle turns in a row: the agent kept stopping without an experiment")
        return ""
    files.write_json(path, seen, sync=False)
    if running:
        # Codex has no cap of its own: a model that stops in place of waiting would be called several times a second.
        time.sleep(min(max(0, seen["waits"] - IDLE_TURNS), LONGEST_DELAY))
        return "An autoresearch experiment is still running. Edit nothing; wait for it with `arstate status --wait`."
    step = "edit, then `arstate run 'what you changed'`" if measured else "edit, measure, then `arstate log`"
    return (
        f"The autoresearch session is still active. Try the next idea: {step}. "
        "`arstate status` shows where things stand. If the user asked you to stop, run `arstate off`."
    )
