"""Looking at files without git: whether one is there, whether it has changed, and what a folder holds."""

import hashlib
import itertools
import os
import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arstate.tree import names

MAX_FILE = 100 << 20  # the largest that is hashed or committed
MAX_HASHED = 1 << 30  # in all, for one set of fingerprints
MAX_WALKED = 2000  # files of one folder that is only watched


@dataclass(frozen=True)
class Fingerprint:
    size: int
    mtime_ns: int
    ctime_ns: int
    sha256: str = ""

    @classmethod
    def of(cls, file: Path | str) -> "Fingerprint | None":
        """None where there is no such file."""
        try:
            stat = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def to_json(self) -> list[Any]:
        return [self.size, self.mtime_ns, self.ctime_ns, self.sha256]


Fingerprints = dict[str, Fingerprint | None]


def sha256_of(file: Path) -> str:
    if not file.is_file():
        return ""
    hashed = hashlib.sha256()
    with file.open("rb") as opened:
        while piece := opened.read(1 << 20):
            hashed.update(piece)
    return hashed.hexdigest()[:24]


def fingerprints(folder: Path, paths: Iterable[str], hashed: bool = False) -> Fingerprints:
    """With `hashed`, the contents of the smaller files are noted too, so that a mere `touch` is no change."""
    prints = {path: Fingerprint.of(os.path.join(folder, path)) for path in paths}  # pathlib costs more than the call
    present = {path: seen for path, seen in prints.items() if seen and hashed}
    room = MAX_HASHED
    for path, seen in sorted(present.items(), key=lambda item: item[1].size):
        if seen.size <= min(room, MAX_FILE):
            prints[path] = replace(seen, sha256=sha256_of(folder / path))
            room -= seen.size
    return prints


def has_changed(file: Path, then: Fingerprint | None) -> bool:
    now = Fingerprint.of(file)
    if now is None or then is None:
        return now != then
    if now == replace(then, sha256=""):
        return False
    if then.sha256:
        return sha256_of(file) != then.sha256
    return (now.size, now.mtime_ns) != (then.size, then.mtime_ns)


def changed(folder: Path, prints: Mapping[str, Fingerprint | None]) -> set[str]:
    return {path for path, then in prints.items() if has_changed(folder / path, then)}


def now(folder: Path) -> int:
    """The time by the file system's clock, which is coarser than ours, and on a network drive another."""
    folder.mkdir(parents=True, exist_ok=True)
    clock = folder / "clock"
    clock.touch()
    return clock.stat().st_mtime_ns


def present(root: Path, path: str) -> bool:
    """Whether a file or link is there, under this very name. One beyond a linked folder is somebody else's."""
    file = root
    for name in Path(path).parts:
        if file != root and file.is_symlink():
            return False
        may_ignore_case = name.swapcase() != name and os.path.lexists(file / name.swapcase())
        if may_ignore_case and name not in os.listdir(file):
            return False
        file /= name
    return file.is_symlink() or file.is_file()


def is_dependency_folder(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def walk(root: Path, entry: str, limit: int | None = MAX_WALKED) -> Iterator[str]:
    """The first files in a folder, without caches, dependencies and .git; or the entry itself, if it is a file."""
    if entry.endswith("/"):
        return itertools.islice(_walk(root, entry), limit)
    return iter([entry])


def _walk(root: Path, entry: str) -> Iterator[str]:
    if names.CACHE.search(entry) or is_dependency_folder(root / entry):
        return
    folders = []
    with suppress(OSError), os.scandir(root / entry) as children:  # it may be unreadable, or gone meanwhile
        for child in children:
            if child.name == ".git":
                continue
            if child.is_dir(follow_symlinks=False):
                folders.append(f"{entry}{child.name}/")
            else:
                yield entry + child.name
    for folder in folders:
        yield from _walk(root, folder)


def walk_through_links(root: Path, entry: str, top: Path, limit: int) -> list[str]:
    """As `walk`, and by their full paths the first files behind those of its links that lead out of `top`."""
    found = list(walk(root, entry, limit))
    behind: dict[str, None] = {}
    waiting = found.copy()
    while waiting and len(behind) < MAX_WALKED:
        link = os.path.join(root, waiting.pop())
        if not os.path.islink(link):
            continue
        target = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
        if lies_apart(target, top):
            new = [path for path in walk(root, target + "/" if os.path.isdir(target) else target) if path not in behind]
            behind |= dict.fromkeys(new)
            waiting += new
    return [*found, *behind]


def lies_apart(path: str, top: Path) -> bool:
    """Whether a full path is outside `top`, and no place in which all sorts of things change, as /tmp and /proc are."""
    if os.path.isdir(path):
        path = os.path.realpath(path)
        shared = (top, os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp")
        if any(Path(folder).resolve().is_relative_to(path) for folder in shared):
            return False
    return not any(names.is_within(path, folder) for folder in (str(top), "/dev", "/proc", "/sys"))


def copy(source: Path, target: Path) -> None:
    """With its mode and time. A link stays a link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def touch(root: Path, paths: Iterable[str]) -> None:
    """The kernel's own stamp is a few milliseconds coarse, and `make` rebuilds only what is strictly newer."""
    now_ns = time.time_ns()
    for path in paths:
        if present(root, path):
            os.utime(root / path, ns=(now_ns, now_ns), follow_symlinks=False)


def remove(root: Path, path: str) -> None:
    """Remove a file, and the folders that this leaves empty: one would still import as a package."""
    if present(root, path):
        (root / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (root / folder).rmdir()


def set_aside(store: Path, sources: Mapping[str, Path]) -> Path | None:
    """Save files, by their paths in the project, in a tar file that git does not hold. Returns it, if there are any."""
    existing = {path: source for path, source in sources.items() if os.path.lexists(source)}
    if not existing:
        return None
    archive = store / "set-aside" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.tar"
    archive.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tarfile.open(archive, "w") as tar:
        for path, source in existing.items():
            tar.add(source, arcname=path)
    return archive
