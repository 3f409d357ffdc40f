"""Installed packages: where they are, whether they have changed, and which of them lead back into the project."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from arstate import files
from arstate.tree import disk
from arstate.tree.git import Repo, Status


def folders(repo: Repo, status: Status) -> set[Path]:
    """The node_modules folders and virtual environments in the session's folder, and above it in the repository."""
    found = {repo.folder / Path(entry).parts[0] for entry in status.new | status.ignored if entry}
    found.update(repo.folder / entry for entry in status.ignored if entry.endswith("/"))
    for parent in Path(repo.prefix).parents:
        found.update((repo.top / parent).iterdir())
    return {folder for folder in found if folder.is_dir() and disk.is_dependency_folder(folder)}


def _package_folders(repo: Repo, status: Status) -> list[Path]:
    """Each node_modules and site-packages, with those of the Python on the PATH."""
    roots = folders(repo, status)
    if python := shutil.which("python3"):
        roots.add(Path(python).parent.parent)
    found = [root for root in roots if root.name == "node_modules"]
    return sorted([*found, *(site for root in roots for site in root.glob("lib/python*/site-packages"))])


def package_names(repo: Repo, status: Status) -> set[str]:
    entries = (entry.name for folder in _package_folders(repo, status) for entry in folder.iterdir())
    return {name.removesuffix(".py") for name in entries if re.fullmatch(r"[@a-zA-Z][\w-]*(\.py)?", name)}


def digest(repo: Repo, status: Status, manifests: Iterable[str]) -> str:
    """Changes when a package is installed, upgraded or removed, or one of the manifests changes."""
    described: list[object] = [(path, disk.sha256_of(repo.folder / path)) for path in sorted(manifests)]
    for folder in _package_folders(repo, status):
        # Python writes its bytecode into the packages themselves, so only the installer's records are looked at.
        patterns = ("[!.]*", ".package-lock.json") if folder.name == "node_modules" else ("*.dist-info", "*.pth")
        for entry in sorted(entry for pattern in patterns for entry in folder.glob(pattern)):
            described.append((entry.name, entry.lstat().st_mtime_ns))
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:24]


def redirection(repo: Repo, status: Status, copy: Path) -> dict[str, str]:
    """The environment in which Python runs the code in `copy`, a checkout, where it would have run the project's."""
    on_path = list(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    editable = []
    for site in _package_folders(repo, status):
        for file in site.glob("*.pth"):
            editable += files.read_text(file).splitlines()
        for file in site.glob("__editable__*finder.py"):  # setuptools names each package's folder in this
            editable += map(os.path.dirname, re.findall(r"': '(/[^']+)'", files.read_text(file)))
    ours = [Path(root) for root in on_path + editable if Path(root).is_relative_to(repo.top)]
    search_path = [str(copy / root.relative_to(repo.top)) for root in ours] + on_path
    env = {"UV_NO_SYNC": "1"}  # `uv run` would point the project's own environment at the copy
    if ours:
        env["PYTHONPATH"] = os.pathsep.join(search_path)
    return env
