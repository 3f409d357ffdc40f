"""The only module that runs git. Paths in and out are literal, and relative to the session folder.

Commits are built as objects, beside the user's index and working tree, and cost the same in a repository of any size.
"""

import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, Popen

from arstate import files, locks, text
from arstate.errors import Refused

OLDEST_VERSION = (2, 32)
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"

_SETTINGS = (
    "core.hooksPath=/dev/null",  # a hook could change the measured tree
    "core.ignoreStat=false",  # it would hide every later edit to the files that we stage
    "core.safecrlf=false",
    "core.quotePath=false",
    "gc.auto=0",
)
# A rename that changes only the case of a name must be stored as it was made.
_WRITE_SETTINGS = ("core.fsmonitor=", "core.ignoreCase=false")
# With a scratch index these would refuse, or litter .git.
_SCRATCH_SETTINGS = (*_WRITE_SETTINGS, "core.splitIndex=false", "core.sparseCheckout=false")
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")  # reading runs nothing
_UP_TO_PATH = "[^\t]*\t([^\0]*)"  # the rest of a row of `ls-files -s`, with its path as a group
_NOBODY = "arstate <arstate@localhost>"
_OTHER_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w+_PATHSPECS)")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class GitError(Refused):
    pass


@dataclass(frozen=True)
class Blob:
    mode: str
    id: str


Entries = dict[str, Blob | None]  # by path; None where there is no such file


@dataclass(frozen=True)
class Commit:
    id: str
    authored: str  # with the subject, this survives a rebase
    subject: str


@dataclass
class Status:
    head: str = ""  # empty before the first commit
    branch: str = ""  # empty where HEAD is detached
    changed: set[str] = field(default_factory=set)  # files of HEAD that differ, in the index or in the tree
    new: set[str] = field(default_factory=set)  # untracked, or added to the index
    ignored: set[str] = field(default_factory=set)  # a folder that is ignored as a whole ends in "/"
    staged: set[str] = field(default_factory=set)
    nested: set[str] = field(default_factory=set)  # submodules and other repositories, among `changed` and `new`
    # `quick_status` leaves the rest empty.
    overlooked: set[str] = field(default_factory=set)  # among `changed`, though git was told not to look at them
    submodules: list[str] = field(default_factory=list)  # all that are tracked, changed or not
    links: list[str] = field(default_factory=list)  # likewise

    @property
    def dirty(self) -> set[str]:
        return self.changed | self.new


