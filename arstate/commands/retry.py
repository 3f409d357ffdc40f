from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.experiment import edits, journal


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="N", help="a run's number, or a commit that `discard` printed")


def main(args: Namespace) -> None:
    with journal.opened(layout.require()) as lab:
        changed = edits.retry(lab, args.runs)
    print(f"back in the tree: {text.listed(changed)}. Edit further if need be, then `arstate run`.")
