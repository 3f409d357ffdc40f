from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace

from arstate import layout, locks, text
from arstate.commands import session_folder
from arstate.log import progress, reader
from arstate.views import brief as view

WAIT = 100  # inside the hosts' shell timeout of 120 s


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="the same facts as one JSON object")
    parser.add_argument("--wait", action="store_true", help=f"first wait, up to {WAIT} s, for a running experiment")


def brief(folder: str) -> str:
    history = reader.load(folder)
    return view.render(history, progress.of(folder, history), locks.in_flight(folder), _present(folder))


def _present(folder: str) -> list[str]:
    return [name for name in layout.SESSION_FILES if os.path.exists(os.path.join(folder, name))]


def main(args: Namespace) -> int:
    if args.wait:
        locks.wait(layout.require(), WAIT)
    folder = session_folder()
    running = locks.in_flight(folder)
    if args.json:
        history = reader.load(folder)
        print(json.dumps(view.facts(history, progress.of(folder, history), running)))
    else:
        if args.wait and running:
            print(f"busy (exit 4): still running after {text.duration(WAIT)} of waiting.")
        print(brief(folder))
    return 4 if args.wait and running else 0
