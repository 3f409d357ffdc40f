"""Sort all that differs from the best by whose it is.

`classify` decides that for each path that git lists. Those that git does not watch go by fingerprints.
"""

import enum
import os
from dataclasses import dataclass, field
from pathlib import Path

from arstate.tree import disk, names
from arstate.tree.belongings import Belongings
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree, exports_among


class Kind(enum.Enum):
    HARMLESS = enum.auto()  # nobody's edit: our own exports and logs
    PROTECTED = enum.auto()
    OUTPUT = enum.auto()
    USERS = enum.auto()
    SECRET = enum.auto()
    IGNORED = enum.auto()
    TOOL_STATE = enum.auto()  # untracked, in a dot-folder such as an agent or an editor keeps
    CANDIDATE = enum.auto()
    OUTSIDE = enum.auto()


@dataclass
class Changes:
    status: Status
    candidate: set[str] = field(default_factory=set)
    # Each of the next seven stands in the way of a measurement.
    protected: set[str] = field(default_factory=set)
    outside: set[str] = field(default_factory=set)
    secret: set[str] = field(default_factory=set)  # tracked, and edited
    hidden: set[str] = field(default_factory=set)  # new in the scope, but ignored by git
    users: set[str] = field(default_factory=set)  # changed, copied or gone, where that could sway a verdict
    copies: dict[str, str] = field(default_factory=dict)  # each holds a file that must stay out of git, and names it
    nested: set[str] = field(default_factory=set)  # in a submodule or another repository
    # Changes that no diff shows, and that may be nobody's edit. They make a result void, which the log then tells of:
    # behind a link, overlooked by git outside the scope, or in a protected file that the commands wrote themselves.
    unseen: set[str] = field(default_factory=set)
    linked: set[str] = field(default_factory=set)  # those of them that are behind a link
    # These stay as they are, and are in no commit.
    left_out: set[str] = field(default_factory=set)  # new in the scope: secrets and tools' state
    ignored: set[str] = field(default_factory=set)  # new anywhere
    users_elsewhere: set[str] = field(default_factory=set)  # changed, outside the scope

    @property
    def droppable(self) -> set[str]:
        paths = self.candidate | self.protected | self.outside | self.secret
        paths |= self.unseen - self.linked
        return {path for path in paths - self.status.nested - self.copies.keys() if not os.path.isabs(path)}


@dataclass(frozen=True)
class Facts:
    """What `classify` goes by, looked up once for all paths."""

    tree: WorkTree
    status: Status
    in_scope: set[str]
    protected: set[str]
    users: set[str]
    tool_state: set[str]


def classify(path: str, facts: Facts) -> Kind:
    """The first rule that fits decides."""
    folder = facts.tree.folder
    ownership = facts.tree.ownership
    is_new = path not in facts.status.changed
    if path in facts.protected:
        return Kind.PROTECTED
    if is_own_report(folder, path) if is_new else exports_among(folder, [path]):
        return Kind.HARMLESS
    if path in ownership.outputs:
        return Kind.OUTPUT
    if path in facts.tool_state and names.TOOL_FOLDER.search(path):  # also where the tool was at work before `init`
        return Kind.TOOL_STATE
    if path in facts.users:
        return Kind.USERS
    if names.is_secret_name(path) or _has_a_new_key(path, facts):
        return Kind.SECRET
    # What git ignored before stays out, even if an edit to .gitignore now shows it.
    if is_new and (path not in facts.status.new or names.is_under(path, ownership.ignored)):
        return Kind.IGNORED
    if path in facts.tool_state:
        return Kind.TOOL_STATE
    if path in facts.in_scope:
        return Kind.CANDIDATE
    return Kind.OUTSIDE


def _has_a_new_key(path: str, facts: Facts) -> bool:
    """A test that has always held a private key may still be edited or moved."""
    repo = facts.tree.repo
    keys = names.keys_in_file(repo.folder / path)
    if keys:
        for blob in repo.entries(facts.status.head, sorted(facts.status.changed - facts.status.nested)).values():
            keys -= names.keys_in(repo.content(blob))
    return bool(keys)


def is_own_report(folder: Path, path: str) -> bool:
    """Whether arstate wrote this file for the user, or its output goes there."""
    if names.LOG.search(path) or exports_among(folder, [path]):
        return True
    file = folder / path
    return os.path.lexists(file) and any(os.path.samestat(file.lstat(), os.fstat(fd)) for fd in (1, 2))


def follow_users_files(tree: WorkTree, status: Status) -> None:
    """A file is the user's until it is clean. One that vanishes is theirs again if it comes back, as from a stash."""
    ownership = tree.ownership
    for path in ownership.users.keys() - status.dirty:
        if not names.is_under(path, status.ignored):
            then = ownership.users.pop(path)
            if not os.path.lexists(tree.folder / path):
                ownership.gone[path] = then
    for path in ownership.gone.keys() & status.dirty:
        then = ownership.gone[path]
        if not (then and then.sha256) or then.sha256 == disk.sha256_of(tree.folder / path):
            ownership.users |= disk.fingerprints(tree.folder, [path], hashed=True)
            del ownership.gone[path]


