"""Where each host reads its skill, command, plugin and hooks, and what belongs there."""

from __future__ import annotations

import glob
import os
import re
import shutil
from argparse import ArgumentParser
from collections.abc import Iterable

from arstate import files, layout
from arstate.errors import Refused
from arstate.hosts import claim, settings, trees
from arstate.hosts.agents import HOSTS, repository

SKILL = os.path.join("skills", "autoresearch")


def arguments(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=f"{', '.join(HOSTS)} (default: {default})")
    parser.add_argument("--project", action="store_true", help="in this repository, not in your own configuration")


def named(hosts: list[str]) -> list[str]:
    if unknown := [host for host in hosts if host not in HOSTS]:
        raise Refused(f"there is no host {unknown[0]!r}.", f"Name any of {', '.join(HOSTS)}.")
    return list(dict.fromkeys(hosts))


def present() -> list[str]:
    return [host for host in HOSTS if shutil.which(host) or os.path.isdir(config(host))]


def project_root() -> str:
    return repository(os.getcwd()) or os.getcwd()


def config(host: str, project: bool = False) -> str:
    if project:
        return os.path.join(project_root(), f".{host}")
    variable, default = {
        "claude": ("CLAUDE_CONFIG_DIR", "~/.claude"),
        "codex": ("CODEX_HOME", "~/.codex"),
        "opencode": ("OPENCODE_CONFIG_DIR", os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")),
    }[host]
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def skill(host: str, project: bool) -> str:
    return os.path.join(config("agents" if project and host == "codex" else host, project), SKILL)


def hook_files(hosts: Iterable[str], project: bool) -> dict[str, str]:
    """By host, the file that lists its hooks. One that cannot be read is refused here, before anything is written."""
    names = {"claude": "settings.json", "codex": "hooks.json"}
    found = {host: os.path.join(config(host, project), names[host]) for host in hosts if host in names}
    for path in found.values():
        settings.load(path)
    return found


def profile() -> str:
    """Codex reads profiles from its own folder only, so this is there for `--project` too."""
    return os.path.join(config("codex"), "autoresearch.config.toml")


def contents(host: str, project: bool) -> dict[str, trees.Tree]:
    """Each file or folder that is wholly ours, and what it holds."""
    folder, ours = skill(host, project), trees.read(layout.packed(SKILL))
    found = {folder: ours}
    if host == "codex":
        found[profile()] = trees.read(layout.packed("plugins", os.path.basename(profile())))
    if host == "opencode":
        plugin, command = "plugins/autoresearch-context.ts", "commands/autoresearch.md"
        found[os.path.join(config(host, project), plugin)] = trees.read(layout.packed(plugin))
        # The command carries the skill's text: by name, OpenCode picks at random among all the hosts' copies.
        shown = os.path.relpath(folder, project_root()) if project else folder
        base = os.fsencode(f"The skill's files are in {shown}\n")
        body = ours["SKILL.md"].split(b"\n---\n", 1)[-1]
        found[os.path.join(config(host, project), command)] = {".": files.read(layout.packed(command)) + base + body}
    return found


def codex_projects(add: str = "") -> list[str]:
    """The copies that `--project` made, which a later copy for the user would clash with."""
    path = os.path.join(claim.state_folder(), "codex-projects")
    if add:
        files.append(path, os.fsencode(add) + b"\n")
    return os.fsdecode(files.read(path)).splitlines()


def codex_copies(project: bool) -> list[str]:
    """The skills of our name that Codex finds in the user's configuration, or else in this repository."""
    roots = [config("codex"), os.path.expanduser("~/.agents")]
    if project:
        roots = [root for name in ("agents", "codex") if (root := config(name, True)) not in roots]
    found = [path for root in roots for path in glob.glob(os.path.join(glob.escape(root), "skills", "*", "SKILL.md"))]
    name = re.compile(rb"""^name: *["']?autoresearch["']?\s*$""", re.MULTILINE)
    return [os.path.dirname(path) for path in found if name.search(files.read(path))]
