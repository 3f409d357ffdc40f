"""One module for each command, and the argument parser that they share."""

from __future__ import annotations

import argparse
import re
import sys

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


def words(value: str, what: str) -> str:
    """A description or a note, as typed; `-` reads it from stdin."""
    if value == "-":
        value = sys.stdin.buffer.read(4 * MAX_TEXT + 4).decode("utf-8-sig", "replace").removesuffix("\n")
    if not value.strip():
        raise Refused(f"the {what} is empty.", "Say it in a few words.")
    if len(value) > MAX_TEXT:
        raise Refused(f"the {what} is over {MAX_TEXT} characters long.", "Shorten it.")
    return value
