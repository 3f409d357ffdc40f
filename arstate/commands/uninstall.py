"""`arstate uninstall`: takes out what `install` put in. No session is touched."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from arstate.hosts import places, settings, trees
from arstate.hosts.agents import HOSTS


def arguments(parser: ArgumentParser) -> None:
    places.arguments(parser, "all")


def main(args: Namespace) -> None:
    hosts = places.named(args.hosts) or HOSTS
    hooks = places.hook_files(hosts, args.project)
    for host in hosts:
        print(f"{host}:")
        contents = places.contents(host, args.project).items()
        taken = [
            trees.take(path, tree) for path, tree in contents if path != places.profile() or not _codex_has_skill()
        ]
        if host in hooks:
            taken.append(settings.remove(hooks[host]))
        if not any(taken):
            print("  nothing to remove")
    print("Sessions, their logs and their branches are kept.")


def _codex_has_skill() -> bool:
    """The one profile serves the user's copy and every project's."""
    return any(os.path.exists(path) for path in [places.skill("codex", project=False), *places.codex_projects()])
