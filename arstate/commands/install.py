"""`arstate install`: the skill and its hooks, for each host. It can run again, and starts no host."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from arstate.errors import Refused
from arstate.hosts import places, settings, trees

NEXT = {
    "claude": "start `claude` and type: /autoresearch optimize test runtime",
    "codex": "start `codex -p autoresearch`, trust the two hooks, and type: $autoresearch optimize test runtime",
    "opencode": "start `opencode` and type: /autoresearch optimize test runtime",
}


def arguments(parser: ArgumentParser) -> None:
    places.arguments(parser, "those that are installed")


def main(args: Namespace) -> None:
    hosts = places.named(args.hosts) or places.present()
    if not hosts:
        mend = "Name one, as in `arstate install claude`. Any other agent can be given the text of SKILL.md."
        raise Refused("none of claude, codex and opencode is installed here.", mend)
    hooks = places.hook_files(hosts, args.project)
    for host in hosts:
        print(f"{host}:")
        contents = places.contents(host, args.project)
        if host == "codex":
            skill = contents.pop(places.skill(host, args.project))
            contents = {_only_codex_skill(args.project): skill, **contents}
        for path, tree in contents.items():
            trees.put(path, tree)
        if host in hooks:
            settings.add(hooks[host])
        print(f"  Next, {NEXT[host]}")
    if not shutil.which("arstate") or ("codex" in hosts and not _login_shell_finds_arstate()):
        line = f'export PATH="{os.path.dirname(os.path.abspath(shutil.which("arstate") or sys.argv[0]))}:$PATH"'
        print(f"note: the hosts' shells will not find arstate. Add this to your login profile (~/.profile): {line}")


def _only_codex_skill(project: bool) -> str:
    """Where Codex's copy goes, once all others are out of its sight: of two skills with one name it loads neither."""
    mine, here = places.codex_copies(project=False), places.codex_copies(project=True)
    recorded = places.codex_projects()
    target = mine[0] if project and mine else places.skill("codex", project)
    if project and mine:
        print("  Codex cannot have the skill twice, so your own copy serves this repository too.")
    elif project and target not in recorded:
        places.codex_projects(add=target)
    for path in dict.fromkeys([*mine, *here, *([] if project and not mine else recorded)]):
        if os.path.lexists(path) and _entry(path) != _entry(target):
            trees.set_aside(path)
    return target


def _entry(path: str) -> str:
    """One name for a folder's entry, however the folder is reached: `~/.agents/skills` is often a link."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _login_shell_finds_arstate() -> bool:
    """Codex runs commands in a login shell, and Debian's /etc/profile resets PATH."""
    argv = [os.environ.get("SHELL") or "/bin/sh", "-lc", "command -v arstate"]
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
