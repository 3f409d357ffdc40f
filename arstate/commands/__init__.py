"""One module for each command, and the argument parser that they share."""

from __future__ import annotations

import argparse
import os
import re
import sys

from arstate import layout, text
from arstate.errors import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

MAX_TEXT = 64_000


class Parser(argparse.ArgumentParser):
    """Bad usage is a refusal like any other."""

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        def formatter(prog: str) -> argparse.HelpFormatter:
            return argparse.RawDescriptionHelpFormatter(prog, width=100)  # a stated width spares importing `shutil`

        super().__init__(prog, description=description, epilog=epilog, formatter_class=formatter, allow_abbrev=False)
        # Metrics may be negative, and `-1e-3` or `-inf` is no flag.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)")

    def error(self, message: str) -> NoReturn:
        raise Refused(f"{message}.", f"See `{self.prog} --help`.")


def typed(parse: Callable[[str], object]) -> Callable[[str], object]:
    """An argparse type that shows the parser's own message."""

    def convert(value: str) -> object:
        try:
            return parse(value)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def session_folder() -> str:
    """The session's folder, with any interrupted experiment finished or undone."""
    folder = layout.require()
    if os.path.exists(os.path.join(folder, layout.RUNNING)):
        from arstate.experiment import journal

        journal.recover(folder)
    return folder


def add_limits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--budget", type=typed(positive(text.parse_duration)), help="stop after this long (default 8h)")
    count = typed(positive(text.parse_count))
    parser.add_argument("--max-runs", type=count, metavar="N", help="stop at N experiments in the segment")
    parser.add_argument("--patience", type=count, metavar="N", help="stop after N runs without a keep (default 30)")
    parser.add_argument("--target", type=typed(text.parse_number), metavar="X", help="stop when the best reaches X")


def add_agent(parser: argparse.ArgumentParser, required: bool) -> None:
    which = parser.add_mutually_exclusive_group(required=required).add_argument
    which("--agent", choices=("claude", "codex", "opencode"), help="the agent program to start")
    which("--agent-command", metavar="CMD", help="or any command: the prompt on stdin, its reply on stdout")
    parser.add_argument("--model", metavar="M", help="the agent's model")
    duration = typed(positive(text.parse_duration))
    parser.add_argument("--turn-timeout", type=duration, default=1200, metavar="TIME", help="end a turn after it (20m)")


def chosen_limits(args: argparse.Namespace) -> dict[str, float]:
    return {
        key: value for key in ("budget", "max_runs", "patience", "target") if (value := getattr(args, key)) is not None
    }


def positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def convert(value: str) -> float:
        if parse(value) <= 0:
            raise ValueError("it must be more than zero")
        return parse(value)

    return convert


def words(value: str, what: str) -> str:
    """A description or a note, as typed; `-` reads it from stdin."""
    if value == "-":
        value = sys.stdin.buffer.read(4 * MAX_TEXT + 4).decode("utf-8-sig", "replace").removesuffix("\n")
    if not value.strip():
        raise Refused(f"the {what} is empty.", "Say it in a few words.")
    if len(value) > MAX_TEXT:
        raise Refused(f"the {what} is over {MAX_TEXT} characters long.", "Shorten it.")
    return value
