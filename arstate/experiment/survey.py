"""Sort all that differs from the best by whose it is."""

from __future__ import annotations

import os
from typing import NamedTuple

from arstate.experiment import kinds, stock
from arstate.experiment.lab import Lab
from arstate.git import Status


class Edits(NamedTuple):
    status: Status
    head: str
    candidate: set[str]
    protected: set[str]
    outside: set[str]
    hidden: set[str]  # new in the scope, but ignored by git
    users: set[str]  # the user's files that have changed or moved, where that could sway a verdict
    stamps: dict[str, stock.Fingerprint]  # of the user's files, now

    @property
    def droppable(self) -> set[str]:
        return (self.candidate | self.protected | self.outside | self.hidden) - self.status.nested


def survey(lab: Lab, status: Status, head: str) -> Edits:
    state, ignored = lab.state, set(lab.state["ignored"])
    stock.add_outputs(lab, stock.own_logs(lab, status.new))
    # What git ignored before is no candidate, even if an edit to .gitignore now shows it.
    touched = stock.relevant(lab, status.changed | {path for path in status.new if not stock.under(path, ignored)})
    gone = _follow_users(lab, status)
    touched -= state["users"].keys() | state["guarded"].keys()
    digests = {found[3] for found in gone.values() if found and found[0] and found[3:]}
    moved = {p for p in (touched & status.new if digests else ()) if _digest(lab, p) in digests}
    changed = set(stock.differing(lab.folder, state["users"])) - state["guarded"].keys()
    hidden = _hidden(lab, status, ignored)
    specs = stock.protected_specs(lab.config)
    in_scope, protected = lab.repo.matching(touched | changed | hidden, head, lab.config["scope"], specs)
    users = moved | (changed & in_scope) | set(filter(kinds.is_yardstick, {*changed, *gone} - state["guarded"].keys()))
    touched -= moved
    protected = (protected & touched) | set(stock.differing(lab.folder, state["guarded"]))
    if lab.config.get("protect"):
        protected |= stock.unwatched(lab) - state["guarded"].keys() - state["users"].keys()
    stamps = {path: stock.fingerprint(lab.folder, path) for path in state["users"]}
    inside, outside = (touched & in_scope) - protected, touched - in_scope - protected
    return Edits(status, head, inside, protected, outside, hidden & in_scope, users, stamps)


def _digest(lab: Lab, path: str) -> object:
    return next(iter((stock.fingerprint(lab.folder, path, digest=True) or [])[3:]), None)


def _follow_users(lab: Lab, status: Status) -> dict[str, stock.Fingerprint]:
    """A file is the user's until it is clean. Returns those that are gone, and theirs again if they come back."""
    users, gone = lab.state["users"], lab.state.setdefault("gone", {})
    for path in list(users):
        if not (path in status.changed or path in status.new or stock.under(path, status.ignored)):
            found = users.pop(path)
            if not os.path.lexists(os.path.join(lab.folder, path)):
                gone[path] = found
    for path in gone.keys() & (status.new | status.changed):  # as after `git stash pop`
        if not (gone[path] or [])[3:] or gone[path][3] == _digest(lab, path):
            users[path] = stock.fingerprint(lab.folder, path, digest=True)
            del gone[path]
    return dict(gone)


def _hidden(lab: Lab, status: Status, ignored: set[str]) -> set[str]:
    """Code and data that has newly appeared where git ignores it, and is no build product."""
    new = {entry for entry in stock.relevant(lab, status.ignored - ignored) if not kinds.BUILT.search(entry)}
    if not new:
        return set()
    # One of the user's ignored files may have been moved along with its folder.
    left = {os.path.basename(e.rstrip("/")) for e in ignored if not os.path.lexists(os.path.join(lab.folder, e))}
    paths = (p for e in new if os.path.basename(e.rstrip("/")) not in left for p in stock.inside(lab.folder, e))
    found = {path for path in stock.relevant(lab, paths) if kinds.INPUT.search(path) and not stock.under(path, ignored)}
    return found.difference(lab.state["users"], status.changed)
