"""The argument parser, and the kinds of argument that several commands take."""

import argparse
import re
import sys
from collections.abc import Callable
from typing import NoReturn

from arstate import text
from arstate.errors import Refused

MAX_TEXT = 64_000


class Parser(argparse.ArgumentParser):
    """Bad usage is a refusal like any other."""

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, epilog=epilog, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise Refused(f"{message}.", f"See `{self.prog} --help`.")

    def parse(self, words: list[str]) -> argparse.Namespace:
        """argparse takes a value such as `-1e-3` for a flag, unless it is joined to its own with `=`."""
        joined: list[str] = []
        for word in words:
            if joined and joined[-1] in ("--metric", "--target") and re.match(r"-(\.?\d|inf|nan)", word):
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return self.parse_args(joined)


def typed(parse: Callable[[str], object]) -> Callable[[str], object]:
    """An argparse type that shows the message of `parse`."""

    def convert(value: str) -> object:
        try:
            return parse(value)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def convert(value: str) -> float:
        number = parse(value)
        if number <= 0:
            raise ValueError("it must be more than zero")
        return number

    return convert


DURATION = typed(positive(text.parse_duration))
COUNT = typed(positive(text.parse_count))


def add_agent(parser: argparse.ArgumentParser, required: bool) -> None:
    agent = parser.add_mutually_exclusive_group(required=required)
    agent.add_argument("--agent", choices=("claude", "codex", "opencode"), help="the agent program to start")
    agent.add_argument("--agent-command", metavar="CMD", help="or any command: prompt on stdin, reply on stdout")
    parser.add_argument("--model", metavar="M", help="the agent's model")
    parser.add_argument("--turn-timeout", type=DURATION, default=1200, metavar="TIME", help="end a turn after it (20m)")


def prose(value: str, what: str) -> str:
    """A description or a note, as typed; `-` reads it from stdin."""
    if value == "-":
        value = sys.stdin.buffer.read(4 * MAX_TEXT + 4).decode("utf-8-sig", "replace").removesuffix("\n")
    if not value.strip():
        raise Refused(f"the {what} is empty.", "Say it in a few words.")
    if len(value) > MAX_TEXT:
        raise Refused(f"the {what} is over {MAX_TEXT} characters long.", "Shorten it.")
    return value
