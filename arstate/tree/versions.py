"""Whether the installed versions are still those with which the baseline was measured."""

import json
import re
from contextlib import suppress

from arstate import files
from arstate.tree import dependencies, names
from arstate.tree.git import Repo, Status


def installed(repo: Repo, status: Status) -> set[str]:
    """Rows of name, version and place: Python's packages, and those of Node's that a package.json names."""
    rows = set()
    for root in dependencies.package_folders(repo, status):
        for info in root.glob("*-*.dist-info"):
            if b"dir_info" not in files.read(info / "direct_url.json"):  # else it is built from the project, or beside
                name, _, version = info.stem.partition("-")
                rows.add(f"{name} {version} {root}")
        manifest = files.read_text(root.with_name("package.json")) if root.name == "node_modules" else ""
        for name in re.findall(r'"([@\w][\w./-]*)"\s*:\s*"', manifest):
            with suppress(OSError, ValueError, LookupError, TypeError):
                if (root / name).resolve().is_relative_to(root.resolve()):  # else it is one of the project's own
                    rows.add(f"{name} {json.loads((root / name / 'package.json').read_bytes())['version']} {root}")
    return rows


def changed_by_hand(repo: Repo, status: Status, then: set[str]) -> list[str]:
    """In words, the packages that a manifest names and that have another version now, unless it names that one."""
    now = installed(repo, status) if then else set()
    earlier = {(name, root): version for name, version, root in (row.split(" ", 2) for row in then - now)}
    if not earlier:
        return []
    paths = filter(names.MANIFEST.search, repo.tracked([":(top)"]))
    manifests = "\n".join(files.read_text(repo.folder / path) for path in paths)
    found = []
    for name, version, root in (row.split(" ", 2) for row in sorted(now - then)):
        spelled = r"(?i)(?<![\w-])" + "[-_.]".join(map(re.escape, re.split("[-_.]", name))) + r"(?![\w-])"
        pinned = rf"{spelled}(\[.*?\])?(\W|version){{1,30}}{re.escape(version)}(?![\w.])"
        if (name, root) in earlier and re.search(spelled, manifests) and not re.search(pinned, manifests):
            found.append(f"{name} is {version} and was {earlier[name, root]}")
    return found
