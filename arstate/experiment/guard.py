"""What counts as the candidate, what is refused before anything runs, and what makes a measurement void."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from arstate import text
from arstate.errors import Refused
from arstate.experiment import stock
from arstate.experiment.lab import Lab
from arstate.git import Status

MAX_FILES = 10_000
IN_PLACE = "Nothing changed: nothing was run, and your edits are still in place."
TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._](test|spec)\.\w+$|[a-z0-9]Tests?\.\w+$"
)


class Violation(Refused):
    """A refusal of certain files, which `discard` can drop."""

    def __init__(self, paths: Iterable[str], what: str, otherwise: str = "") -> None:
        self.paths = sorted(paths)
        named = shlex.join(("./" + p if p[0] == "-" else p) for p in self.paths)
        named = named if len(named) < 300 and named.isprintable() else "PATH..."
        mend = f"Run `arstate discard {named}`, which saves that edit first, then try again. {otherwise}"
        super().__init__(f"{text.listed(self.paths)}: {what}.", mend, IN_PLACE)


class Edits(NamedTuple):
    status: Status
    head: str
    candidate: set[str]
    protected: set[str]
    outside: set[str]
    hidden: set[str]  # new source files in the scope that git ignores
    users: set[str]  # the user's files in the scope that have changed
    stamps: dict[str, stock.Fingerprint]  # of the user's files, now

    @property
    def droppable(self) -> set[str]:
        return (self.candidate | self.protected | self.outside | self.hidden) - self.status.nested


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


def require_clean(lab: Lab, status: Status, head: str, mend: str) -> None:
    [edited] = lab.repo.matching(
        stock.relevant(lab, status.changed | (status.new & status.staged)), head, lab.config["scope"]
    )
    if edited:
        raise Refused(f"there are uncommitted edits in the scope: {text.listed(sorted(edited))}.", mend)


def survey(lab: Lab, status: Status, head: str) -> Edits:
    """Sort all that differs from HEAD by whose it is."""
    state, ignored = lab.state, set(lab.state["ignored"])
    stock.add_outputs(lab, stock.own_streams(lab.folder, status.new))
    # What git ignored before is no candidate, even if an edit to .gitignore now shows it.
    touched = stock.relevant(lab, status.changed | {path for path in status.new if not stock.under(path, ignored)})
    dirty = status.changed | status.new
    state["users"] = {p: found for p, found in state["users"].items() if p in dirty or stock.under(p, status.ignored)}
    touched -= state["users"].keys() | state["guarded"].keys()
    changed_users = set(stock.differing(lab.folder, state["users"])) - state["guarded"].keys()
    hidden = {path for path in stock.relevant(lab, status.ignored - ignored) if stock.SOURCE.fullmatch(path)}
    hidden -= state["users"].keys()
    in_scope, protected = lab.repo.matching(
        touched | changed_users | hidden, head, lab.config["scope"], stock.protected_specs(lab.config)
    )
    protected = (protected & touched) | set(stock.differing(lab.folder, state["guarded"]))
    if lab.config.get("protect"):
        protected |= stock.unwatched(lab) - state["guarded"].keys() - state["users"].keys()
    stamps = {path: stock.fingerprint(lab.folder, path) for path in state["users"]}
    inside, outside = (touched & in_scope) - protected, touched - in_scope - protected
    return Edits(status, head, inside, protected, outside, hidden & in_scope, changed_users & in_scope, stamps)


def candidate(lab: Lab, proves: str | None = None) -> Edits:
    """The edits, if they may be measured."""
    status = lab.repo.status()
    edits = survey(lab, status, position(lab, status))
    if proves:  # a new test adds to the yardstick, wherever the tests are
        tests = {path for path in (edits.protected | edits.outside) & status.new if is_within(path, proves)}
        tests = {path for path in tests - lab.state["guarded"].keys() if TEST_FILE.search(path)}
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
        problem = f"{text.listed(sorted(edits.users))}: the user's own uncommitted file, and it has changed."
        raise Refused(problem, f"Undo your edit to it. {if_users}", IN_PLACE)
    if len(edits.candidate) > MAX_FILES:
        raise Violation(edits.candidate, f"more than {MAX_FILES} changed files")
    if large := [path for path in edits.candidate if (stock.fingerprint(lab.folder, path) or [0])[0] > stock.MAX_FILE]:
        raise Violation(large, f"larger than {stock.MAX_FILE >> 20} MB")


def is_within(path: str, other: str) -> bool:
    return path == other or other == "." or path.startswith(other + "/")


def tests_stay(lab: Lab, head: str, commit: str, paths: list[str], proves: str | None) -> None:
    """Where checks alone decide, tests are the yardstick: a fix may add to its own, and nothing else touches one."""
    proven = {run.record["proves"] for run in lab.history.current.keeps if "proves" in run.record}
    named = [path for path in paths if proves and is_within(path, proves)]
    if tests := [p for p in paths if p not in named and (TEST_FILE.search(p) or p in proven)]:
        raise Violation(tests, "a test, which only a fix may add to", "A fix names its test with --proves.")
    if proves and not named:
        raise Refused(f"{text.plain(proves)} has no new test.", "Add one that fails without the fix.", IN_PLACE)
    if proves and named == paths:
        raise Refused("there is a test, but no fix outside it.", "Put the test in a file of its own.", IN_PLACE)
    for path in named:
        hunks = lab.repo.diff(head, commit, path).partition("\n@@")[2]
        old, new = (set(re.findall(rf"(?m)^\{sign}(.*\S)", hunks)) for sign in "-+")
        if any(not re.match(r"(import|from|use|const .* require)\b", line) for line in old - new):
            raise Violation([path], "lines of an existing test were changed or removed; a fix may only add")


def disturbance(lab: Lab, edits: Edits, paths: list[str]) -> str | None:
    """After a measurement: take what it created for outputs, and say what else has changed under it."""
    before, after = edits.status, lab.repo.status()
    created = after.new - before.new - set(paths)
    if lab.config.get("protect") and after.ignored:
        created |= stock.unwatched(lab) - lab.state["guarded"].keys() - before.new
    stock.add_outputs(lab, created)
    lab.state["ignored"] = sorted({*lab.state["ignored"], *before.ignored, *after.ignored} - set(paths))
    if lab.exact:
        lab.state["surroundings"] = stock.surroundings(lab, after)
    if (after.head, after.branch) != (before.head, before.branch):
        return "HEAD moved during the measurement"
    changed = stock.relevant(lab, after.changed - before.changed - set(paths))
    changed.update(stock.differing(lab.folder, edits.stamps), stock.differing(lab.folder, lab.state["guarded"]))
    return f"{text.listed(sorted(changed), 80)} changed during the measurement" if changed else None


def in_folder(lab: Lab, typed: str) -> str:
    """A path as typed in the current folder, relative to the session's."""
    parent, name = os.path.split(os.path.abspath(typed))
    path = os.path.relpath(os.path.join(os.path.realpath(parent), name), lab.folder)
    if path.split("/")[0] == "..":
        raise Refused(f"{text.plain(typed)} is outside the session's folder.", "Name a path inside it.")
    return path
