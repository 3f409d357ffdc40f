"""JSON lines: pi-autoresearch's log, overnight-experimenter's, and the schemas that models make up."""

from __future__ import annotations

from itertools import pairwise

from arstate.errors import Refused
from arstate.importers import Sheet
from arstate.log import reader, spellings
from arstate.log.model import Segment


def read(data: bytes) -> list[Sheet]:
    history = reader.parse(data)
    sheets = [
        Sheet([(run.line, run.record) for run in part.runs], part.goal, part.metric, part.unit, _direction(part))
        for part in history.segments
        if part.runs
    ]
    if history.unreadable and not sheets:
        raise Refused(f"line {history.unreadable[0]} is no JSON object.", "Save the file with one object on each line.")
    for line in history.unreadable:
        sheets[0].remarks.append((line, "unreadable, and left out"))
    return sheets


def _direction(segment: Segment) -> str | None:
    """As the header says. overnight-experimenter has none, but its `best_score` can move only the better way."""
    scores = [spellings.number(run.record.get("best_score")) for run in segment.runs]
    moves = {b > a for a, b in pairwise(score for score in scores if score is not None) if a != b}
    return segment.direction or (None if len(moves) != 1 else "higher" if moves.pop() else "lower")
