"""A copy to work in, and bringing its best back. The original is written to only by `apply`, after a backup."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from arstate import files, layout, text
from arstate.errors import Refused
from arstate.session.session import Session, commit_of
from arstate.tree import disk, git, names
from arstate.tree.git import Repo
from arstate.tree.sides import Sides

# Of a plain folder:
MAX_FILES = 200_000
MAX_BYTES = 10 << 30
_HOST_FOLDER = re.compile(r"\.claude|\.agents|\.codex|\.?opencode")


def create(typed: str) -> list[str]:
    """Returns lines that say where the workspace is, and what it lacks."""
    origin = Path(typed).resolve()
    if not origin.is_dir():
        raise Refused(f"{text.plain(typed)} is not a folder.", "Name the project's or the skill's folder.")
    path = _parent_for(origin) / f"{origin.name}-autoresearch"
    if os.path.lexists(path):
        raise Refused(f"{text.plain(path)} exists already.", "Go on there, or move it away first.")
    said = [f"workspace: {text.plain(path)}"]
    repo = git.find(origin)
    if repo and not repo.prefix and repo.resolve("HEAD"):
        said += _add_worktree(repo, path)
    else:
        _copy(origin, path, repo)
    if outer := git.find(path.parent):
        with suppress(OSError):
            outer.exclude([path.name])
    copy = Repo(path)
    files.write_json(_note(copy), {"origin": str(origin), "base": copy.resolve("HEAD")})
    return said


def _parent_for(origin: Path) -> Path:
    """Outside a host's folder: the host would load the copy as a second skill, and Claude Code edits nothing there."""
    hosts = [folder for folder in origin.parents if _HOST_FOLDER.fullmatch(folder.name)]
    in_skills = any(folder.name in ("skill", "skills") for folder in origin.parents)
    return hosts[-1].parent if hosts and in_skills else origin.parent


def _note(repo: Repo) -> Path:
    return repo.store.with_name("workspace.json")


def origin_of(repo: Repo) -> Path | None:
    with files.reading_state(_note(repo)) as known:
        return Path(known["origin"]) if known else None


def _add_worktree(repo: Repo, path: Path) -> list[str]:
    status = repo.status()
    repo.add_worktree(path, status.head)
    said = []
    if uncommitted := sorted(status.dirty):
        said.append(f"It holds the last commit, without the uncommitted {text.listed(uncommitted)}.")
    if ignored := sorted(entry for entry in status.ignored if not names.CACHE.search(entry)):
        said.append(f"It lacks what git ignores: {text.listed(ignored)}. Copy the data, and install dependencies anew:")
        said.append("an editable install of the original would run the original's code.")
    return said


def _copy(origin: Path, path: Path, outer: Repo | None) -> None:
    """Everything is copied, but what is private or installed stays out of the copy's git."""
    private = list(layout.SESSION_FILES)
    if outer and outer.tracked(["."]):
        status = outer.quick_status()
        private += status.ignored | status.new
    count = 0
    size = 0
    for root, _, file_names in os.walk(origin):
        folder = Path(root)
        count += len(file_names)
        size += sum((folder / name).lstat().st_size for name in file_names)
        if count > MAX_FILES or size > MAX_BYTES:
            problem = f"{text.plain(origin)} has more than {MAX_FILES} files or {MAX_BYTES >> 30} GB."
            raise Refused(problem, "Name a smaller folder, or make it a git repository that ignores its data.")
        if disk.is_dependency_folder(folder):
            private.append(str(folder.relative_to(origin)))
    private += [found for found in disk.walk(origin, "./", None) if names.looks_secret(origin, found)]
    try:
        shutil.copytree(origin, path, symlinks=True, ignore=shutil.ignore_patterns(".git", "__pycache__"))
        git.create(path, "The original", [entry.removeprefix("./") for entry in private])
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise


def due(session: Session) -> Sides:
    """The files of the original that the best would change. Refuses if they have changed in the meantime."""
    with files.reading_state(_note(session.repo)) as known:
        if not known:
            raise Refused("this is no workspace, so there is no original to apply to.", "Merge the session's branch.")
        origin = Path(known["origin"], session.repo.prefix)
        base = str(known["base"])
    if not origin.is_dir():
        raise Refused(f"the original, {text.plain(origin)}, is gone.", "Put it back first.")
    best = commit_of(session.best)
    sides = Sides(session.repo, session.tree.without_harmless(session.repo.changes(base, best)), origin)
    sides.clear()
    sides.add_commit("base", base)
    sides.add_commit("best", best)
    sides.paths = [path for path in sides.paths if not sides.holds("best", path)]
    if moved := [path for path in sides.paths if not sides.holds("base", path) or _is_blocked(sides, path)]:
        advice = f"Merge by hand: the workspace, {text.plain(session.folder)}, has the best."
        raise Refused(f"the original has changed in the meantime: {text.listed(moved)}.", advice)
    return sides


def _is_blocked(sides: Sides, path: str) -> bool:
    """Whether something of the user's stands where this file, or a folder above it, must go."""
    in_the_way = [str(parent) for parent in Path(path).parents if disk.present(sides.folder, str(parent))]
    if not disk.present(sides.folder, path):
        in_the_way += disk.walk(sides.folder, path + "/")
    return any(found not in sides.paths for found in in_the_way)


def apply(session: Session) -> str:
    sides = due(session)
    backup = layout.private(session.folder, "applied", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    for path in sides.paths:
        if disk.present(sides.folder, path):
            disk.copy(sides.folder / path, backup / path)
    sides.put("best", sides.paths)
    note = _note(session.repo)
    files.write_json(note, files.read_json(note) | {"base": commit_of(session.best)})
    if not sides.paths:
        return f"{text.plain(sides.folder)} has the best already."
    applied = f"applied to {text.plain(sides.folder)}: {text.listed(sides.paths)}."
    return f"{applied} Nothing is committed there. Backup: {text.plain(backup)}"
