"""The door of `arstate hook`: a conversation that owns no session gets no output, exit 0, and next to no delay."""

import os
import sys
from _json import scanstring  # importing `json` itself would nearly double the time of an idle call

from arstate.hosts import claim


def answer() -> int:
    """Always 0: hosts read 2 as "block", and Codex would then call the model again without end."""
    try:
        payload = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
        if os.environ.get(claim.LOOP):
            return 0
        if folder := claim.owned_by(_field(payload, "session_id"), _field(payload, "cwd")):
            from arstate.hosts import steering

            if reply := steering.reply(folder, payload):
                print(reply, flush=True)
    except Exception as error:  # letting the model go is the safe side of any fault
        print(f"arstate hook: did nothing ({error!r}).", file=sys.stderr)
    return 0


def _field(payload: str, key: str) -> str:
    """The first string under this key. Inside a JSON string quotes are escaped, so no message can imitate one."""
    rest = payload.partition(f'"{key}"')[2].lstrip(": \t\r\n")
    try:
        return scanstring(rest, 1)[0] if rest.startswith('"') else ""
    except (ValueError, SystemError):  # which of the two depends on whether `json` is loaded
        return ""
