from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import session
from arstate.commands import session_folder, words


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="what the last run taught; - reads it from stdin")


def main(args: Namespace) -> None:
    lesson = words(args.text, "note")
    number = session.note(session_folder(), lesson)
    print(f"noted on #{number}" if number else "noted")
