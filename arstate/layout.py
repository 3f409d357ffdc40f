"""Where a session's files are."""

import os
from pathlib import Path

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
RUNNING = ".autoresearch/running.json"  # outlives an experiment only if that was interrupted
REPORT = ".autoresearch/report.md"
PROFILE = ".autoresearch/profile.txt"
EXPORTS = ".autoresearch/exports.json"  # the files that `dashboard` wrote, which are nobody's edit
SESSION_LINK = ".autoresearch/session-folder"  # in the worktree of an agent of `loop`: where the session is

SCRIPTS = (BENCHMARK, CHECKS)
SESSION_FILES = (LOG, OBJECTIVE, IDEAS, *SCRIPTS, HOOKS, WORKLOG, DASHBOARD, OFF, PRIVATE)

# What other tools leave, and the first step from there. An import must come before `init`.
OTHER_TOOLS = {
    ".auto/log.jsonl": "pi-autoresearch's session is in .auto/. Run `arstate import .auto/log.jsonl`",
    ".auto/prompt.md": ".auto/prompt.md has the goal of pi-autoresearch. Give it to `arstate init`",
    "gra_config.json": "gra_config.json has the settings of GRA. Give them to `arstate init`",
    "program.md": "program.md has the goal of another tool. Give it to `arstate init`",
}


def is_session_file(path: str) -> bool:
    return path in SESSION_FILES or path.startswith((PRIVATE + "/", HOOKS + "/"))


def nearest(name: str, start: Path = Path()) -> Path | None:
    """The nearest folder at or above `start` that has a file of this name, without leaving a repository."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if os.path.lexists(folder / name):
            return folder
        if (folder / ".git").exists():
            break
    return None


def find(start: Path = Path()) -> Path | None:
    """The session's folder."""
    if worktree := nearest(SESSION_LINK, start):
        return Path(os.fsdecode((worktree / SESSION_LINK).read_bytes()))
    return nearest(LOG, start)


def require(start: Path = Path()) -> Path:
    folder = find(start)
    if folder is None:
        raise Refused(
            f"no session here: there is no {LOG} in this folder or above it.",
            "Start one with `arstate init`; if its log was deleted, `arstate check --repair` rebuilds it.",
        )
    return folder


def private(folder: Path, *parts: str) -> Path:
    """A path under `.autoresearch/`. That folder and the path's parent exist afterwards, and git ignores them."""
    path = folder.joinpath(PRIVATE, *parts)
    ignore = folder / PRIVATE / ".gitignore"
    if not ignore.exists():
        ignore.parent.mkdir(parents=True, exist_ok=True)
        ignore.write_text("*\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def saved_output(folder: Path, attempt: object) -> Path:
    """The file that holds the end of a run's output."""
    return folder / PRIVATE / "output" / Path(f"{attempt}.txt").name


def skill(*parts: str) -> Path:
    """One of the skill's own files."""
    return packed("skills", "autoresearch", *parts)


def packed(*parts: str) -> Path:
    """A skill, command or plugin file: inside the wheel, or beside the package in a checkout."""
    package = Path(__file__).absolute().parent
    root = package / "packed"
    if not root.is_dir():
        root = package.parent
    return root.joinpath(*parts)
