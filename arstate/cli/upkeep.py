"""`arstate check`, `backup` and `import`: the care of the log itself."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.cli.options import typed
from arstate.errors import Refused
from arstate.log import backups, faults, reader, spellings, writer
from arstate.log.importers import convert, sources
from arstate.log.model import STATUSES, Finding
from arstate.session import audit, recording
from arstate.tree import git
from arstate.views import rules, worklog


def check_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="back up, fix the log's form, rebuild what is lost")


def check_command(args: Namespace) -> int:
    done = audit.rebuild(Path()) if args.repair else []
    folder = layout.require()
    if args.repair:
        done += _repair(folder)
    history = reader.load(folder)
    others = [*audit.faults(folder, history), *faults.doubts(history)]
    for run in history.runs:  # other tools' lines need only be readable
        if run.is_ours and (problem := writer.violation(run.record)):
            others.append(Finding(run.line, f"against the schema, {problem}"))
    findings = faults.find(history, others)

    counts = Counter(finding.kind for finding in findings)
    runs = text.count(len(history.runs), "run")
    head = f"ok: {runs}, no fault"
    if counts[faults.FAULT]:
        head = f"faults (exit 1): {text.count(counts[faults.FAULT], 'fault')} in {runs}"
    for kind, noun in ((faults.KNOWN, "known flaw"), (faults.DOUBT, "doubtful keep")):
        if counts[kind]:
            head += f", {text.count(counts[kind], noun)}"
    print(head, *done, sep="\n")
    for finding in findings:
        print(f"{faults.place(finding)}{finding.kind}: {text.plain(finding.message, 400)}")
    if counts[faults.FAULT] and not args.repair:
        print("`arstate check --repair` backs the log up, and fixes what it can without changing any result.")
    return 1 if counts[faults.FAULT] else 0


def _repair(folder: Path) -> Iterator[str]:
    """Yields what it has done."""
    repo = git.find(folder)
    with recording.opened(folder, repo):
        data = reader.read(folder / layout.LOG)
        repaired = faults.repair(data)
        if repaired.data != data:
            backup = backups.save(folder, "repair")
            yield f"repaired: one record a line. The log as it was is backup {backup.path.name}."
            if repaired.aside:
                aside = backup.path / "unreadable.txt"
                files.write(aside, b"".join(source + b"\n" for _, source in repaired.aside))
                lines = text.listed(dict.fromkeys(line for line, _ in repaired.aside))
                yield f"repaired: unreadable text of line {lines} is set aside in {os.path.relpath(aside)}."
            if repaired.numbered:
                yield f"repaired: a run number is added to {text.count(repaired.numbered, 'result')}."
            files.write(folder / layout.LOG, repaired.data)
        history = reader.load(folder)
        if worklog.missing(history, files.read(folder / layout.WORKLOG)):
            yield "repaired: the missing runs are added to the worklog."
        left = [fault for fault in faults.of_record(history) if fault.line]
        if not set(left).isdisjoint(faults.find(history)):  # some are not yet marked as known
            writer.append_event(folder, history, {"type": "repair", "left": [faults.key(fault) for fault in left]})
            yield "Flaws marked `known` stay as they are: fixing them would change what the log says."
        recording.publish(folder, repo, history)


def backup_arguments(parser: ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--list", action="store_true", help="list the backups, oldest first")
    action.add_argument("--restore", nargs="?", const="", metavar="NAME", help="put one back (default: the latest)")


def backup_command(args: Namespace) -> None:
    # A deleted log is what backups are for, so the folder may have nothing else.
    folder = Path.cwd() if backups.listed(Path()) else layout.require()
    if args.list:
        print("\n".join(map(_describe, backups.listed(folder))) or "No backups yet.")
    elif args.restore is None:
        with writer.locked(folder):
            print(f"backed up as {_describe(backups.save(folder))}")
    else:
        backup = _choose(backups.listed(folder), args.restore)
        with locks.experiment(folder), recording.opened(folder, repo=None):
            replaced = backups.restore(folder, backup)
            history = reader.load(folder)
            if told := files.read(folder / layout.WORKLOG):
                files.write(folder / layout.WORKLOG, worklog.undone(history, told))
            recording.publish(folder, git.find(folder), history)
        runs = text.count(len(history.runs), "run")
        print(f"restored {backup.path.name}, {runs}. What it replaced is backup {replaced.path.name}.")


def _describe(backup: backups.Backup) -> str:
    return f"{backup.path.name}  {text.count(len(reader.load(backup.path).runs), 'run')}"


def _choose(listed: list[backups.Backup], wanted: str) -> backups.Backup:
    """The backup of that name or number; else the latest that was asked for; else the latest automatic one."""
    if wanted:
        fitting = [backup for backup in listed if wanted in (backup.path.name, str(backup.number))]
    else:  # not what a repair or a restore put aside, which is likely the damage itself
        fitting = [backup for label in ("auto", "manual") for backup in listed if backup.label == label]
    if not fitting:
        problem = f"there is no backup {text.plain(wanted, 60)!r}." if wanted else "there is no backup to go back to."
        raise Refused(problem, "`arstate backup --list` shows the names that --restore takes.")
    return fitting[-1]


def import_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="JSON lines, or a table with tabs, commas or semicolons")
    add("--metric", metavar="NAME", help="the metric's column, or a name for a plain `metric` column")
    add("--direction", choices=("lower", "higher"), help="which is better, if the file does not say")
    add("--status", type=typed(_meaning), action="append", metavar="WORD=STATUS", help="what a word means (repeatable)")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, if 1,234 could be either")


def _meaning(argument: str) -> tuple[str, str]:
    word, equals, status = argument.rpartition("=")
    if not equals or status not in (*STATUSES, convert.SKIP):
        raise ValueError(f"write WORD=STATUS, with one of {', '.join(STATUSES)} or {convert.SKIP}")
    return spellings.fold(word), status


def import_command(args: Namespace) -> None:
    folder = layout.find() or Path.cwd()
    if args.file.resolve() == (folder / layout.LOG).resolve():
        raise Refused("that is this session's own log.", "`arstate dashboard` reads it as it is.")
    sheets = sources.read(args.file)
    decimal = {"point": ".", "comma": ","}.get(args.decimal)
    segments = convert.segments(sheets, convert.Choices(args.metric, args.direction, dict(args.status or ()), decimal))
    with locks.experiment(folder), recording.writing(folder) as history:
        records = convert.not_in(history, segments)
        if not records:
            print(f"nothing to import: the log has every run of {text.plain(args.file)}.")
            return
        writer.append(folder, history, records)
    added = text.count(sum("type" not in record for record in records), "run")
    last = history.runs[-1]
    print(f"imported {added}, up to run {last.number} in segment {last.segment}: {rules.measure(history.current)}")
    for sheet in sheets:
        for remark, lines in sheet.remarks.items():
            print(f"note: line {text.listed(lines, 60)}: {remark}.")
    if history.study:
        print("To measure again, start a new segment with `arstate init`.")
