"""A copy of the session's files under `refs/autoresearch/<session>/records`, which outlives `git clean -fdx`.

Files are held in chunks, so that adding a record stores one chunk however long the log is.
"""

import codecs
import json
import zlib
from typing import NamedTuple

from arstate import files, layout
from arstate.tree.git import GitError, Repo

FILES = (layout.LOG, layout.EVENTS, layout.WORKLOG, layout.OBJECTIVE, layout.IDEAS, *layout.SCRIPTS)
_CHUNK = 16_384


class Held(NamedTuple):
    """What the refs hold of a file. It tells whether the file still agrees with them, without a call of git."""

    size: int = 0
    checksum: int = 0

    def begins(self, data: bytes) -> bool:
        return zlib.crc32(data[: self.size]) == self.checksum

    def equals(self, data: bytes) -> bool:
        return len(data) == self.size and self.begins(data)


def lost_lines(held: bytes, data: bytes) -> list[int]:
    """The numbers of the lines that the refs hold and a file lacks, whatever its line ends and byte-order mark."""
    present = set(data.removeprefix(codecs.BOM_UTF8).splitlines())
    lines = enumerate(held.removeprefix(codecs.BOM_UTF8).splitlines(), 1)
    return [number for number, line in lines if line.strip() and line not in present]


class Mirror:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._path = repo.store / "mirror.json"
        with files.reading_state(self._path) as saved:
            self.session: str | None = saved.get("session")
            self._held = {name: Held(*map(int, sums)) for name, sums in saved.get("sums", {}).items()}

    @property
    def ref(self) -> str:
        return f"refs/autoresearch/{self.session}/records"

    def follow(self, session: str | None) -> None:
        if session != self.session:
            self.session = session
            self._held = {}
            files.write_json(self._path, {"session": session})

    def newest_session(self) -> str | None:
        """That of this folder and branch, for a clone that has only the refs."""
        subject = json.dumps([self.repo.prefix, self.repo.branch()])
        refs = self.repo.refs("refs/autoresearch/*/records")
        return next((name.split("/")[2] for name, said in refs if said == subject), None)

    def held(self, name: str) -> Held:
        return self._held.get(name, Held())

    def read(self, name: str) -> bytes:
        return self.repo.read(self.ref, name.lstrip(".")) if self.session else b""

    def is_named_in(self, log: bytes) -> bool:
        return self.session is not None and self.session.encode() in log

    def owns(self, log: bytes) -> bool:
        """Whether a log is this session's, though it may be cut before the session's id."""
        return self.is_named_in(log) or self.read(layout.LOG).startswith(log)

    def update(self, branch: str) -> None:
        parent = self.ref if self._held else self.repo.resolve(self.ref)
        edits: dict[str, bytes | None] = {}
        for name in FILES:
            edits |= self._take(name)
        if not edits:
            return
        try:
            self.repo.commit(self.ref, parent, json.dumps([self.repo.prefix, branch]), edits, own=True)
        except GitError:
            if not parent or self.repo.resolve(parent):
                raise
            self._held = {}  # the ref was deleted, so everything must be stored again
            self.update(branch)
        files.write_json(self._path, {"session": self.session, "sums": self._held}, sync=False)

    def _take(self, name: str) -> dict[str, bytes | None]:
        """Count a file as held, and return the edits to the refs that make it so."""
        source = self.repo.folder / name
        if name in layout.SCRIPTS:  # held as they were measured, whatever has been done to them since
            source = self.repo.store / "guarded" / files.copy_name(name)
        data = files.read(source) if source.is_file() else b""
        held = self.held(name)
        if not data or held.equals(data):
            return {}
        self._held[name] = Held(len(data), zlib.crc32(data))
        folder = name.lstrip(".")
        unchanged = held.size if held.begins(data) else 0
        edits: dict[str, bytes | None] = {} if unchanged else {folder: None}
        for start in range(unchanged - unchanged % _CHUNK, len(data), _CHUNK):
            edits[f"{folder}/{start:012}"] = data[start : start + _CHUNK]
        return edits