def survey(tree: WorkTree, status: Status) -> Changes:
    ownership = tree.ownership
    new_entries = tree.without_harmless(status.ignored - ownership.ignored)
    new_ignored = {path for entry in new_entries for path in disk.walk(tree.folder, entry)}
    new_ignored = {path for path in new_ignored if not names.is_under(path, ownership.ignored)}
    users_changed = disk.changed(tree.folder, ownership.users) - status.nested
    dirty = (status.dirty | new_ignored) - ownership.users.keys()
    paths = tree.without_harmless(dirty | users_changed) - ownership.guarded.keys()

    in_scope = tree.in_scope(paths)
    facts = Facts(
        tree,
        status,
        in_scope=in_scope,
        protected=tree.protected(paths),
        users=users_changed,
        tool_state=_tool_state(tree, paths - status.changed, in_scope),
    )
    changes = Changes(status)
    for path in paths:
        _add(changes, path, classify(path, facts), path in facts.in_scope)
    # These would be committed or dropped. What git does not list is dropped into a tar file, which does no harm.
    changes.copies = _copies(tree, status, changes.droppable & status.dirty)
    changes.users.update(changes.copies)
    # No side may be written over one of them that has taken the place of the code, as under `loop`.
    changes.protected |= changes.candidate & status.changed & changes.copies.keys()
    changes.candidate -= changes.copies.keys()
    changes.outside -= changes.copies.keys()
    changes.users.update(filter(names.is_test_or_benchmark, ownership.gone.keys() - ownership.guarded.keys()))
    changes.protected |= changed_protected(tree)

    beyond_git = disk.changed(tree.folder, ownership.beyond_git)
    if ownership.noted_ns:
        beyond_git |= tree.files_beyond_git(status) - ownership.beyond_git.keys()
    repositories = {f"{path}/" for path in status.nested}
    changes.nested = {path for path in beyond_git if names.is_under(path, repositories)} | (status.nested & paths)
    changes.linked = beyond_git - changes.nested
    changes.unseen = changes.linked | (changes.outside & status.overlooked)
    changes.unseen |= changes.protected & ownership.snapshots
    changes.outside -= changes.unseen
    changes.protected -= changes.unseen
    return changes


def changed_protected(tree: WorkTree) -> set[str]:
    """Among the protected files that git does not watch: those that are changed, gone or new."""
    guarded = tree.ownership.guarded
    new = tree.untracked_protected() - guarded.keys() - tree.ownership.outputs
    return disk.changed(tree.folder, guarded) | new


def _add(changes: Changes, path: str, kind: Kind, in_scope: bool) -> None:
    status = changes.status
    is_listed = path in status.changed or path in status.new
    if kind is Kind.CANDIDATE:
        changes.candidate.add(path)
    elif kind is Kind.PROTECTED:
        changes.protected.add(path)
    elif kind is Kind.OUTSIDE:
        changes.outside.add(path)
    elif kind is Kind.USERS and is_listed and (in_scope or names.is_test_or_benchmark(path)):
        changes.users.add(path)
    elif kind is Kind.USERS:
        changes.users_elsewhere.add(path)
    elif kind is Kind.SECRET and path in status.changed:
        changes.secret.add(path)
    elif kind in (Kind.SECRET, Kind.TOOL_STATE) and in_scope and is_listed:
        changes.left_out.add(path)
    elif kind is Kind.IGNORED and not is_listed:
        changes.ignored.add(path)
        if in_scope and not names.BUILT.search(path):
            changes.hidden.add(path)


def _tool_state(tree: WorkTree, untracked: set[str], in_scope: set[str]) -> set[str]:
    """Those in a dot-folder at any depth, unless the scope names it, or it has tracked files and is no known tool's."""
    dotted = {folder for folder in names.folders_of(untracked) if Path(folder).name.startswith(".")}
    tracked = names.folders_of(tree.repo.tracked([f":(literal){folder}" for folder in dotted]))
    dotted -= {folder for folder in tracked if not names.TOOL_FOLDER.search(folder)}
    named = names.folders_of(os.path.normpath(spec.removeprefix(":(literal)")) + "/" for spec in tree.config.scope)
    unnamed = dotted - named
    return {path for path in untracked if names.is_under(path, unnamed if path in in_scope else dotted)}


def _copies(tree: WorkTree, status: Status, paths: set[str]) -> dict[str, str]:
    """For those that were moved or copied from a file that is the user's or ignored, that file."""
    ownership = tree.ownership
    belongings = Belongings(tree.repo)
    present = {path for path in paths - ownership.users.keys() if disk.present(tree.folder, path)}
    # The user's files as they were last seen, which may be later than the note.
    theirs = {(seen.size, seen.sha256): path for path, seen in (ownership.users | ownership.gone).items() if seen}
    sizes = {size for size, _ in theirs if size}
    lost_names = {Path(path).name: path for path in ownership.gone}
    found = {}
    for path, seen in disk.fingerprints(tree.folder, present).items():
        if seen is None:
            continue
        is_new = path not in status.changed
        origins: list[str | None] = [*belongings.same(path, seen, is_new)]
        if is_new and seen.size in sizes:
            origins.append(theirs.get((seen.size, disk.sha256_of(tree.folder / path))))
        if is_new and path not in ownership.gone:
            origins.append(lost_names.get(Path(path).name))
        if origin := next((origin for origin in origins if origin and origin not in ownership.outputs), None):
            found[path] = origin
    if found:  # what is committed already is nobody's secret
        committed = tree.repo.blob_ids(status.head)
        blobs = tree.repo.blobs_of(dict.fromkeys(found), list(found), store=False)
        found = {path: found[path] for path, blob in blobs.items() if not (blob and blob.id in committed)}
    return found | dict(belongings.alike(present - found.keys(), status, but=ownership.outputs))
