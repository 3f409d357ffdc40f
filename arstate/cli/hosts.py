"""`arstate install` and `uninstall`: the skill and its hooks, for each host. Neither touches a session."""

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from arstate.agents.hosts import copies, places, settings
from arstate.agents.hosts.agents import HOSTS
from arstate.errors import Refused

NEXT = {
    "claude": "start `claude` and type: /autoresearch optimize test runtime",
    "codex": "start `codex -p autoresearch`, trust the two hooks, and type: $autoresearch optimize test runtime",
    "opencode": "start `opencode` and type: /autoresearch optimize test runtime",
}


def install_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=f"{', '.join(HOSTS)} (default: all that are here)")
    parser.add_argument("--project", action="store_true", help="in this repository, not in your own configuration")


uninstall_arguments = install_arguments


def install_command(args: Namespace) -> None:
    hosts = args.hosts or [host for host in HOSTS if shutil.which(host) or places.config(host).is_dir()]
    if not hosts:
        advice = "Name one, as in `arstate install claude`. Any other agent can be given the text of SKILL.md."
        raise Refused("none of claude, codex and opencode is installed here.", advice)
    for host, hook_file in _hook_files(hosts, args.project).items():
        print(f"{host}:")
        folder = places.make_room_for_codex(args.project) if host == "codex" else places.skill(host, args.project)
        for path, contents in places.contents(host, args.project, folder).items():
            copies.put(path, contents)
        if hook_file:
            settings.add(hook_file)
        print(f"  Next, {NEXT[host]}")
    on_path = shutil.which("arstate")
    if not on_path or ("codex" in hosts and not _login_shell_finds_arstate()):
        line = f'export PATH="{Path(on_path or sys.argv[0]).absolute().parent}:$PATH"'
        print(f"note: the hosts' shells will not find arstate. Add this to your login profile (~/.profile): {line}")


def uninstall_command(args: Namespace) -> None:
    for host, hook_file in _hook_files(args.hosts or HOSTS, args.project).items():
        print(f"{host}:")
        removed = False
        for path, contents in places.contents(host, args.project, places.skill(host, args.project)).items():
            if path != places.codex_profile() or not _codex_has_skill():
                removed |= copies.remove(path, contents)
        if hook_file:
            removed |= settings.remove(hook_file)
        if not removed:
            print("  nothing to remove")
    print("Sessions, their logs and their branches are kept.")


def _hook_files(hosts: Iterable[str], project: bool) -> dict[str, Path | None]:
    """By host, the file that lists its hooks. Whatever would be refused is refused here, before anything is written."""
    found: dict[str, Path | None] = dict.fromkeys(hosts)
    for host in found:
        if host not in HOSTS:
            raise Refused(f"there is no host {host!r}.", f"Name any of {', '.join(HOSTS)}.")
        if host in places.HOOK_FILES:
            found[host] = path = places.config(host, project) / places.HOOK_FILES[host]
            settings.load(path)
    return found


def _codex_has_skill() -> bool:
    """The one profile serves the user's copy and every project's."""
    return any(path.exists() for path in [places.skill("codex", project=False), *places.codex_project_copies()])


def _login_shell_finds_arstate() -> bool:
    """Codex runs commands in a login shell, and Debian's /etc/profile resets PATH."""
    argv = [os.environ.get("SHELL") or "/bin/sh", "-lc", "command -v arstate"]
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
