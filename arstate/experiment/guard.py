"""What is refused before anything runs, and what makes a measurement void."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable

from arstate import text
from arstate.errors import Refused
from arstate.experiment import kinds, stock
from arstate.experiment.job import Outcome, void
from arstate.experiment.lab import Lab
from arstate.experiment.survey import Edits, survey
from arstate.git import Status

MAX_FILES = 10_000
IN_PLACE = "Nothing changed: nothing was run, and your edits are still in place."


class Violation(Refused):
    """A refusal of certain files, which `discard` can drop."""

    def __init__(self, paths: Collection[str], what: str, otherwise: str = "") -> None:
        mend = f"Run `{discard_line(paths)}`, which saves that edit first, then try again. {otherwise}"
        super().__init__(f"{text.listed(sorted(paths))}: {what}.", mend, IN_PLACE)


def discard_line(paths: Collection[str]) -> str:
    named = shlex.join("./" + path if path[0] == "-" else path for path in sorted(paths))
    return f"arstate discard {named if len(named) < 300 and named.isprintable() else 'PATH...'}"


def position(lab: Lab, status: Status, moved_ok: bool = False) -> str:
    """HEAD, if the repository stands where the session left it."""
    branch, best = lab.config["branch"], lab.best.record["commit"]
    if unfinished := lab.repo.unfinished():
        raise Refused(f"a {unfinished} is in progress.", "It is the user's to finish; then run `arstate on`.")
    if status.branch != branch or status.head is None:
        mend = f"Go back with `git switch {shlex.quote(branch)}`."
        raise Refused(f"the session runs on branch {branch}, but HEAD is on {status.branch or 'no branch'}.", mend)
    if not moved_ok and not status.head.startswith(best):
        problem = f"HEAD has moved from the best commit {best[:7]} to {status.head[:7]}."
        raise Refused(problem, "`arstate on` takes in the new commits and measures the best again.")
    if not moved_ok and lab.state.get("since") != lab.latest("since"):
        raise Refused("this checkout has no record of which files are the user's.", "Run `arstate on`.")
    return status.head


def require_free_index(lab: Lab) -> None:
    if lock := lab.repo.index_lock():
        mend = f"If no git command is running, set it aside: `mv {shlex.join([lock, lock + '.stale'])}`."
        raise Refused("git's index.lock is in the way.", mend)


def require_clean(lab: Lab, status: Status, head: str, users: Iterable[str] | None) -> None:
    """`users` are the user's files as last known; None if there is no session yet."""
    tracked = stock.relevant(lab, status.changed | (status.new & status.staged).difference(users or ()))
    [edited] = lab.repo.matching(tracked, head, lab.config["scope"])
    if edited:
        mend = f"The user's must be committed. The agent's are saved and dropped by `{discard_line(edited)}`."
        problem = f"there are uncommitted edits in the scope: {text.listed(sorted(edited))}."
        raise Refused(problem, "Commit or stash them first." if users is None else mend)


def candidate(lab: Lab, proves: str | None = None) -> Edits:
    """The edits, if they may be measured."""
    status = lab.repo.status()
    edits = survey(lab, status, position(lab, status))
    if proves:  # a new test adds to the yardstick, wherever the tests are
        tests = {path for path in (edits.protected | edits.outside) & status.new if is_within(path, proves)}
        tests = {path for path in tests - lab.state["guarded"].keys() if kinds.TEST.search(path)}
        edits = edits._replace(
            candidate=edits.candidate | tests, protected=edits.protected - tests, outside=edits.outside - tests
        )
    permit(lab, edits)
    require_free_index(lab)
    return edits


def permit(lab: Lab, edits: Edits) -> None:
    if_users = "If it is the user's own, `arstate on` takes it in."
    if nested := edits.status.nested & (edits.candidate | edits.protected | edits.outside):
        problem = f"{text.listed(sorted(nested))}: an edit inside a submodule or another repository cannot be measured."
        raise Refused(problem, "Set it aside there with `git stash -u`, and start a session there instead.", IN_PLACE)
    if edits.protected:
        raise Violation(edits.protected, "protected, and differs from the baseline", if_users)
    if edits.outside:
        raise Violation(edits.outside, f"outside the scope ({text.listed(lab.config['scope'], 80)})", if_users)
    if edits.hidden:
        raise Violation(edits.hidden, "new, but ignored by git, so it would be measured and not committed", if_users)
    if edits.users:
        problem = (
            f"{text.listed(sorted(edits.users))}: the user's own uncommitted file, and it has changed, moved or gone."
        )
        raise Refused(problem, "If you did that, undo it. If the user did, `arstate on` takes it in.", IN_PLACE)
    if len(edits.candidate) > MAX_FILES:
        raise Violation(edits.candidate, f"more than {MAX_FILES} changed files")
    if large := [path for path in edits.candidate if (stock.fingerprint(lab.folder, path) or [0])[0] > stock.MAX_FILE]:
        raise Violation(large, f"larger than {stock.MAX_FILE >> 20} MB")


def is_within(path: str, other: str) -> bool:
    return path == other or other == "." or path.startswith(other + "/")


def undisturbed(lab: Lab, edits: Edits, paths: list[str], outcome: Outcome) -> Outcome:
    """The outcome of a measurement, or a void one if something changed under it. What it created becomes output."""
    before, after = edits.status, lab.repo.status()
    created = after.new - before.new - set(paths)
    if lab.config.get("protect") and after.ignored:
        created |= stock.unwatched(lab) - lab.state["guarded"].keys() - before.new
    changed = stock.learn_outputs(lab, created, edits.head)
    lab.state["ignored"] = sorted({*lab.state["ignored"], *before.ignored, *after.ignored} - set(paths))
    changed |= stock.relevant(lab, after.changed - before.changed - set(paths))
    changed.update(stock.differing(lab.folder, edits.stamps), stock.differing(lab.folder, lab.state["guarded"]))
    if (after.head, after.branch) != (before.head, before.branch):
        return void("HEAD moved during the measurement")
    if changed:
        return void(f"{text.listed(sorted(changed), 80)} changed during the measurement")
    if lab.exact and "noise" in outcome:  # the best's stored value holds for the files as they are now
        lab.state["surroundings"] = stock.surroundings(lab, after)
    return outcome


def in_folder(lab: Lab, typed: str) -> str:
    """A path as typed in the current folder, relative to the session's."""
    parent, name = os.path.split(os.path.abspath(typed))
    path = os.path.relpath(os.path.join(os.path.realpath(parent), name), lab.folder)
    if path.split("/")[0] == "..":
        raise Refused(f"{text.plain(typed)} is outside the session's folder.", "Name a path inside it.")
    return path
