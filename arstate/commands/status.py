from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from arstate import layout, locks, text
from arstate.commands import session_folder
from arstate.standing import brief, facts

WAIT = 100  # inside the hosts' shell timeout of 120 s


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="the same facts as one JSON object")
    parser.add_argument("--wait", action="store_true", help=f"first wait, up to {WAIT} s, for a running experiment")


def main(args: Namespace) -> int:
    if args.wait:
        locks.wait(layout.require(), WAIT)
    folder = session_folder()
    running = locks.in_flight(folder)
    if args.json:
        print(json.dumps(facts(folder)))
    else:
        if args.wait and running:
            print(f"busy (exit 4): still running after {text.duration(WAIT)} of waiting.")
        print(brief(folder))
    return 4 if args.wait and running else 0
