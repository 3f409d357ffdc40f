"""`arstate backup`: copy the log and its events, list the copies, or put one back."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from arstate import files, layout, locks, session, text
from arstate.commands import session_folder
from arstate.errors import Refused
from arstate.log import backups, reader, writer
from arstate.views import worklog


def arguments(parser: ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--list", action="store_true", help="list the backups, oldest first")
    action.add_argument("--restore", nargs="?", const="", metavar="NAME", help="put one back (default: the latest)")


def main(args: Namespace) -> None:
    # A deleted log is what backups are for, so the folder may have nothing else.
    folder = os.getcwd() if backups.names(".") and not os.path.lexists(layout.LOG) else session_folder()
    if args.list:
        print("\n".join(f"{name}  {_runs(folder, name)}" for name in backups.names(folder)) or "No backups yet.")
    elif args.restore is None:
        with writer.locked(folder):
            name = backups.save(folder)
        print(f"backed up {_runs(folder, name)} as {name}")
    else:
        name = _choose(folder, args.restore)
        with locks.experiment(folder), session.writing(folder, heal=False):
            replaced = backups.restore(folder, name)
            if story := files.read(path := os.path.join(folder, layout.WORKLOG)):
                files.write(path, worklog.undone(reader.load(folder), story))
        print(f"restored {name}, {_runs(folder, name)}. What it replaced is backup {replaced}.")


def _runs(folder: str, name: str) -> str:
    return text.count(len(reader.parse(reader.read(backups.path(folder, name))).runs), "run")


def _choose(folder: str, wanted: str) -> str:
    """The backup of that name or number; else the latest that was asked for; else the latest automatic one."""
    names = backups.names(folder)
    if wanted:
        fitting = [name for name in names if wanted in (name, str(backups.serial(name)))]
    else:  # not what a repair or a restore put aside, which is likely the damage itself
        manual, auto = ([name for name in names if backups.label_of(name) == label] for label in ("manual", "auto"))
        fitting = manual or auto
    if not fitting:
        problem = f"there is no backup {text.plain(wanted, 60)!r}." if wanted else "there is no backup to go back to."
        raise Refused(problem, "`arstate backup --list` shows the names that --restore takes.")
    return fitting[-1]
