"""A file as sheets: a table, or JSON lines as pi-autoresearch, overnight-experimenter and models write them."""

from itertools import pairwise
from pathlib import Path

from arstate import text
from arstate.errors import Refused
from arstate.log import reader, spellings
from arstate.log.importers import Sheet, table
from arstate.log.model import Segment


def read(path: Path) -> list[Sheet]:
    name = text.plain(path)
    if not path.exists():
        raise Refused(f"there is no file {name}.", "Name the other tool's log.")
    data = reader.read(path)
    try:
        content = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"line {line} of {name} is not UTF-8 text.", "Save the file as UTF-8.") from None
    is_json = path.suffix.lower() == ".jsonl" or content.lstrip().startswith("{")
    sheets = json_lines(data) if is_json else table.read(content)
    if not sheets:
        raise Refused(f"{name} holds no results.", "Name a log that has some.")
    for sheet in sheets:
        sheet.goal = sheet.goal or f"imported from {path.name}"
    return sheets


def json_lines(data: bytes) -> list[Sheet]:
    history = reader.parse(data)
    sheets = [
        Sheet([(run.line, run.record) for run in part.runs], part.goal, part.metric, part.unit, _direction(part))
        for part in history.segments
        if part.runs
    ]
    for line in history.unreadable:
        if not sheets:
            raise Refused(f"line {line} is no JSON object.", "Save the file with one object on each line.")
        sheets[0].remarks["unreadable, and left out"].append(line)
    return sheets


def _direction(segment: Segment) -> str | None:
    """As the header says. overnight-experimenter has none, but its `best_score` can move only the better way."""
    scores = [spellings.number(run.record.get("best_score")) for run in segment.runs]
    steps = pairwise(score for score in scores if score is not None)
    moves = {"higher" if after > before else "lower" for before, after in steps if after != before}
    return segment.direction or (moves.pop() if len(moves) == 1 else None)
