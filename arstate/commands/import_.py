"""`arstate import`: another tool's log, as a new segment. What is in the log already is not added again."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from arstate import layout, locks, session, text
from arstate.commands import session_folder, typed
from arstate.errors import Refused
from arstate.importers import Sheet, convert, jsonl, table
from arstate.log import reader, spellings, writer
from arstate.log.model import STATUSES, History


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON lines, or a table with tabs, commas or semicolons")
    parser.add_argument("--metric", metavar="NAME", help="the metric's column, or a name for a plain `metric` column")
    parser.add_argument("--direction", choices=("lower", "higher"), help="which is better, if the file does not say")
    parser.add_argument(
        "--status", type=typed(_meaning), action="append", metavar="WORD=STATUS", help="what a word means (repeatable)"
    )
    parser.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark, if 1,234 could be either")


def _meaning(typed: str) -> tuple[str, str]:
    word, equals, status = typed.rpartition("=")
    if not equals or status not in (*STATUSES, convert.SKIP):
        raise ValueError(f"write WORD=STATUS, with one of {', '.join(STATUSES)} or {convert.SKIP}")
    return spellings.fold(word), status


def main(args: Namespace) -> None:
    folder = session_folder() if layout.find() else os.getcwd()
    if os.path.realpath(args.file) == os.path.realpath(os.path.join(folder, layout.LOG)):
        raise Refused("that is this session's own log.", "`arstate dashboard` reads it as it is.")
    sheets = _read(args.file)
    if args.direction and all(sheet.direction not in (None, args.direction) for sheet in sheets):
        raise Refused(f"the file says that {sheets[-1].direction} is better.", "Leave --direction out.")
    decimal = {"point": ".", "comma": ","}.get(args.decimal)
    choices = convert.Choices(args.metric, args.direction, dict(args.status or ()), decimal)
    segments: list[list[dict[str, Any]]] = []
    for sheet in sheets:
        sheet.goal = sheet.goal or f"imported from {os.path.basename(args.file)}"
        segments.append(convert.records(sheet, choices, segments[-1][-1].get("origin", "") if segments else ""))
    with locks.experiment(folder), session.writing(folder) as history:
        records = _new(segments, history)
        if not records:
            print(f"nothing to import: the log has every run of {text.plain(args.file)}.")
            return
        writer.append(folder, history, records)
    added, last = sum("type" not in record for record in records), history.current
    about = f"{text.plain(last.metric, 60)}, {last.direction} is better"
    print(f"imported {text.count(added, 'run')}, up to run {history.runs[-1].number} in segment {last.index}: {about}")
    remarks = [remark for sheet in sheets for remark in sheet.remarks]
    for kind in dict.fromkeys(said for _, said in remarks):
        print(f"note: line {text.listed((line for line, said in remarks if said == kind), 60)}: {kind}.")
    if any(segment.measured for segment in history.segments):
        print("To measure again, start a new segment with `arstate init`.")


def _read(path: str) -> list[Sheet]:
    if not os.path.exists(path):
        raise Refused(f"there is no file {text.plain(path)}.", "Name the other tool's log.")
    data = reader.read(path)
    try:
        content = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"line {line} of {text.plain(path)} is not UTF-8 text.", "Save the file as UTF-8.") from None
    is_json = path.lower().endswith(".jsonl") or content.lstrip().startswith("{")
    if not (sheets := jsonl.read(data) if is_json else table.read(content)):
        raise Refused(f"{text.plain(path)} holds no results.", "Name a log that has some.")
    return sheets


def _new(segments: list[list[dict[str, Any]]], history: History) -> list[dict[str, Any]]:
    """The segments that the log lacks. One that has grown is continued, if the log ends where it then ended."""
    known = [spellings.string(run.record.get("origin")) for run in history.runs]
    records: list[dict[str, Any]] = []
    for config, *results in segments:
        origins = [result["origin"] for result in results]
        if not origins or origins[-1] in known:
            continue
        if not records and history.current.runs and known[-1] in origins:
            records += results[origins.index(known[-1]) + 1 :]
        else:
            records += [config, *results]
    return records
