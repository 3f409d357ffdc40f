"""Mending a log's form. Every record keeps its text and its meaning, and what is no record is handed back."""

from __future__ import annotations

from typing import NamedTuple

from arstate.log import reader, spellings
from arstate.log.model import STATUSES


class Repair(NamedTuple):
    data: bytes  # one record a line, with no byte-order mark, CR or blank line
    aside: list[tuple[int, bytes]]  # text that is no record, with its line
    numbered: int  # results that were given the run number by which they are read


def mend(data: bytes) -> Repair:
    """Runs are never renumbered: notes, worklogs and descriptions refer to them by number."""
    # Bytes that are not UTF-8 pass through as they are.
    found = list(reader.pieces(reader.lines_of(data, "surrogateescape")))
    aside = [(line, _encode(source)) for line, source, record in found if record is None]
    lines = [_one_line(source) for _, source, record in found if record is not None]
    unnumbered = [
        run
        for run in reader.parse(_encode("\n".join(lines))).runs
        # Other tools take any line with a number for a result of the standard form.
        if run.record.keys().isdisjoint(spellings.RUN_KEYS) and run.record.get("status") in STATUSES
    ]
    for run in unnumbered:
        lines[run.line - 1] = f'{{"run":{run.number},{lines[run.line - 1][1:]}'
    return Repair(_encode("".join(line + "\n" for line in lines)), aside, len(unnumbered))


def _one_line(source: str) -> str:
    return "".join(part.strip(" \t\r") for part in source.split("\n"))


def _encode(source: str) -> bytes:
    return source.encode(errors="surrogateescape")
