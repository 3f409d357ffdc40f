"""`arstate status`. Agents call it often, so it imports nothing that writes or runs git."""

import json
from argparse import ArgumentParser, Namespace

from arstate import layout, locks, text
from arstate.errors import Busy
from arstate.log import progress, reader
from arstate.session.brief import brief
from arstate.views.brief import facts

WAIT = 100  # seconds: inside the hosts' shell timeout of 120


def status_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="the same facts as one JSON object")
    parser.add_argument("--wait", action="store_true", help=f"first wait, up to {WAIT} s, for a running experiment")


def status_command(args: Namespace) -> int:
    folder = layout.require()
    if args.wait:
        locks.wait(folder, WAIT)
    running = locks.in_flight(folder)
    waited_in_vain = args.wait and running
    if args.json:
        history = reader.load(folder)
        print(json.dumps(facts(history, progress.of(folder, history), running)))
    else:
        if waited_in_vain:
            print(f"busy (exit 4): still running after {text.duration(WAIT)} of waiting.")
        print(brief(folder))
    return Busy.code if waited_in_vain else 0
