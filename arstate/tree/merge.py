"""Carry a commit's change over to other code. Unlike in git's own merge, edits to neighbouring lines go together."""

import io
import itertools
import re
from dataclasses import dataclass

from arstate.tree.git import Blob, Entries, Repo


class Conflict(Exception):
    """Both changed the same lines."""


@dataclass(frozen=True, order=True)
class Hunk:
    """The old lines from `start` up to `end`, counted from 0, and the new lines in their place."""

    start: int
    end: int
    new_start: int
    lines: tuple[bytes, ...]


def lines_of(repo: Repo, blob: Blob | None) -> list[bytes]:
    return io.BytesIO(repo.content(blob)).readlines()


def hunks(repo: Repo, old: Blob | None, new: Blob | None) -> list[Hunk]:
    """A binary, new or deleted file is one hunk."""
    new_lines = lines_of(repo, new)
    diff = repo.blob_diff(old, new) if old and new else b"Binary files"
    if re.search(rb"(?m)^Binary files", diff):
        return [Hunk(0, len(lines_of(repo, old)), 0, tuple(new_lines))]
    found = []
    for header in re.finditer(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff):
        start, end = _span(header[1], header[2])
        new_start, new_end = _span(header[3], header[4])
        found.append(Hunk(start, end, new_start, tuple(new_lines[new_start:new_end])))
    return found


def _span(first: bytes, count: bytes | None) -> tuple[int, int]:
    """A diff counts lines from 1, leaves out a count of 1, and names the line before an empty span."""
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return start, start + length


def carry_over(repo: Repo, head: str, steps: list[tuple[str, str]]) -> Entries:
    """The files that differ from `head` once the change of each step, from one commit to another, is made on it."""
    merged: Entries = {}
    for older, newer in steps:
        paths = repo.changes(older, newer)
        base = repo.entries(older, paths)
        theirs = repo.entries(newer, paths)
        ours = repo.entries(head, paths) | merged
        merged |= {path: _merge_file(repo, base[path], ours[path], theirs[path]) for path in paths}
    at_head = repo.entries(head, list(merged))
    return {path: blob for path, blob in merged.items() if blob != at_head[path]}


def _merge_file(repo: Repo, base: Blob | None, ours: Blob | None, theirs: Blob | None) -> Blob | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs):
        raise Conflict
    both = [*hunks(repo, base, ours), *hunks(repo, base, theirs)]
    edits = sorted({(hunk.start, hunk.end, hunk.lines) for hunk in both})
    for (start, end, _), (next_start, next_end, _) in itertools.pairwise(edits):
        # Two insertions at one place have no order.
        if next_start < end or (start, end) == (next_start, next_end):
            raise Conflict
    lines = lines_of(repo, base)
    for start, end, replacement in reversed(edits):
        lines[start:end] = replacement
    if not all(line.endswith(b"\n") for line in lines[:-1]):
        raise Conflict
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    return Blob(mode, repo.add_content(b"".join(lines)))
