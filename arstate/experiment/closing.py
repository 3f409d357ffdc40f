"""`arstate close`: end a study, so that the next one starts from nothing."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.errors import Refused
from arstate.experiment import edits, guard
from arstate.log import reader
from arstate.session import access
from arstate.session.mirror import Mirror
from arstate.session.session import Session
from arstate.tree import disk, git
from arstate.tree.git import Repo

ARCHIVE = "archive"
_STAYING = (ARCHIVE, ".gitignore", "applied", "exports.json")  # in `.autoresearch/`, beside the locks


def close(folder: Path) -> list[str]:
    """Returns lines that say what was done."""
    study = reader.load(folder).study
    if not study:
        with locks.experiment(folder):
            return [f"closed. The records are in {_archive(folder, time.strftime('%Y%m%d-%H%M%S'), None)}."]
    with access.open_session(folder) as session:
        session.tree.config = study[-1].config
        moved = _leave_branch(session)
        archive = _archive(folder, session.config.session, session.repo)
        Mirror(session.repo).follow(None)
        for entry in session.repo.store.iterdir():
            if entry.name != "set-aside":
                files.remove(entry)
    return [f"closed. The records are in {archive}.", moved]


def _leave_branch(session: Session) -> str:
    repo = session.repo
    branch = session.config.branch
    stays = f"The branch {branch} stays." if repo.tip(branch) else ""
    if repo.branch() != branch:
        return stays
    if session.is_active:
        guard.require_no_edits(edits.pending(session))
    base = session.config.base_branch
    homes = [base] if base and repo.tip(base) else []
    is_linked_worktree = repo.git_dir.resolve() != repo.common_dir  # its main branch is checked out elsewhere
    if not is_linked_worktree:
        homes += repo.default_branches()
    if not homes or homes[0] == branch:
        return f"HEAD stays on {branch}, since the study began on no other branch that is here."
    repo.switch(homes[0])
    return f"Back on {homes[0]}. {stays}"


def _archive(folder: Path, study: str, repo: Repo | None) -> str:
    """Move the session's files. A script or note that the project tracks is copied."""
    archive = layout.private(folder, ARCHIVE, study)
    archive.mkdir(exist_ok=True)
    for entry in (folder / layout.PRIVATE).iterdir():
        if entry.name not in _STAYING and entry.suffix != ".lock":
            shutil.move(entry, archive / entry.name)
    written_by_hand = (*layout.SCRIPTS, layout.OBJECTIVE, layout.IDEAS)
    tracked = repo.tracked(written_by_hand) if repo else []
    # The log goes last: until then, a killed `close` can be run again.
    for name in (*written_by_hand, layout.WORKLOG, layout.DASHBOARD, layout.OFF, layout.LOG):
        if os.path.lexists(folder / name):
            disk.copy(folder / name, archive / Path(name).name)
            if name not in tracked:
                disk.remove(folder, name)
    return text.plain(os.path.relpath(archive))


def delete_latest(start: Path) -> str:
    """Delete the archive and the private refs of the study that was closed last."""
    folder = layout.nearest(f"{layout.PRIVATE}/{ARCHIVE}", start)
    archives = list((folder / layout.PRIVATE / ARCHIVE).iterdir()) if folder else []
    if not (folder and archives):
        raise Refused("there is no session here, and no archive of one.", "Run it in the session's folder.")
    archive = max(archives, key=lambda path: path.stat().st_mtime_ns)
    said = f"Deleted the archive and the private refs of study {archive.name}."
    if repo := git.find(folder):
        repo.delete_refs(ref for ref, _ in repo.refs(f"refs/autoresearch/{archive.name}"))
        if (repo.store / "set-aside").exists():
            said += f" Files that were set aside may be yours, and stay in {text.plain(repo.store / 'set-aside')}."
    shutil.rmtree(archive)
    with suppress(OSError):
        archive.parent.rmdir()
    return said
