"""`arstate check`: the log against the schema, itself, the worklog and git."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from arstate import files, layout, session, text
from arstate.commands import session_folder
from arstate.experiment import audit
from arstate.log import backups, faults, reader, repair, writer
from arstate.log.model import History


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="back up, mend the log's form, rebuild what is lost")


def main(args: Namespace) -> int:
    done = audit.rebuild(".") if args.repair else []
    folder = session_folder()
    if args.repair:
        done += _repair(folder)
    history = reader.load(folder)
    found = faults.find(history, _against_schema(history) + audit.faults(folder, history))
    found = sorted([*found, *faults.doubts(history)])
    kinds = [finding.kind for finding in found]
    count, runs = kinds.count(faults.FAULT), text.count(len(history.runs), "run")
    head = f"faults (exit 1): {text.count(count, 'fault')} in {runs}" if count else f"ok: {runs}, no fault"
    for kind, noun in ((faults.KNOWN, "known flaw"), (faults.DOUBT, "doubtful keep")):
        head += f", {text.count(kinds.count(kind), noun)}" * (kind in kinds)
    print(head, *done, *found, sep="\n")
    if count and not args.repair:
        print("`arstate check --repair` backs the log up, and mends what it can without changing any result.")
    return 1 if count else 0


def _against_schema(history: History) -> list[tuple[int, str]]:
    """The schema binds the lines that arstate wrote. Other tools' lines need only be readable."""
    ours = [(run.line, run.record) for run in history.runs if run.measured or run.record.get("reported") is True]
    ours += [(segment.line, segment.record) for segment in history.segments if segment.measured]
    return [(line, f"against the schema, {problem}") for line, record in ours if (problem := writer.violation(record))]


def _repair(folder: str) -> list[str]:
    path, done = os.path.join(folder, layout.LOG), []
    with session.writing(folder):
        data = reader.read(path)
        mended = repair.mend(data)
        if mended.data != data:
            name = backups.save(folder, "repair")
            done.append(f"repaired: one record a line. The log as it was is backup {name}.")
            if mended.aside:
                aside = backups.path(folder, name, "unreadable.txt")
                files.write(aside, b"".join(source + b"\n" for _, source in mended.aside))
                lines = text.listed(dict.fromkeys(line for line, _ in mended.aside))
                done.append(f"repaired: unreadable text of line {lines} is set aside in {os.path.relpath(aside)}.")
            if mended.numbered:
                done.append(f"repaired: a run number is added to {text.count(mended.numbered, 'result')}.")
            files.write(path, mended.data)
    with session.writing(folder) as history:
        done += audit.complete_worklog(folder, history)
        left = [faults.key(*fault) for fault in faults.of_record(history) if fault[0]]
        if {faults.key(f.line, f.message) for f in faults.find(history) if f.kind == faults.FAULT} & set(left):
            writer.append_event(folder, history, {"type": "repair", "left": left})
            done.append("Flaws marked `known` stay as they are: mending them would change what the log says.")
    return done
