"""The log against git, the refs and the worklog: what disagrees, and rebuilding what is lost."""

import os
from pathlib import Path

from arstate import files, layout
from arstate.log.model import Finding, History, Run
from arstate.session import recording
from arstate.session.mirror import FILES, Mirror, lost_lines
from arstate.tree import git
from arstate.views import worklog


def diffs(folder: Path, runs: list[Run], limit: int = 20_000) -> dict[int, str]:
    """The diff of each measured experiment that git still has, by run number, cut to `limit` characters."""
    numbers = {run.commit[:12]: run.number for run in runs if run.measured and run.is_experiment and run.commit}
    repo = git.find(folder) if numbers else None
    if repo is None:
        return {}
    return {
        numbers[commit[:12]]: patch if len(patch) <= limit else patch[:limit] + "\n[cut]\n"
        for commit, patch in repo.patches(list(numbers)).items()
        if commit[:12] in numbers
    }


def faults(folder: Path, history: History) -> list[Finding]:
    found = worklog.faults(history, files.read(folder / layout.WORKLOG))
    repo = git.find(folder)
    if repo is None:
        return found
    mirror = Mirror(repo)
    log = files.read(folder / layout.LOG)
    if not mirror.held(layout.LOG).begins(log) and mirror.owns(log):
        for line in lost_lines(mirror.read(layout.LOG), log):
            found.append(Finding(line, "this line was changed or removed; git's refs hold it as recorded"))
    if mirror.is_named_in(log):
        runs = [run for run in history.runs if run.measured and run.commit]
        gone = repo.missing([run.commit for run in runs])
        found += [
            Finding(run.line, f"the commit of run {run.number} is not in git") for run in runs if run.commit in gone
        ]
        best = history.current.best
        branch = history.current.config.branch
        tip = repo.tip(branch)
        if tip and best and best in runs and not repo.is_ancestor(best.commit, tip):
            found.append(Finding(best.line, f"the best, run {best.number}, is not on branch {branch}"))
    return found


def rebuild(start: Path) -> list[str]:
    """Restore from the refs what was deleted, cut or changed. Returns what was done."""
    folder = layout.find(start)
    # Without a log, the session may have been in any folder from here to the top of the repository.
    repo = git.find(folder or start.resolve())
    while repo:
        mirror = Mirror(repo)
        mirror.session = mirror.session or mirror.newest_session()
        if mirror.session:
            return [f"restored {name} from git's refs" for name in _rebuild(mirror, whole=folder is None)]
        repo = git.find(repo.folder.parent) if repo.prefix and not folder else None
    return []


def _rebuild(mirror: Mirror, whole: bool) -> list[str]:
    folder = mirror.repo.folder
    with recording.opened(folder, repo=None):
        restored = recording.restore(mirror, always=whole)
        if not mirror.is_named_in(files.read(folder / layout.LOG)):
            return restored
        for name in FILES:
            if not os.path.lexists(folder / name) and (held := mirror.read(name)):
                files.write(folder / name, held)
                restored.append(name)
                if name in layout.SCRIPTS:
                    (folder / name).chmod(0o755)
    return restored
