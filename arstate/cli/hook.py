"""`arstate hook`. A conversation that owns no session gets no output, exit 0, and next to no delay."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from arstate.agents.hosts import owner


def hook_command(args: object) -> int:
    """Always 0: hosts read 2 as "block", and Codex would then call the model again without end."""
    try:
        event = _event()
        folder = owner.owned_by(str(event.get("session_id") or ""), Path(str(event.get("cwd") or ".")).absolute())
        if not folder or os.environ.get(owner.LOOP):
            return 0
        # The rest of the command is loaded only for the one conversation that needs it.
        if reply := import_module("arstate.agents.hosts.hook").reply(folder, event):
            print(json.dumps(reply), flush=True)
    except Exception as error:  # letting the model go is the safe side of any fault
        print(f"arstate hook: did nothing ({error!r}).", file=sys.stderr)
    return 0


def _event() -> dict[str, object]:
    try:
        event = None if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}
