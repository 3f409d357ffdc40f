"""The `--install` command to suggest. It must also remove a package that the manifests no longer name."""

import os
import shlex
import sys

from arstate.tree import dependencies
from arstate.tree.git import Repo, Status

_NODE = ("package.json", "package-lock.json", "npm-shrinkwrap.json")


def suggested(repo: Repo, status: Status, manifests: set[str]) -> str | None:
    """None where no line is known that is sure to install these, and where the commands would see it."""
    if manifests.issubset(_NODE):
        others = ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
        return None if any((repo.folder / name).exists() for name in others) else "npm ci"
    if manifests <= {"pyproject.toml", "uv.lock"} and (repo.folder / "uv.lock").exists():
        return "uv sync --locked"
    environments = [folder for folder in dependencies.folders(repo, status) if (folder / "pyvenv.cfg").exists()]
    # Clearing the environment that arstate runs in would end the session.
    if manifests == {"requirements.txt"} and len(environments) == 1 and not environments[0].samefile(sys.prefix):
        venv = shlex.quote(os.path.relpath(environments[0], repo.folder))
        return f"python3 -m venv --clear {venv} && {venv}/bin/pip install -r requirements.txt"
    return None
