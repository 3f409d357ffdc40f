"""Installed packages: where they are, whether they have changed, and which of them lead back into the project."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from arstate import files
from arstate.tree import disk
from arstate.tree.git import Repo, Status

CACHES = (".cache", ".vite")  # in node_modules: what the project's tools write there, and no package


def folders(repo: Repo, status: Status) -> set[Path]:
    """The node_modules folders and virtual environments in the session's folder, and above it in the repository."""
    found = {repo.folder / Path(entry).parts[0] for entry in status.new | status.ignored if entry}
    found.update(repo.folder / entry for entry in status.ignored if entry.endswith("/"))
    for parent in Path(repo.prefix).parents:
        found.update((repo.top / parent).iterdir())
    return {folder for folder in found if folder.is_dir() and disk.is_dependency_folder(folder)}


def package_folders(repo: Repo, status: Status) -> list[Path]:
    """Each node_modules and site-packages, with those of the Python on the PATH."""
    roots = folders(repo, status)
    if python := shutil.which("python3"):
        roots.add(Path(python).parent.parent)
    found = [root for root in roots if root.name == "node_modules"]
    return sorted([*found, *(site for root in roots for site in root.glob("lib/python*/site-packages"))])


def package_names(repo: Repo, status: Status) -> set[str]:
    entries = (entry.name for folder in package_folders(repo, status) for entry in folder.iterdir())
    return {name.removesuffix(".py") for name in entries if re.fullmatch(r"[@a-zA-Z][\w-]*(\.py)?", name)}


def digest(repo: Repo, status: Status, manifests: Iterable[str]) -> str:
    """Changes when a package is installed, upgraded or removed, or one of the manifests changes."""
    described: list[object] = [(path, disk.sha256_of(repo.folder / path)) for path in sorted(manifests)]
    for folder in package_folders(repo, status):
        # Python writes its bytecode into the packages themselves, so only the installer's records are looked at.
        patterns = ("[!.]*", ".package-lock.json") if folder.name == "node_modules" else ("*.dist-info", "*.pth")
        for entry in sorted(entry for pattern in patterns for entry in folder.glob(pattern)):
            described.append((entry.name, entry.lstat().st_mtime_ns))
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:24]


def redirection(repo: Repo, status: Status, copy: Path) -> dict[str, str]:
    """The environment in which Python runs the code in `copy`, a checkout, where it would have run the project's."""
    on_path = list(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    roots = list(on_path)
    packages = []
    for site in package_folders(repo, status):
        for file in site.glob("*.pth"):
            roots += files.read_text(file).splitlines()
        for file in site.glob("__editable__*finder.py"):  # setuptools names each package's folder in this
            packages += re.findall(r"': \[?'(/[^']+)'", files.read_text(file))
    roots += map(os.path.dirname, packages)
    ours = [Path(place) for place in roots + packages if Path(place).is_relative_to(repo.top)]
    copies = {str(place): str(copy / place.relative_to(repo.top)) for place in ours}
    env = {"UV_NO_SYNC": "1"}  # `uv run` would point the project's own environment at the copy
    if copies:
        first = [copies[root] for root in map(os.path.normpath, roots) if root in copies]
        rest = [root for root in on_path if os.path.normpath(root) not in copies]
        env["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).with_name("redirect")), *first, *rest])
        env["ARSTATE_REDIRECT"] = json.dumps(copies)
    return env
