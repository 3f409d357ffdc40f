from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import text
from arstate.experiment import kinds, workspace


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="a repository or a plain folder")


def main(args: Namespace) -> None:
    made = workspace.create(args.path)
    print(f"workspace: {text.plain(made.path)}")
    if made.uncommitted:
        print(f"It holds the last commit, without the uncommitted {text.listed(made.uncommitted)}.")
    if ignored := [path for path in made.ignored if not kinds.CACHE.search(path)]:
        print(f"It lacks what git ignores: {text.listed(ignored)}. Copy the data, and install dependencies there anew:")
        print("an editable install of the original would run the original's code.")
    print("Work there, from `arstate init` on. `arstate finalize --apply` brings the best back.")
