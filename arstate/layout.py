"""Where a session's files are. Every command imports this, so it loads nothing but `os`."""

import os

from arstate.errors import Refused

LOG = "autoresearch.jsonl"
OBJECTIVE = "autoresearch.md"
IDEAS = "autoresearch.ideas.md"
BENCHMARK = "autoresearch.sh"
CHECKS = "autoresearch.checks.sh"
HOOKS = "autoresearch.hooks"
WORKLOG = "experiments/worklog.md"
DASHBOARD = "autoresearch-dashboard.md"
OFF = ".autoresearch-off"
PRIVATE = ".autoresearch"
EVENTS = ".autoresearch/events.jsonl"
RUNNING = ".autoresearch/running.json"
DRIVING = ".autoresearch/driving"  # outlives `arstate loop` only if that was killed

SCRIPTS = (BENCHMARK, CHECKS)
SESSION_FILES = (LOG, OBJECTIVE, IDEAS, *SCRIPTS, HOOKS, WORKLOG, DASHBOARD, OFF, PRIVATE)


def is_session_file(path: str) -> bool:
    return path in SESSION_FILES or path.startswith((PRIVATE + "/", HOOKS + "/"))


def find(start: str = ".") -> str | None:
    """The nearest folder at or above `start` that has a log, without leaving a repository."""
    folder = os.path.realpath(start)
    while not os.path.lexists(os.path.join(folder, LOG)):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            return None
        folder = parent
    return folder


def require(start: str = ".") -> str:
    folder = find(start)
    if folder is None:
        raise Refused(
            f"no session here: there is no {LOG} in this folder or above it.",
            "Start one with `arstate init`; if its log was deleted, `arstate check --repair` rebuilds it.",
        )
    return folder


def private(folder: str, *parts: str) -> str:
    """A path under `.autoresearch/`, whose parent exists and which git passes by."""
    path = os.path.join(folder, PRIVATE, *parts)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    ignore = os.path.join(folder, PRIVATE, ".gitignore")
    if not os.path.exists(ignore):
        with open(ignore, "w") as file:
            file.write("*\n")
    return path


def packed(*parts: str) -> str:
    """A skill, command or plugin file: inside the wheel, or beside the package in a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    root = os.path.join(package, "packed")
    return os.path.join(root if os.path.isdir(root) else os.path.dirname(package), *parts)
