"""From the words of a command line to the function that carries it out."""

import argparse
import os
from importlib import import_module

from arstate import __version__
from arstate.cli import COMMANDS
from arstate.cli.options import Parser
from arstate.errors import Refused


def call(words: list[str]) -> int:
    """Carry out one command, and return its exit code."""
    listing = "\n".join(f"  {name:<10} {summary}" for name, (_, summary) in COMMANDS.items())
    top = Parser("arstate", "The agent proposes; arstate measures, judges and records.", f"commands:\n{listing}")
    top.add_argument("-C", dest="directory", metavar="DIR", default=".", help="as if started in DIR")
    top.add_argument("--version", action="version", version=f"arstate {__version__}")
    top.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="see `arstate COMMAND --help`")
    called = top.parse_args(words or ["--help"])
    if not called.command:
        top.error("name a command")
    name, *rest = called.command
    if name not in COMMANDS:
        top.error(f"there is no command {name!r}")

    module_name, summary = COMMANDS[name]
    module = import_module(f"arstate.cli.{module_name}")
    parser = Parser(f"arstate {name}", summary)
    if add_arguments := getattr(module, f"{name}_arguments", None):
        add_arguments(parser)
    args = parser.parse(rest)

    if not os.path.isdir(called.directory):
        raise Refused(f"-C {called.directory!r} is not a folder.", "Name the session's folder.")
    os.chdir(called.directory)
    return getattr(module, f"{name}_command")(args) or 0
