"""A copy of the session's files under `refs/autoresearch/<session>/records`, which outlives `git clean -fdx`.

Files are held in chunks, so that adding a record stores one chunk however long the log is.
"""

from __future__ import annotations

import json
import os
import zlib

from arstate import files, layout
from arstate.git import GitError, Repo

FILES = (layout.LOG, layout.EVENTS, layout.WORKLOG, layout.OBJECTIVE, layout.IDEAS, *layout.SCRIPTS)
_CHUNK = 16_384


def store(repo: Repo, *parts: str) -> str:
    """A path in the session's own folder inside .git, which no clone brings along and no benchmark sees."""
    return os.path.join(repo.git_dir, "autoresearch", f"session-{zlib.crc32(os.fsencode(repo.prefix)):08x}", *parts)


def lost_lines(held: bytes, data: bytes) -> set[bytes]:
    """The lines that the refs hold and a file lacks, whatever its line ends and byte-order mark."""
    return set(held.splitlines()) - set(data.removeprefix(b"\xef\xbb\xbf").splitlines())


class Mirror:
    def __init__(self, repo: Repo) -> None:
        self.repo, self.path = repo, store(repo, "mirror.json")
        saved = files.read_json(self.path)
        self.session: str | None = saved.get("session")
        self.sums: dict[str, list[int]] = saved.get("sums", {})  # each file's size and checksum

    @property
    def ref(self) -> str:
        return f"refs/autoresearch/{self.session}/records"

    def follow(self, session: str | None) -> None:
        if session != self.session:
            self.session, self.sums = session, {}
            files.write_json(self.path, {"session": session})

    def find(self) -> None:
        """Where .git has only the refs, take the newest session of this folder and branch."""
        subject = json.dumps([self.repo.prefix, self.repo.branch()])
        refs = [name for name, said in self.repo.refs("refs/autoresearch/*/records") if said == subject]
        self.session = self.session or (refs[0].split("/")[2] if refs else None)

    def read(self, name: str) -> bytes:
        return self.repo.read(self.ref, name.lstrip(".")) if self.session else b""

    def named_in(self, log: bytes) -> bool:
        """Whether a log has this session's id in it."""
        return self.session is not None and self.session.encode() in log

    def owns(self, log: bytes, held: bytes) -> bool:
        """Whether a log is this session's, though it may be cut before the id."""
        return held.startswith(log) or self.named_in(log)

    def begins(self, name: str, data: bytes) -> bool:
        """Whether `data` starts with all that is held of this file."""
        size, checksum = self.sums.get(name, (0, 0))
        return zlib.crc32(memoryview(data)[:size]) == checksum

    def equals(self, name: str, data: bytes) -> bool:
        return len(data) == self.sums.get(name, (0, 0))[0] and self.begins(name, data)

    def update(self, branch: str | None) -> None:
        edits: dict[str, bytes | None] = {}
        parent = self.ref if self.sums else self.repo.resolve(self.ref)
        for name in FILES:
            # The scripts are held as they were measured, whatever has been done to them since.
            source = (
                store(self.repo, "guarded", files.slot(name))
                if name in layout.SCRIPTS
                else os.path.join(self.repo.folder, name)
            )
            data = files.read(source) if os.path.isfile(source) else b""
            if not data or self.equals(name, data):
                continue
            held = self.sums[name][0] if name in self.sums and self.begins(name, data) else 0
            if not held:
                edits[name.lstrip(".")] = None
            for start in range(held - held % _CHUNK, len(data), _CHUNK):
                edits[f"{name.lstrip('.')}/{start:012}"] = data[start : start + _CHUNK]
            self.sums[name] = [len(data), zlib.crc32(memoryview(data)[held:], self.sums[name][1] if held else 0)]
        if edits:
            try:
                self.repo.commit(self.ref, parent, json.dumps([self.repo.prefix, branch]), edits, own=True)
            except GitError:
                if not parent or self.repo.resolve(parent):
                    raise
                self.sums = {}  # the ref was deleted: store everything again
                return self.update(branch)
            files.write_json(self.path, {"session": self.session, "sums": self.sums}, sync=False)
