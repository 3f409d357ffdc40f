"""A copy to work in, and bringing its best back. The original is written to only by `apply`, after a backup."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import time
from typing import NamedTuple

from arstate import files, git, layout, mirror, text
from arstate.errors import Refused
from arstate.experiment import kinds, sides, snapshot
from arstate.experiment.lab import Lab
from arstate.git import Repo

MAX_FILES, MAX_BYTES = 200_000, 10 << 30  # of a plain folder
_HOST_SKILLS = re.compile(r".*/(\.claude|\.agents|\.codex|\.?opencode)/skills?")


class Made(NamedTuple):
    path: str
    uncommitted: list[str]  # of a repository: what its worktree lacks
    ignored: list[str]


def create(typed: str) -> Made:
    origin = os.path.realpath(typed)
    if not os.path.isdir(origin):
        raise Refused(f"{text.plain(typed)} is not a folder.", "Name the project's or the skill's folder.")
    parent, name = os.path.split(origin)
    # Beside an installed skill, a host would load the copy as a second skill of the same name.
    path = os.path.join(os.path.dirname(parent) if _HOST_SKILLS.fullmatch(parent) else parent, name + "-autoresearch")
    if os.path.lexists(path):
        raise Refused(f"{text.plain(path)} exists already.", "Go on there, or move it away first.")
    repo = git.find(origin)
    if repo and not repo.prefix and (status := repo.status()).head:
        repo.add_worktree(path, status.head)
        made = Made(path, sorted(status.changed | status.new), sorted(status.ignored))
    else:
        _copy(origin, path)
        made = Made(path, [], [])
    if (outer := git.find(os.path.dirname(path))) is not None:
        with contextlib.suppress(OSError):
            outer.exclude([os.path.basename(path)])
    copy = Repo(path)
    files.write_json(_record(copy), {"origin": origin, "base": copy.resolve("HEAD")})
    return made


def _record(repo: Repo) -> str:
    return os.path.join(os.path.dirname(mirror.store(repo)), "workspace.json")


def _copy(origin: str, path: str) -> None:
    count = size = 0
    for root, _, names in os.walk(origin):
        count, size = count + len(names), size + sum(os.lstat(os.path.join(root, name)).st_size for name in names)
        if count > MAX_FILES or size > MAX_BYTES:
            problem = f"{text.plain(origin)} has more than {MAX_FILES} files or {MAX_BYTES >> 30} GB."
            raise Refused(problem, "Name a smaller folder, or make it a git repository that ignores its data.")
    try:
        shutil.copytree(origin, path, symlinks=True, ignore=shutil.ignore_patterns(".git", "__pycache__"))
        git.create(path, "The original", [*kinds.DEPENDENCIES, "__pycache__", *("/" + n for n in layout.SESSION_FILES)])
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise


def pending(lab: Lab) -> tuple[str, list[str]]:
    """The original's folder, and the files of it that the best would change. Refuses if they changed meanwhile."""
    known = files.read_json(_record(lab.repo))
    if not known:
        raise Refused("this is no workspace, so there is no original to apply to.", "Merge the session's branch.")
    origin, best = os.path.normpath(os.path.join(known["origin"], lab.repo.prefix)), lab.best.record["commit"]
    if not os.path.isdir(origin):
        raise Refused(f"the original, {text.plain(origin)}, is gone.", "Put it back first.")
    paths = [path for path in lab.repo.changes(known["base"], best) if not layout.is_session_file(path)]
    original = _original(lab, origin, paths)
    original.clear()
    for side, commit in (("base", known["base"]), ("best", best)):
        snapshot.add_side(lab, side, lab.repo.entries(commit, paths))
    due = [path for path in paths if not original.holds("best", path)]
    if moved := [path for path in due if not original.holds("base", path) or _blocked(origin, path, due)]:
        mend = f"Merge by hand: the workspace, {text.plain(lab.folder)}, has the best."
        raise Refused(f"the original has changed in the meantime: {text.listed(moved)}.", mend)
    return origin, due


def _original(lab: Lab, origin: str, paths: list[str]) -> sides.Sides:
    return sides.Sides(origin, lab.store("sides"), paths, drafts=origin)


def _blocked(origin: str, path: str, due: list[str]) -> bool:
    """Whether something of the user's stands where this file, or a folder above it, must go."""
    full = os.path.join(origin, path)
    if os.path.isdir(full) and not os.path.islink(full):
        inside = (os.path.join(root, name) for root, _, names in os.walk(full) for name in names)
        return any(os.path.relpath(found, origin) not in due for found in inside)
    above = (path[: slash.start()] for slash in re.finditer("/", path))
    return any(sides.present(origin, parent) and parent not in due for parent in above)


def apply(lab: Lab) -> str:
    origin, due = pending(lab)
    backup = layout.private(lab.folder, "applied", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    for path in due:
        if sides.present(origin, path):
            sides.copy(os.path.join(origin, path), os.path.join(backup, path))
    _original(lab, origin, due).put("best", due)
    files.write_json(_record(lab.repo), files.read_json(_record(lab.repo)) | {"base": lab.best.record["commit"]})
    if not due:
        return f"{text.plain(origin)} has the best already."
    return (
        f"applied to {text.plain(origin)}: {text.listed(due)}. Nothing is committed there. Backup: {text.plain(backup)}"
    )