def _git(
    cwd: Path,
    *args: str,
    stdin: bytes = b"",
    settings: Sequence[str] = (),
    index: Path | None = None,
    writes: bool = False,
    check: bool = True,
) -> bytes:
    env = {name: value for name, value in os.environ.items() if not _OTHER_REPOSITORY.fullmatch(name)}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    argv = ["git", *(word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)), *args]
    # In a session of its own a write survives arstate's death, and leaves no stale lock file.
    fds = locks.inherited() if writes else []
    try:
        child = Popen(
            argv, cwd=cwd, env=env, start_new_session=True, pass_fds=fds, stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise GitError("git is not installed.", "Install git 2.32 or later.") from None
    with child:
        out, err = child.communicate(stdin)
    if check and child.returncode:
        raise GitError(f"git failed: {text.plain(os.fsdecode(err), 400)}", "Fix that and try again.")
    return out


def _stdin_of(rows: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{row}\0" for row in rows))


def _rows(out: bytes) -> list[str]:
    return os.fsdecode(out).split("\0")[:-1]


def _blobs(listing: bytes, id_column: int) -> dict[str, Blob]:
    """The files in the output of `ls-files -s` or `ls-tree`."""
    blobs = {}
    for row in _rows(listing):
        info, path = row.split("\t", 1)
        columns = info.split()
        blobs[path] = Blob(columns[0], columns[id_column])
    return blobs


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"%s"' % escaped


def _deletions_first(edits: Mapping[str, object]) -> list[str]:
    """A file must go before a folder can take its name."""
    return sorted(edits, key=lambda path: edits[path] is not None)


def find(folder: Path) -> "Repo | None":
    try:
        return Repo(folder)
    except GitError:
        return None


def create(folder: Path, message: str, ignored: Iterable[str]) -> "Repo":
    """Make a repository of a plain folder, with all but the `ignored` paths in one commit, byte for byte."""
    _git(folder, "init", "-q")
    repo = Repo(folder)
    files.append(repo.git_dir / "info/attributes", "* -text -filter\n")
    repo.exclude(ignored)
    _git(folder, "add", "-A")
    name, email = repo.identity.rstrip(">").split(" <")
    author = (f"user.name={name}", f"user.email={email}", *repo.no_hooks)
    _git(folder, "commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", message, settings=author)
    return repo


class Repo:
    def __init__(self, folder: Path) -> None:
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix", "--show-object-format")
        top, git_dir, common_dir, prefix, hashing = os.fsdecode(_git(folder, "rev-parse", *asked)).split("\n")[:5]
        self.id_length = 64 if hashing == "sha256" else 40
        self.folder = folder
        self.top = Path(top)
        self.prefix = prefix  # of the folder, from the top
        self.git_dir = Path(git_dir)
        self.common_dir = (folder / common_dir).resolve()
        # The session's own folder inside .git, which no clone brings along and `git clean` spares.
        self.store = self.git_dir / "autoresearch" / f"session-{zlib.crc32(os.fsencode(prefix)):08x}"

    def _ask(self, *args: str) -> str:
        """What git prints; empty if it fails."""
        return os.fsdecode(_git(self.top, *args, check=False)).strip()

    def _write(self, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        settings = (*_WRITE_SETTINGS, *self.no_hooks)
        return _git(self.top, *args, stdin=stdin, settings=settings, writes=True, check=check)

    def _on_index(self, index: Path, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        settings = (*_SCRATCH_SETTINGS, *self.no_hooks)
        return _git(self.folder, *args, stdin=stdin, settings=settings, index=index, writes=True, check=check)

    # Settings

    @cached_property
    def config(self) -> list[tuple[str, str]]:
        """The user's settings that matter here, as (key, value). The others may hold secrets."""
        wanted = r"^(core\.(hookspath|ignorecase|autocrlf)|init\.defaultbranch|hook\..+\.event)$"
        pairs = (row.partition("\n") for row in _rows(_git(self.top, "config", "-z", "--get-regexp", wanted)))
        return [(key, value) for key, _, value in pairs if (key, value) != ("core.hookspath", "/dev/null")]

    @property
    def no_hooks(self) -> list[str]:
        """Newer git also runs hooks that are defined in its config, whatever `core.hooksPath` says."""
        events = (key for key, _ in self.config if key.startswith("hook."))
        return [key.removesuffix("event") + "enabled=false" for key in events]

    @cached_property
    def identity(self) -> str:
        known = self._ask("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        return known.rsplit(" ", 2)[0] if known else _NOBODY

    def require_version(self) -> None:
        said = self._ask("version")
        if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_VERSION:
            raise GitError(f"{text.plain(said, 60)} is too old.", "Install git 2.32 or later.")

    def has_pre_commit_hook(self) -> bool:
        hooks = dict(self.config).get("core.hookspath", self.common_dir / "hooks")
        configured = any(key.startswith("hook.") and value == "pre-commit" for key, value in self.config)
        return configured or os.access(self.top / Path(hooks).expanduser() / "pre-commit", os.X_OK)

    def default_branches(self) -> list[str]:
        """The branches that look like the project's main line, the likeliest first."""
        remote = self._ask("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
        names = (remote, dict(self.config).get("init.defaultbranch"), "main", "master", "trunk", "develop")
        return [name for name in names if name and self.tip(name)]

    # Commits and refs

    def resolve(self, name: str) -> str | None:
        return self._ask("rev-parse", "--verify", "-q", "--end-of-options", name + "^{commit}") or None

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def branch(self) -> str | None:
        return self._ask("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/") or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._ask("merge-base", older, newer).startswith(older)

    def commits(self, *revisions: str) -> list[Commit]:
        """As `git log` lists them, the newest first."""
        asked = ("log", "--no-show-signature", "--ignore-missing", "--topo-order", "-z", "--format=%H %at %s")
        return [Commit(*row.split(" ", 2)) for row in _rows(_git(self.top, *asked, *revisions, "--", check=False))]

    def refs(self, pattern: str) -> list[tuple[str, str]]:
        """Names and subjects, the newest first."""
        rows = self._ask("for-each-ref", "--sort=-committerdate", "--format=%(refname) %(subject)", pattern)
        return [(name, subject) for name, _, subject in (row.partition(" ") for row in rows.splitlines())]

    def missing(self, commits: list[str]) -> set[str]:
        out = _git(self.top, "cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in commits).encode())
        return {row.split()[0] for row in out.decode().splitlines() if row.endswith(" missing")}

    def commit(
        self, ref: str, parent: str | None, message: str, edits: Mapping[str, Blob | bytes | None], own: bool = False
    ) -> tuple[str, str]:
        """Point a private `ref` at a new commit of `parent` plus `edits`, unsigned. Returns the commit and its tree.

        An `own` commit holds arstate's files and not the project's: it has no prefix, and is not in the user's name.
        """
        committer = f"{_NOBODY if own else self.identity} {int(time.time())} {time.strftime('%z')}"
        stream = os.fsencode(f"commit {ref}\nmark :1\ncommitter {committer}\n")
        stream += _data(text.block(message).encode(errors="replace") + b"\n")
        if parent:
            stream += f"from {parent}^0\n".encode()
        lines = [stream]
        for path in _deletions_first(edits):
            edit = edits[path]
            name = _quoted(path if own else self.prefix + path)
            if edit is None:
                lines.append(b"D %s\n" % name)
            elif isinstance(edit, bytes):
                lines.append(b"M 100644 inline %s\n%s" % (name, _data(edit)))
            else:
                lines.append(f"M {edit.mode} {edit.id} ".encode() + name + b"\n")
        lines.append(b'\nget-mark :1\nls :1 ""\ndone\n')
        (self.common_dir / f"{ref}.lock").unlink(missing_ok=True)  # only a killed arstate can have left it
        out = self._write("fast-import", "--quiet", "--force", "--done", stdin=b"".join(lines)).decode().split()
        return out[0], out[3]

    def advance(self, branch: str, old: str, new: str) -> None:
        """Move a branch, only if it is still at `old`."""
        self._write("update-ref", "-m", "arstate", f"refs/heads/{branch}", new, old)

    def start_branch(self, name: str, head: str) -> None:
        """Switch to a new branch at HEAD, touching neither the index nor the tree."""
        self.advance(name, "", head)
        self._write("symbolic-ref", "-m", "arstate: init", "HEAD", f"refs/heads/{name}")

    def switch(self, branch: str) -> None:
        """Git refuses where that would overwrite a file that is not committed."""
        self._write("switch", "-q", "--no-overwrite-ignore", branch)

    def delete_refs(self, refs: Iterable[str]) -> None:
        self._write("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs).encode())

    def pack(self) -> None:
        """Pack loose objects and refs, which take a disk block each. Nothing is pruned."""
        self._write("repack", "-d", "-l", "-q", "--no-write-bitmap-index", check=False)
        self._write("pack-refs", "--all", check=False)

    # What commits hold

    def entries(self, commit: str, paths: Sequence[str]) -> Entries:
        """These files as a commit has them."""
        if not paths:
            return {}
        named = paths if len(paths) < 200 else ["."]
        blobs = _blobs(_git(self.folder, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *named), 2)
        return {path: blobs.get(path) for path in paths}

    def content(self, blob: Blob | None) -> bytes:
        return _git(self.top, "cat-file", "blob", blob.id) if blob else b""

    def blob_ids(self, commit: str) -> set[str]:
        return {blob.id for blob in _blobs(_git(self.top, "ls-tree", "-r", "-z", commit), 2).values()}

    def found_in(self, commit: str, lines: Iterable[bytes]) -> set[bytes]:
        """Those of these lines that are somewhere in a commit's texts."""
        form = ("-h", "-o", "-I", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        out = _git(self.top, "grep", *form, "-F", "-f", "-", commit, "--", stdin=b"\n".join(lines), check=False)
        return set(out.split(b"\n"))

    def add_content(self, data: bytes) -> str:
        return self._write("hash-object", "-w", "--stdin", stdin=data).decode().strip()

    def read(self, ref: str, folder: str) -> bytes:
        """The files of a folder in a commit, joined in the order of their names."""
        blobs = _blobs(_git(self.top, "ls-tree", "-z", f"{ref}:{folder}", check=False), 2)
        return _git(self.top, "show", "--no-textconv", *(blob.id for blob in blobs.values())) if blobs else b""

    def changes(self, older: str, newer: str) -> list[str]:
        return _rows(_git(self.folder, "diff-tree", "-r", "-z", "--name-only", "--relative", older, newer))

    def diff(self, older: str, newer: str) -> str:
        return _git(self.folder, "diff-tree", "-p", "-M", *_PLAIN_DIFF, older, newer, ".").decode(errors="replace")

    def blob_diff(self, old: Blob, new: Blob) -> bytes:
        """With no lines of context."""
        return _git(self.top, "diff", "-U0", "--inter-hunk-context=0", *_PLAIN_DIFF, old.id, new.id)

    def patches(self, commits: list[str]) -> dict[str, str]:
        """Each commit's diff, by its full hash. Commits that are gone are left out."""
        if not commits:
            return {}
        asked = ("log", "--no-walk", "--stdin", "--ignore-missing", "--no-show-signature", "--format=%x00%H", "-p")
        out = _git(self.top, *asked, *_PLAIN_DIFF, stdin="\n".join(commits).encode())
        parts = (part.decode(errors="replace").partition("\n") for part in out.split(b"\0")[1:])
        return {commit: patch.lstrip("\n") for commit, _, patch in parts}

    # The working tree

    def unfinished(self) -> str | None:
        """The merge, rebase or the like that is in progress."""
        return next((name for mark, name in _UNFINISHED.items() if (self.git_dir / mark).exists()), None)

    def index_lock(self) -> Path | None:
        """The index's lock file, if it outlasts the moment for which an editor's `git status` holds it."""
        lock = self.git_dir / "index.lock"
        for _ in range(40):
            if not lock.exists():
                return None
            time.sleep(0.05)
        return lock

    def quick_status(self) -> Status:
        """What `git status` says, blind spots included."""
        form = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
        listed = ("--ignore-submodules=untracked", "-uall", "--ignored=matching")
        status = Status()
        for row in _rows(_git(self.folder, "status", *form, *listed, "--", ".")):
            kind = row[0]
            fields = row.split(" ", {"1": 8, "u": 10, "#": 2}.get(kind, 1))
            path = fields[-1].removeprefix(self.prefix)
            if fields[:2] == ["#", "branch.oid"]:
                status.head = fields[2].replace("(initial)", "")
            elif fields[:2] == ["#", "branch.head"]:
                status.branch = fields[2].replace("(detached)", "")
            elif kind == "!":
                status.ignored.add(path)
            elif kind == "?":
                status.new.add(path.rstrip("/"))
                if path.endswith("/"):
                    status.nested.add(path.rstrip("/"))
            elif kind != "#":
                (status.new if "A" in fields[1] else status.changed).add(path)
                if fields[1] not in (".M", ".D", ".T"):
                    status.staged.add(path)
                if fields[2].startswith("S"):
                    status.nested.add(path)
        return status

    def status(self) -> Status:
        """With the edits that git was told to overlook, and the renames that it misses where case is ignored."""
        status = self.quick_status()
        # Each row is: flag, mode, blob and stage, a tab, and the path.
        listing = os.fsdecode(b"\0" + _git(self.folder, "ls-files", "-z", "-v", "-s"))
        status.submodules = re.findall(f"\0. {SUBMODULE_MODE} {_UP_TO_PATH}", listing)
        status.links = re.findall(f"\0. {LINK_MODE} {_UP_TO_PATH}", listing)
        flagged = re.findall(f"\0([a-zS]) {_UP_TO_PATH}", listing)
        # In a sparse checkout, a file with the skip-worktree flag is absent on purpose.
        overlooked = [path for flag, path in flagged if flag not in "Ss" or os.path.lexists(self.folder / path)]
        if overlooked and status.head:
            with self._scratch(self.entries(status.head, overlooked)) as index:
                self._on_index(index, "update-index", "-q", "--refresh", check=False)
                differing = self._on_index(index, "diff-files", "-z", "--name-only", "--relative")
            status.overlooked = set(_rows(differing)) - status.changed
            status.changed |= status.overlooked
        if dict(self.config).get("core.ignorecase") == "true":
            tracked = {path.casefold(): path for path in self.tracked(["."])}
            asked = ("ls-files", "-z", "--others", "--exclude-standard")
            for path in _rows(_git(self.folder, *asked, settings=["core.ignoreCase=false"])):
                if path.casefold() in tracked:
                    status.changed.add(tracked[path.casefold()])
                    status.new.add(path)
        return status

    def refresh(self) -> None:
        """Let git note which files are unchanged, so that later calls of `status` need not read them."""
        self._write("update-index", "-q", "--refresh", check=False)

    def tracked(self, pathspecs: Sequence[str]) -> list[str]:
        return _rows(_git(self.folder, "ls-files", "-z", "--", *pathspecs)) if pathspecs else []

    def holding(self, pattern: str, pathspecs: Sequence[str]) -> list[str]:
        """The tracked texts in which a line matches."""
        asked = ("grep", "-z", "-l", "-I", "--no-color", "--no-full-name", "--no-recurse-submodules", "-E", pattern)
        return _rows(_git(self.folder, *asked, "--", *pathspecs, check=False))

    def untracked(self, pathspecs: Sequence[str]) -> list[str]:
        """Ignored files too."""
        return _rows(_git(self.folder, "ls-files", "-z", "--others", "--", *pathspecs)) if pathspecs else []

    def staged(self, paths: Iterable[str]) -> Entries:
        blobs = _blobs(_git(self.folder, "ls-files", "-z", "-s"), 1)
        return {path: blobs.get(path) for path in paths}

    def stage(self, commit: str, paths: list[str]) -> None:
        """Make the user's index agree with a commit on these paths alone."""
        info = self._index_info(self.entries(commit, paths), Blob("0", "0" * self.id_length))
        self.index_lock()
        self._write("update-index", "--replace", "-z", "--index-info", stdin=info)

    def exclude(self, paths: Iterable[str]) -> None:
        exclude = self.common_dir / "info/exclude"
        listed = files.read(exclude).splitlines()
        patterns = (os.fsencode("/" + re.sub(r"([\\*?\[])", r"\\\1", self.prefix + path)) for path in paths)
        if added := [pattern for pattern in patterns if pattern not in listed]:
            files.append(exclude, b"\n".join(added) + b"\n", sync=False)

    # Between the working tree and git's objects, through an index of our own

    @contextmanager
    def _scratch(self, entries: Entries) -> Iterator[Path]:
        """An index that holds just these files."""
        index = self.store.with_name(f"index-{os.urandom(6).hex()}")
        index.parent.mkdir(exist_ok=True)
        try:
            if info := self._index_info(entries):
                self._on_index(index, "update-index", "-z", "--index-info", stdin=info)
            yield index
        finally:
            index.unlink(missing_ok=True)

    def _index_info(self, entries: Entries, absent: Blob | None = None) -> bytes:
        blobs = ((path, entries[path] or absent) for path in _deletions_first(entries))
        return _stdin_of(f"{blob.mode} {blob.id}\t{self.prefix}{path}" for path, blob in blobs if blob)

    def matching(self, paths: Iterable[str], pathspecs: Sequence[str]) -> set[str]:
        """The paths that the pathspecs match, whether or not they exist."""
        matched: set[str] = set()
        rest = set(paths) if pathspecs else set()
        while rest:  # an index cannot hold both `a` and `a/b`, so one of them waits for the next round
            batch = rest - {str(folder) for path in rest for folder in Path(path).parents}
            rest -= batch
            with self._scratch(dict.fromkeys(batch, Blob("100644", "1" * self.id_length))) as index:
                matched.update(_rows(self._on_index(index, "ls-files", "-z", "--", *pathspecs)))
        return matched

    def blobs_of(self, before: Entries, present: Sequence[str], store: bool = True) -> Entries:
        """The `present` files as `git add` would make them over `before`. Its other paths come back as None."""
        with self._scratch({path: before[path] for path in present}) as index:
            names = _stdin_of(present)
            only_hash = [] if store else ["--info-only"]
            self._on_index(index, "update-index", "--add", "--replace", *only_hash, "-z", "--stdin", stdin=names)
            blobs = _blobs(self._on_index(index, "ls-files", "-z", "-s"), 1)
        return {path: blobs.get(path) for path in before}

    def converted(self, paths: list[str]) -> set[str]:
        """Those of these files whose bytes git may change on the way in or out."""
        if dict(self.config).get("core.autocrlf", "false") != "false":
            return set(paths)
        asked = ("check-attr", "-z", "--stdin", "filter", "text", "eol", "ident", "working-tree-encoding")
        rows = _rows(_git(self.folder, *asked, stdin=_stdin_of(paths)))
        return {
            path for path, value in zip(rows[::3], rows[2::3], strict=True) if value not in ("unspecified", "unset")
        }

    def altered_by_checkout(self) -> set[str]:
        """The tracked files that a checkout may not give back as they are. LFS is a filter that loses nothing."""
        asked = ("check-attr", "-z", "--stdin", "filter")
        tracked = self.tracked(["."])
        rows = _rows(_git(self.folder, *asked, stdin=_stdin_of(tracked)))
        lossless = ("unspecified", "unset", "lfs")
        found = {path for path, value in zip(rows[::3], rows[2::3], strict=True) if value not in lossless}
        converted = self.converted(tracked)
        is_auto = dict(self.config).get("core.autocrlf", "false") not in ("false", "input")
        # Each row is: the line ends in the index, those in the tree, the attributes, a tab, and the path.
        for row in _rows(_git(self.folder, "ls-files", "-z", "--eol")) if converted else ():
            info, path = row.split("\t", 1)
            in_index, in_tree = (column[2:] for column in info.split()[:2])
            is_crlf = in_index == "lf" and ("eol=crlf" in info or (is_auto and "eol=lf" not in info))
            if path in converted and in_tree != ("crlf" if is_crlf else in_index):
                found.add(path)
        return found

    def export(self, entries: Entries, destination: Path) -> None:
        """Write the files below `destination`/`prefix`, as a checkout would."""
        if any(entries.values()):
            with self._scratch(entries) as index:
                self._on_index(index, "checkout-index", "-a", "-f", f"--prefix={destination}/")

    # Worktrees of our own

    def add_worktree(self, path: Path, commit: str) -> None:
        self._write("worktree", "add", "-q", "--force", "--detach", str(path), commit)

    def remove_worktree(self, path: Path) -> None:
        self._write("worktree", "remove", "--force", "--force", str(path), check=False)

    def move_head(self, commit: str) -> None:
        """Turn what an agent has committed in its worktree back into edits."""
        self._write("update-ref", "--no-deref", "HEAD", commit)

    def reset(self, commit: str) -> None:
        """Make an agent's worktree equal to a commit, sparing its dot-folders. Never for a user's tree."""
        self._write("checkout", "-q", "--force", "--detach", commit)
        self._write("clean", "-q", "-f", "-f", "-d", "-e", f"/{self.prefix}.*/")
