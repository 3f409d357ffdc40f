from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.experiment import edits, journal


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="N", help="a run's number, or a commit that `discard` printed")


def main(args: Namespace) -> None:
    with journal.opened(layout.require()) as lab:
        changed = edits.retry(lab, args.runs)
    print(f"{text.listed(args.runs)} back in the tree, in {text.listed(changed)}. Edit more, or `arstate run` it.")
