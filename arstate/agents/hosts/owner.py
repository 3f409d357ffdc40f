"""Which conversation owns a session. The hook imports this on every turn, so it loads little.

The session's folder names its owner, and a note outside it leads from the conversation back to the folder. A
conversation's id is random, so no cloned repository can name it.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from arstate import layout

OWNER = ".autoresearch/conversation"
LOOP = "AUTORESEARCH_LOOP"  # set for the agents that arstate starts
# OpenCode's is set by our plugin. Where nothing tells nested hosts apart, the first wins.
VARIABLES = {"codex": "CODEX_SESSION_ID", "opencode": "AUTORESEARCH_CONVERSATION", "claude": "CLAUDE_CODE_SESSION_ID"}
_ID = r"[\w-]{1,199}"


def take_over(folder: Path) -> None:
    """Make the calling conversation the session's only owner. Outside a host, or on any failure, do nothing."""
    host = calling_host()
    conversation = os.environ[VARIABLES[host]] if host else ""
    if os.environ.get(LOOP) or not re.fullmatch(_ID, conversation):
        return
    with suppress(OSError):
        _write(layout.private(folder, Path(OWNER).name), conversation)
    for place in _note_folders():
        with suppress(OSError):
            place.mkdir(0o700, parents=True, exist_ok=True)
            if _is_mine(place):
                _write(place / conversation, str(folder.resolve()))
                return


def owned_by(conversation: str, cwd: Path) -> Path | None:
    """The folder of the session that this conversation owns."""
    if not re.fullmatch(_ID, conversation):
        return None
    notes = [_read(place / conversation) for place in _note_folders() if _is_mine(place)]
    # In some sandboxes no note can be left, so the host's own folder is tried too.
    for folder in (*map(Path, filter(None, notes)), cwd, *cwd.parents):
        if _read(folder / OWNER) == conversation:
            return folder
    return None


def calling_host() -> str | None:
    """The host whose shell this is. A nested host inherits the outer one's variable, and its own is the newer."""
    found = [host for host, name in VARIABLES.items() if os.environ.get(name)]
    process = Path("/proc/self")
    while len(found) > 1 and (environment := _read(process / "environ")):
        inherited = environment.split("\0")
        found = [host for host in found if f"{VARIABLES[host]}={os.environ[VARIABLES[host]]}" not in inherited] or found
        parent = re.search(r"PPid:\s*(\d+)", _read(process / "status"))
        process = Path("/proc", parent[1] if parent else "0")
    return found[0] if found else None


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "autoresearch")


def _note_folders() -> list[Path]:
    # Codex's sandbox makes HOME read-only. Not TMPDIR: a host's shell and its hooks may disagree on that.
    return [state_folder() / "conversations", Path(f"/tmp/autoresearch-{os.getuid()}")]


def _is_mine(place: Path) -> bool:
    try:
        return place.lstat().st_uid == os.getuid()
    except OSError:
        return False


def _write(path: Path, value: str) -> None:
    path.unlink(missing_ok=True)  # never through a link that came with a clone
    path.write_bytes(os.fsencode(value))


def _read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # a cloned link to a terminal or a pipe would block
            with path.open("rb") as file:
                return os.fsdecode(file.read(1 << 20))
    return ""
