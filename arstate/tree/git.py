"""The only module that runs git. Paths in and out are literal, and relative to the session folder.

Commits are built as objects, beside the user's index and working tree, and cost the same in a repository of any size.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from subprocess import PIPE, Popen
from typing import NamedTuple

from arstate import files, locks, text
from arstate.errors import Refused

Entry = tuple[str, str]  # a file's mode and blob
Entries = dict[str, Entry | None]  # None where there is no such file

# Hooks could change the measured tree; the rest would refuse, or litter .git, when given a scratch index.
_SETTINGS = ("core.hooksPath=/dev/null", "core.safecrlf=false", "core.quotePath=false", "gc.auto=0")
_SCRATCH = ("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=")
_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")  # reading runs nothing
_NOBODY = "arstate <arstate@localhost>"
_OTHER_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w+_PATHSPECS)")


class GitError(Refused):
    pass


class Status(NamedTuple):
    head: str | None
    branch: str | None
    changed: set[str]  # files of HEAD that differ, in the index or in the tree
    new: set[str]  # untracked, or added to the index
    ignored: set[str]  # a folder that is ignored as a whole ends in "/"
    staged: set[str]
    nested: set[str]  # submodules and other repositories, among `changed` and `new`


def _git(cwd: str, *args: str, stdin: bytes = b"", index: str = "", writes: bool = False, check: bool = True) -> bytes:
    env = {name: value for name, value in os.environ.items() if not _OTHER_REPOSITORY.fullmatch(name)}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"} | ({"GIT_INDEX_FILE": index} if index else {})
    settings = _SETTINGS + (_SCRATCH if index else ("core.fsmonitor=",) if writes else ())
    argv = ["git", *(word for setting in settings for word in ("-c", setting)), *args]
    try:
        # In a session of its own a write survives arstate's death, and leaves no stale lock file.
        fds = locks.inherited() if writes or index else []
        child = Popen(
            argv, cwd=cwd, env=env, start_new_session=True, pass_fds=fds, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
    except FileNotFoundError:
        raise GitError("git is not installed.", "Install git 2.32 or later.") from None
    with child:
        out, err = child.communicate(stdin)
    if check and child.returncode:
        raise GitError(f"git failed: {text.plain(os.fsdecode(err), 400)}", "Mend that and try again.")
    return out


def _split(out: bytes) -> list[str]:
    return os.fsdecode(out).split("\0")[:-1]


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def find(folder: str) -> Repo | None:
    try:
        return Repo(folder)
    except GitError:
        return None


def create(folder: str, message: str, ignored: Iterable[str]) -> Repo:
    """Make a repository of a plain folder, with all that is not ignored in one commit, byte for byte."""
    _git(folder, "init", "-q")
    repo = Repo(folder)
    files.append(os.path.join(repo.git_dir, "info", "attributes"), b"* -text -filter\n")
    files.append(os.path.join(repo.git_dir, "info", "exclude"), "".join(f"{name}\n" for name in ignored).encode())
    repo.commit_all(message)
    return repo


class Repo:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        self.top, self.git_dir, common, self.prefix = os.fsdecode(_git(folder, "rev-parse", *asked)).split("\n")[:4]
        self.common_dir = os.path.realpath(os.path.join(folder, common))

    def _line(self, *args: str) -> str | None:
        return os.fsdecode(_git(self.top, *args, check=False)).strip() or None

    def resolve(self, name: str) -> str | None:
        return self._line("rev-parse", "--verify", "-q", "--end-of-options", name + "^{commit}")

    def branch(self) -> str | None:
        return (self._line("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/") or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return (self._line("merge-base", older, newer) or "").startswith(older)

    def unfinished(self) -> str | None:
        """The merge, rebase or the like that is in progress."""
        marks = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
        marks |= {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert", "BISECT_LOG": "bisect"}
        return next((name for mark, name in marks.items() if os.path.exists(os.path.join(self.git_dir, mark))), None)

    def index_lock(self) -> str | None:
        """The index's lock file, if it outlasts the moment for which an editor's `git status` holds it."""
        path = os.path.join(self.git_dir, "index.lock")
        for _ in range(40):
            if not os.path.exists(path):
                return None
            time.sleep(0.05)
        return path

    def status(self) -> Status:
        options = (
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--ignore-submodules=untracked",
        )
        found = Status(None, None, set(), set(), set(), set(), set())
        for row in _split(_git(self.folder, "status", *options, "-uall", "--ignored=matching", "--", ".")):
            fields = row.split(" ", {"1": 8, "u": 10, "#": 2}.get(row[0], 1))
            path = fields[-1][len(self.prefix) :]
            if fields[:2] == ["#", "branch.oid"] and fields[2] != "(initial)":
                found = found._replace(head=fields[2])
            elif fields[:2] == ["#", "branch.head"] and fields[2] != "(detached)":
                found = found._replace(branch=fields[2])
            elif row[0] == "!":
                found.ignored.add(path)
            elif row[0] == "?":
                found.new.add(path.rstrip("/"))
                found.nested.update([path[:-1]] * path.endswith("/"))
            elif row[0] != "#":
                (found.new if "A" in fields[1] else found.changed).add(path)
                found.staged.update([path] * (fields[1] not in (".M", ".D", ".T")))
                found.nested.update([path] * (fields[2][0] == "S"))
        return found

    def refresh(self) -> None:
        """Let git note which files are unchanged, so that later calls of `status` need not read them."""
        _git(self.top, "update-index", "-q", "--refresh", writes=True, check=False)

    def tracked(self, pathspecs: Iterable[str]) -> list[str]:
        return _split(_git(self.folder, "ls-files", "-z", "--", *pathspecs))

    def overlooked(self, pathspecs: Iterable[str]) -> list[str]:
        """Tracked files that `status` was told not to look at."""
        rows = _split(_git(self.folder, "ls-files", "-z", "-v", "--", *pathspecs))
        return [row[2:] for row in rows if row[0] == "S" or row[0].islower()]

    def untracked(self, pathspecs: Iterable[str]) -> list[str]:
        """Ignored files too."""
        return _split(_git(self.folder, "ls-files", "-z", "--others", "--", *pathspecs))

    @contextmanager
    def _scratch(self, entries: Mapping[str, Entry | None]) -> Iterator[str]:
        """An index that holds just these files."""
        index = os.path.join(self.git_dir, "autoresearch", f"index-{os.urandom(6).hex()}")
        os.makedirs(os.path.dirname(index), exist_ok=True)
        try:
            if present := {path: entry for path, entry in entries.items() if entry}:
                _git(self.top, "update-index", "-z", "--index-info", stdin=self._info(present, ""), index=index)
            yield index
        finally:
            files.remove(index)

    def _info(self, entries: Mapping[str, Entry | None], no_blob: str) -> bytes:
        rows = sorted(entries.items(), key=lambda row: row[1] is not None)  # a file goes before a folder takes its name
        return os.fsencode("".join(f"{' '.join(e or ('0', no_blob))}\t{self.prefix}{path}\0" for path, e in rows))

    def _staged(self, index: str, paths: Iterable[str]) -> Entries:
        rows = (row.split("\t", 1) for row in _split(_git(self.folder, "ls-files", "-z", "-s", index=index)))
        found = {path: (info.split()[0], info.split()[1]) for info, path in rows}
        return {path: found.get(path) for path in paths}

    def matching(self, paths: Iterable[str], commit: str, *groups: list[str]) -> list[set[str]]:
        """For each group of pathspecs, the paths that it matches, whether or not they exist."""
        found: list[set[str]] = [set() for _ in groups]
        rest = set(paths)
        while rest:  # an index cannot hold both `a` and `a/b`, so one of them waits for the next round
            batch = rest - {path[: match.start()] for path in rest for match in re.finditer("/", path)}
            rest -= batch
            with self._scratch(dict.fromkeys(batch, ("100644", commit))) as index:
                for matched, specs in zip(found, groups, strict=True):
                    if specs:
                        matched.update(_split(_git(self.folder, "ls-files", "-z", "--", *specs, index=index)))
        return found

    def entries(self, commit: str, paths: list[str]) -> Entries:
        """These files as a commit has them."""
        named = paths if 0 < len(paths) < 200 else ["."]
        listing = _git(self.folder, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *named)
        rows = (row.split("\t", 1) for row in _split(listing))
        found = {path: (info.split()[0], info.split()[2]) for info, path in rows}
        return {path: found.get(path) for path in paths}

    def store(self, before: Entries, present: Iterable[str]) -> Entries:
        """Write the `present` files as blobs, as `git add` would over `before`. Its other paths come back as None."""
        kept = {path: before[path] for path in present}
        with self._scratch(kept) as index:
            names = os.fsencode("".join(f"{path}\0" for path in kept))
            _git(self.folder, "update-index", "--add", "--replace", "-z", "--stdin", stdin=names, index=index)
            return self._staged(index, before)

    def export(self, entries: Entries, destination: str) -> None:
        """Write the files below `destination`/`prefix`, as a checkout would."""
        if any(entries.values()):
            with self._scratch(entries) as index:
                _git(self.top, "checkout-index", "-a", "-f", f"--prefix={destination}/", index=index)

    def merged(self, onto: Entries, commit: str) -> Entries | None:
        """The files `onto`, with a commit's change applied three-way; None on a conflict."""
        patch = _git(
            self.folder, "diff-tree", "-p", "--binary", "--full-index", *_DIFF, commit + "^", commit, "--", "."
        )
        with self._scratch(onto) as index:
            try:
                _git(self.top, "apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch, index=index)
            except GitError:
                return None
            return self._staged(index, onto)

    def changes(self, older: str, newer: str) -> list[str]:
        return _split(_git(self.folder, "diff-tree", "-r", "-z", "--name-only", "--relative", older, newer))

    def diff(self, older: str, newer: str, *paths: str) -> str:
        asked = ("--literal-pathspecs", "diff-tree", "-p", "-M", *_DIFF, older, newer, "--", *(paths or ["."]))
        return _git(self.folder, *asked).decode(errors="replace")

    def patches(self, commits: list[str]) -> dict[str, str]:
        """Each commit's diff, by its full hash. Commits that are gone are left out."""
        asked = ("log", "--no-walk", "--stdin", "--ignore-missing", "--no-show-signature", "--format=%x00%H", "-p")
        out = _git(self.top, *asked, *_DIFF, stdin="\n".join(commits).encode()) if commits else b""
        parts = (part.decode(errors="replace").partition("\n") for part in out.split(b"\0")[1:])
        return {commit: patch.lstrip("\n") for commit, _, patch in parts}

    def missing(self, commits: list[str]) -> set[str]:
        out = _git(self.top, "cat-file", "--batch-check", stdin="".join(c + "\n" for c in commits).encode())
        return {row.split()[0] for row in out.decode().splitlines() if row.endswith(" missing")}

    def subjects(self, revisions: str) -> list[str]:
        return (self._line("log", "--no-show-signature", "--format=%h %s", "-n", "50", revisions) or "").splitlines()

    def committers(self, revisions: str) -> set[str]:
        return set((self._line("log", "--no-show-signature", "--format=%ce", revisions) or "").split())

    def refs(self, pattern: str) -> list[tuple[str, str]]:
        """Names and subjects, the newest first."""
        rows = self._line("for-each-ref", "--sort=-committerdate", "--format=%(refname) %(subject)", pattern) or ""
        return [(name, subject) for name, _, subject in (row.partition(" ") for row in rows.splitlines())]

    def read(self, ref: str, folder: str) -> bytes:
        """The files of a folder in a commit, joined in the order of their names."""
        rows = _split(_git(self.top, "ls-tree", "-z", f"{ref}:{folder}", check=False))
        blobs = [row.split()[2] for row in rows]
        return _git(self.top, "show", "--no-textconv", *blobs) if blobs else b""

    @cached_property
    def _identity(self) -> str:
        known = self._line("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        return known.rsplit(" ", 2)[0] if known else _NOBODY

    def commit(
        self,
        ref: str,
        parent: str | None,
        message: str,
        edits: Mapping[str, Entry | bytes | None],
        own: bool = False,
    ) -> tuple[str, str]:
        """Point a private `ref` at a new commit of `parent` plus `edits`, unsigned. Returns the commit and its tree.

        An `own` commit holds arstate's files and not the project's: it has no prefix, and is not in the user's name.
        """
        when = f"{int(time.time())} {time.strftime('%z')}"
        stream = [os.fsencode(f"commit {ref}\nmark :1\ncommitter {_NOBODY if own else self._identity} {when}\n")]
        stream.append(_data(message.replace("\0", " ").encode(errors="replace") + b"\n"))
        stream.append(f"from {parent}^0\n".encode() if parent else b"")
        for path, edit in sorted(edits.items(), key=lambda row: row[1] is not None):
            name = os.fsencode(path if own else self.prefix + path)
            quoted = b'"%s"' % name.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            if isinstance(edit, bytes):
                stream.append(b"M 100644 inline %s\n%s" % (quoted, _data(edit)))
            else:
                stream.append(b"M %s %s\n" % (" ".join(edit).encode(), quoted) if edit else b"D %s\n" % quoted)
        stream.append(b'\nget-mark :1\nls :1 ""\ndone\n')
        files.remove(os.path.join(self.common_dir, ref + ".lock"))  # only a killed arstate can have left it
        out = _git(self.top, "fast-import", "--quiet", "--force", "--done", stdin=b"".join(stream), writes=True).split()
        return out[0].decode(), out[3].decode()

    def commit_all(self, message: str) -> None:
        _git(self.top, "add", "-A")
        name, email = self._identity.rstrip(">").split(" <")
        who = ("-c", f"user.name={name}", "-c", f"user.email={email}")
        _git(self.top, *who, "commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", message)

    def advance(self, branch: str, old: str, new: str) -> None:
        """Move a branch, only if it is still at `old`."""
        _git(self.top, "update-ref", "-m", "arstate", f"refs/heads/{branch}", new, old, writes=True)

    def stage(self, commit: str, paths: list[str]) -> None:
        """Make the user's index agree with a commit on these paths alone."""
        info = self._info(self.entries(commit, paths), "0" * len(commit))
        self.index_lock()
        _git(self.top, "update-index", "--replace", "-z", "--index-info", stdin=info, writes=True)

    def start_branch(self, name: str, head: str) -> None:
        """Switch to a new branch at HEAD, touching neither the index nor the tree."""
        _git(self.top, "update-ref", "-m", "arstate: init", f"refs/heads/{name}", head, "", writes=True)
        _git(self.top, "symbolic-ref", "-m", "arstate: init", "HEAD", f"refs/heads/{name}", writes=True)

    def exclude(self, paths: Iterable[str]) -> None:
        path = os.path.join(self.common_dir, "info", "exclude")
        listed = files.read(path).splitlines()
        patterns = (os.fsencode("/" + re.sub(r"([\\*?\[])", r"\\\1", self.prefix + name)) for name in paths)
        if added := [pattern for pattern in patterns if pattern not in listed]:
            files.append(path, b"\n".join(added) + b"\n", sync=False)

    def add_worktree(self, path: str, commit: str) -> None:
        _git(self.top, "worktree", "add", "-q", "--detach", path, commit, writes=True)

    def remove_worktree(self, path: str) -> None:
        _git(self.top, "worktree", "remove", "--force", "--force", path, writes=True, check=False)

    def rewind(self, commit: str) -> None:
        """Turn what an agent has committed in a worker's worktree back into edits."""
        _git(self.top, "update-ref", "--no-deref", "HEAD", commit, writes=True)

    def reset(self, commit: str) -> None:
        """Make a worker's own worktree equal to a commit. Never for a user's tree."""
        _git(self.top, "checkout", "-q", "--force", "--detach", commit, writes=True)
        _git(self.top, "clean", "-q", "-f", "-f", "-d", writes=True)

    def delete_ref(self, ref: str) -> None:
        _git(self.top, "update-ref", "-d", ref, writes=True)
