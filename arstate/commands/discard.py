from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.errors import Refused
from arstate.experiment import edits, guard, journal


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file or folder (default: every edit)")


def main(args: Namespace) -> None:
    with journal.opened(layout.require()) as lab:
        found = edits.pending(lab)
        chosen = set() if args.paths else found.droppable
        for typed in args.paths:
            # Refusals name paths from the session's folder, wherever the agent stands.
            spellings = (guard.in_folder(lab, typed), typed)
            matches = ({path for path in found.droppable if guard.is_within(path, name)} for name in spellings)
            if not (within := next(filter(None, matches), None)):
                mend = "The user's own files and the benchmark's outputs are never dropped."
                raise Refused(f"{text.plain(typed)} has no edit to drop.", mend)
            chosen |= within
        saved = edits.drop(lab, found, chosen)
    kept = f" It is saved: `arstate retry {saved}` brings it back." if saved else ""
    print(f"dropped {text.listed(sorted(chosen))}.{kept}" if chosen else "there are no edits to drop.")
