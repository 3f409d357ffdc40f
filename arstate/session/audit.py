"""The log against git, the refs and the worklog: what disagrees, and rebuilding what is lost."""

from __future__ import annotations

import os
import re

from arstate import files, git, layout, locks, session, text
from arstate.log import writer
from arstate.log.model import History, Run
from arstate.mirror import FILES, Mirror, lost_lines
from arstate.views import worklog

MAX_DIFF = 20_000


def _commits(runs: list[Run]) -> dict[int, str]:
    own = {run.number: str(run.record.get("commit")) for run in runs if run.measured}
    return {number: commit for number, commit in own.items() if re.fullmatch(r"[0-9a-f]{7,64}", commit)}


def diffs(folder: str, runs: list[Run], limit: int = MAX_DIFF) -> dict[int, str]:
    commits = _commits([run for run in runs if run.is_experiment])
    repo = git.find(folder) if commits else None
    patches = {commit[:12]: patch for commit, patch in (repo.patches(list(commits.values())) if repo else {}).items()}
    found = {number: patches[commit] for number, commit in commits.items() if commit in patches}
    return {number: patch[:limit] + "\n[cut]\n" * (len(patch) > limit) for number, patch in found.items()}


def faults(folder: str, history: History) -> list[tuple[int, str]]:
    told = worklog.numbers(files.read(os.path.join(folder, layout.WORKLOG)))
    # The last run's entry may be a moment behind, or wait for the next record after a kill.
    absent = (
        run for run in history.runs[:-1] if run.number not in told and (run.measured or (told and worklog.is_ours(run)))
    )
    found = [(run.line, f"run {run.number} is missing from the worklog") for run in absent]
    if max(told, default=0) >= history.next_number:
        found.append((0, f"the worklog has run {max(told)}, but the log ends before it"))
    repo = git.find(folder)
    if repo is None:
        return found
    mirror, data = Mirror(repo), files.read(os.path.join(folder, layout.LOG))
    if not mirror.begins(layout.LOG, data):
        held = mirror.read(layout.LOG)
        if mirror.owns(data, held):
            lost = lost_lines(held, data)
            gone = (n for n, line in enumerate(held.splitlines(), 1) if line.strip() and line in lost)
            found += [(number, "this line was changed or removed; git's refs hold it as recorded") for number in gone]
    if mirror.named_in(data):
        commits = _commits(history.runs)
        missing = repo.missing(list(commits.values()))
        orphans = (run for run in history.runs if commits.get(run.number) in missing)
        found += [(run.line, f"the commit of run {run.number} is not in git") for run in orphans]
        best, branch = history.current.best, history.current.config.get("branch")
        tip = repo.resolve(f"refs/heads/{branch}") if history.current.measured else None
        if tip and best and best.number in commits and not repo.is_ancestor(commits[best.number], tip):
            found.append((best.line, f"the best, run {best.number}, is not on branch {branch}"))
    return found


def complete_worklog(folder: str, history: History) -> list[str]:
    """Add the entries that are missing, wherever they belong. The log's lock must be held."""
    path = os.path.join(folder, layout.WORKLOG)
    told = worklog.numbers(files.read(path))
    runs = ((segment, run) for segment in history.segments for run in segment.runs if run.number not in told)
    entries = [worklog.entry(segment, run) for segment, run in runs if worklog.is_ours(run)]
    if entries:
        files.append(path, "".join(entries).encode(errors="replace"))
    return [f"added {text.count(len(entries), 'run')} to the worklog"] * bool(entries)


def rebuild(start: str) -> list[str]:
    """Restore from the refs what was deleted, cut or changed. Returns what was done."""
    folder, repo = layout.find(start), git.find(start)
    while repo:
        if folder:
            repo = git.Repo(folder)
        mirror = Mirror(repo)
        mirror.find()
        if mirror.session:
            return _rebuild(mirror, whole=folder is None)
        repo = git.Repo(os.path.dirname(os.path.realpath(repo.folder))) if repo.prefix and not folder else None
    return []


def _rebuild(mirror: Mirror, whole: bool) -> list[str]:
    folder = os.path.realpath(mirror.repo.folder)
    locks.refuse_if_driven(folder)
    with writer.locked(folder):
        restored = session.restore(mirror, always=whole)
        log = files.read(os.path.join(folder, layout.LOG))
        for name in FILES if mirror.named_in(log) else ():
            path = os.path.join(folder, name)
            if not os.path.lexists(path) and (held := mirror.read(name)):
                files.write(path, held)
                restored.append(name)
                if name in layout.SCRIPTS:
                    os.chmod(path, 0o755)
    return [f"restored {name} from git's refs" for name in restored]
