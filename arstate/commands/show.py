from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arstate import files, text
from arstate.commands import session_folder, typed
from arstate.errors import Refused
from arstate.experiment import audit, journal
from arstate.log import reader
from arstate.views import verdict


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("number", type=typed(lambda s: text.parse_count(s.lstrip("#"))), metavar="N", help="the run")


def main(args: Namespace) -> None:
    folder = session_folder()
    history = reader.load(folder)
    run = history.find(args.number)
    if run is None:
        raise Refused(f"there is no run {args.number}.", "`arstate dashboard` lists the runs.")
    print(verdict.line(next(segment for segment in history.segments if run in segment.runs), run))
    print(text.block(run.description))
    if run.metrics:
        print(text.plain(", ".join(f"{name} {text.number(value)}" for name, value in run.metrics.items())))
    samples = run.record.get("samples")
    for side, values in samples.items() if isinstance(samples, dict) else ():
        print(text.plain(f"samples of the {side}: {values}", 600))
    for lesson in history.notes().get(run.number, []):
        print(f"lesson: {text.block(lesson)}")
    output = files.read(journal.output_path(folder, run.record.get("attempt"))).decode(errors="replace")
    for title, body in (("diff", audit.diffs(folder, [run], 1 << 20).get(run.number)), ("end of the output", output)):
        if body:
            print(f"\n{title}:\n{text.block(body).rstrip()}")
