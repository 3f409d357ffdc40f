"""Know a file that is not in git again by its content, after it was moved or copied, and edited too.

A file's date or inode cannot tell: tar gives a new file an old date, and `sed -i` gives an old file a new inode.
`init` and `on` take the note, so that a run looks up only the files of its edit, and walks no folder.
"""

import filecmp
import os
import re
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from arstate import files
from arstate.tree import disk, names
from arstate.tree.git import Repo, Status

MAX_SAMPLED = 3000  # files; the others are known only unedited
SAMPLE = 16  # lines of each
MAX_READ = 1 << 20  # of a file of the edit
SHELVES = 64  # the note is split by the files' sizes, and only those parts are read that may match
# Fewer bytes than these are alike by chance.
TELLING = 32
TELLING_ALONE = 4  # as the whole of a new file


def _lines(content: bytes) -> dict[int, bytes]:
    return {zlib.crc32(line): line for line in map(bytes.strip, content.splitlines()) if line}


def _may_mirror_the_code(path: str) -> bool:
    """A build or an editor keeps copies of the agent's own edits."""
    return bool(names.TOOL_FOLDER.search(path) or names.BUILT.search(re.sub(r"(^|/)\.+", r"\1", path)))


class Belongings:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.folder = repo.folder
        self.store = repo.store / "belongings"
        self.by_size: dict[int, dict[int, list[str]]] = {}

    def note(self, groups: Iterable[list[str]]) -> None:
        """Each group is a file, or the files of a folder. Small groups are sampled first."""
        shelves: dict[int, list[str]] = {}
        samples: dict[str, list[int]] = {}
        for path in (path for group in sorted(groups, key=len) for path in group):
            with suppress(OSError):  # it may be unreadable, or gone meanwhile
                stat = os.lstat(os.path.join(self.folder, path))
                shelves.setdefault(stat.st_size % SHELVES, []).append(f"\0{stat.st_size} {stat.st_mtime_ns} {path}")
                if len(samples) < MAX_SAMPLED and not _may_mirror_the_code(path):
                    start = names.first_bytes(self.folder / path)
                    samples[path] = [] if b"\0" in start else sorted(_lines(start))[:SAMPLE]
        shutil.rmtree(self.store, ignore_errors=True)
        for shelf, rows in shelves.items():
            files.write(self.store / str(shelf), os.fsencode("".join(rows)), sync=False)
        if samples:
            files.write_json(self.store / "samples.json", samples)

    def same(self, path: str, seen: disk.Fingerprint, is_new: bool) -> Iterator[str]:
        """The noted files that this one equals."""
        if not (marked := self._of_size(seen.size)):
            return
        yield from marked.get(seen.mtime_ns, ())
        if seen.size >= (TELLING_ALONE if is_new else TELLING):
            for noted in marked.get(hash(names.first_bytes(self.folder / path)), ()):
                may_count = noted != path and (is_new or not _may_mirror_the_code(noted))
                if may_count and filecmp.cmp(self.folder / noted, self.folder / path, shallow=False):
                    yield noted

    def _of_size(self, size: int) -> dict[int, list[str]]:
        """The noted files of a size, by a hash of their start. Those that are gone have left only their time."""
        if size not in self.by_size:
            marked = self.by_size[size] = {}
            shelf = files.read(self.store / str(size % SHELVES))
            for mtime_ns, name in re.findall(rb"\x00%d (-?\d+) ([^\x00]*)" % size, shelf):
                noted = os.fsdecode(name)
                with suppress(OSError):
                    if not os.path.lexists(self.folder / noted):
                        marked.setdefault(int(mtime_ns), []).append(noted)
                    elif start := names.first_bytes(self.folder / noted):
                        marked.setdefault(hash(start), []).append(noted)
        return self.by_size[size]

    def alike(self, paths: Collection[str], status: Status, but: set[str]) -> Iterator[tuple[str, str]]:
        """Those that hold much of a noted file, each with that file. Lines that are committed anyway do not count."""
        samples = files.read_json(self.store / "samples.json") if paths else {}
        holders: dict[int, list[str]] = {}
        for noted in samples.keys() - but:
            for key in samples[noted]:
                holders.setdefault(key, []).append(noted)
        for path in paths if holders else ():
            lines = _lines(names.first_bytes(self.folder / path, MAX_READ))
            lines = {key: line for key, line in lines.items() if key in holders}
            sharing = {noted for key in lines for noted in holders[key]} - {path}
            suspects = self._held({noted: samples[noted] for noted in sharing}, lines)
            if suspects and path in status.changed:  # most often a backup of this very file; that spares the search
                before = _lines(self.repo.content(self.repo.entries(status.head, [path])[path]))
                lines = {key: line for key, line in lines.items() if key not in before}
                suspects = self._held(suspects, lines)
            if suspects:
                committed = self.repo.found_in(status.head, lines.values())
                suspects = self._held(suspects, {key: line for key, line in lines.items() if line not in committed})
            if suspects:
                yield path, min(suspects)

    def _held(self, samples: dict[str, list[int]], lines: dict[int, bytes]) -> dict[str, list[int]]:
        """The samples of which these lines hold over half. Where the file is gone, a quarter is sign enough."""
        held = {}
        for noted, sample in samples.items():
            if shared := lines.keys() & sample:
                size = sum(len(lines[key]) + 1 for key in shared)
                is_most = 2 * len(shared) > len(sample) and size >= TELLING
                is_some = 4 * len(shared) >= len(sample) and 4 * size >= TELLING
                if is_most or (is_some and not os.path.lexists(self.folder / noted)):
                    held[noted] = sample
        return held
