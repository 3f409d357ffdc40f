"""Which conversation a session belongs to. The hook imports this on every turn, so it loads nothing but `os`.

The session folder names its owner, and a note outside it leads from the conversation back to the folder. A
conversation's id is random, so no cloned repository can name it.
"""

import os

OWNER = os.path.join(".autoresearch", "conversation")
LOOP = "AUTORESEARCH_LOOP"
# OpenCode's is set by our plugin. Where nothing tells nested hosts apart, the first wins.
VARIABLES = {"codex": "CODEX_SESSION_ID", "opencode": "AUTORESEARCH_CONVERSATION", "claude": "CLAUDE_CODE_SESSION_ID"}


def claim(folder: str) -> None:
    """Make the calling conversation the session's only owner. Outside a host, or on any failure, do nothing.

    `run` takes a session over too: that is how another host carries on a session that was never paused.
    """
    from contextlib import suppress

    from arstate import files, layout

    host = calling_host()
    conversation = os.environ[VARIABLES[host]] if host else ""
    if os.environ.get(LOOP) or not _is_id(conversation):
        return
    with suppress(OSError):
        layout.private(folder, "")
        files.write(os.path.join(folder, OWNER), conversation.encode(), sync=False)
    for place in _places():
        with suppress(OSError):
            os.makedirs(place, mode=0o700, exist_ok=True)
            if _is_mine(place):
                files.write(os.path.join(place, conversation), os.fsencode(os.path.realpath(folder)), sync=False)
                return


def owned_by(conversation: str, cwd: str) -> str | None:
    """The folder of the session that this conversation owns."""
    if not _is_id(conversation):
        return None
    folders = [_read(os.path.join(place, conversation)) for place in _places() if _is_mine(place)]
    while cwd and cwd not in folders[-1:]:  # for a sandbox in which no note could be left
        folders.append(cwd)
        cwd = os.path.dirname(cwd)
    return next((f for f in folders if f and _read(os.path.join(f, OWNER)) == conversation), None)


def calling_host() -> str | None:
    """The host whose shell this is. A nested host inherits the outer one's variable, and its own is the newer."""
    found = [host for host, name in VARIABLES.items() if os.environ.get(name)]
    pid = str(os.getpid())
    while len(found) > 1 and (inherited := _read(f"/proc/{pid}/environ").split("\0")) != [""]:
        found = [h for h in found if f"{VARIABLES[h]}={os.environ[VARIABLES[h]]}" not in inherited] or found
        pid = "".join(_read(f"/proc/{pid}/stat").rpartition(")")[2].split()[1:2]) or "0"
    return found[0] if found else None


def state_folder() -> str:
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "autoresearch")


def _places() -> list[str]:
    # Codex's sandbox makes HOME read-only. Not TMPDIR: a host's shell and its hooks may disagree on that.
    return [os.path.join(state_folder(), "conversations"), f"/tmp/autoresearch-{os.getuid()}"]


def _is_mine(place: str) -> bool:
    try:
        return os.lstat(place).st_uid == os.getuid()
    except OSError:
        return False


def _is_id(conversation: str) -> bool:
    return len(conversation) < 200 and conversation.replace("-", "").replace("_", "").isalnum()


def _read(path: str) -> str:
    if not os.path.isfile(path):  # a cloned link to a terminal or a pipe would block
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(1 << 20))
    except OSError:
        return ""
