"""The dashboard as text. No line is wider than the terminal, and no text of a log can act as a terminal code."""

import textwrap
import unicodedata
from collections.abc import Iterator

from arstate import text
from arstate.views import result
from arstate.views.summary import Part, Row, Summary

PLAIN = ""
BOLD = "1"
DIM = "2"
YELLOW = "33"
CYAN = "36"
_STYLES = {"keep": "32", "crash": "31", "checks_failed": YELLOW}
_LABEL_WIDTH = 10

Line = list[tuple[str, str]]  # stretches of plain text, each with its style


def render(summary: Summary, width: int, count: int | None, colour: bool) -> str:
    """`count` is how many of the latest runs to show; None shows every run of every segment."""
    blocks: list[list[Line]] = [[[(line, YELLOW)] for line in textwrap.wrap(summary.banner, width)]]
    for part in summary.parts if count is None else [summary.latest]:
        heading = [[(text.plain(part.title), BOLD)], [(text.plain(part.measure), DIM)]]
        if part is summary.latest:
            heading += [[(text.plain(line), CYAN)] for line in summary.state.splitlines()]
        blocks += [heading, list(_facts(part, width))]
        if part.rows:
            blocks.append(_table(part, part.rows[-count:] if count else part.rows, width))
    if count:
        notes = list(summary.others())[-3:]
        if hidden := sum(len(part.rows) for part in summary.parts) - len(summary.latest.rows[-count:]):
            notes.append(f"{text.count(hidden, 'earlier run')}: arstate dashboard --all")
        blocks.append([[(text.plain(note), DIM)] for note in notes])
    return "\n".join("".join(_paint(line, width, colour) + "\n" for line in block) for block in blocks if block)


def _facts(part: Part, width: int) -> Iterator[Line]:
    for fact in part.facts():
        indent = _LABEL_WIDTH + _width(fact.figure) + 2
        first, *more = textwrap.wrap(fact.remark, max(10, width - indent)) or [""]
        yield [(fact.label.ljust(_LABEL_WIDTH), DIM), (fact.figure, BOLD), (f"  {first}", PLAIN)]
        yield from ([(" " * indent + line, PLAIN)] for line in more)
    if trend := part.trend(min(60, width - _LABEL_WIDTH)):
        yield [("Trend".ljust(_LABEL_WIDTH), DIM), (trend, CYAN)]


def _cells(part: Part, row: Row) -> dict[str, str]:
    amount, interval = row.change()
    why = result.why(row.run)
    return {
        "run": str(row.run.number),
        "status": row.kind,
        "why": "" if why == row.kind else text.plain(why, 14),
        "value": part.value(row.run.metric, unit=False),
        "change": amount,
        "interval": interval,
        "commit": row.run.commit[:7],
    }


def _table(part: Part, rows: list[Row], width: int) -> list[Line]:
    body = [_cells(part, row) for row in rows]
    unit = text.plain(part.segment.unit or part.name)
    head = {name: name for name in body[0]} | {"why": "", "value": unit if len(unit) <= 12 else "value"}
    filled = [name for name in head if any(cells[name] for cells in body)]
    widths = {name: max(_width(cells[name]) for cells in [head, *body]) for name in filled}
    for_description = min(30, max(11, *(len(row.run.description) for row in rows)))
    for name in ("commit", "why", "interval", "change"):  # these give way, in this order, to the description
        if width - sum(widths.values()) - 2 * len(widths) < for_description:
            widths.pop(name, None)

    def aligned(cells: dict[str, str], style: str) -> Iterator[tuple[str, str]]:
        for name, room in widths.items():
            pad = " " * (room - _width(cells[name]))
            cell = pad + cells[name] if name in ("run", "value", "change") else cells[name] + pad
            yield cell + "  ", DIM if name in ("why", "interval", "commit") else style

    lines = [[*aligned(head, DIM), ("description", DIM)]]
    for row, cells in zip(rows, body, strict=True):
        description = (text.plain(row.run.description[: 8 * width]), BOLD if row.run is part.best else PLAIN)
        lines.append([*aligned(cells, _STYLES.get(row.run.status, DIM)), description])
    return lines


def _width(line: str) -> int:
    """In a terminal's columns: an accent takes none, and a Chinese character two."""
    if line.isascii():
        return len(line)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line if not unicodedata.combining(c))


def _paint(line: Line, room: int, colour: bool) -> str:
    painted = ""
    for stretch, style in line:
        if room <= 0:
            break
        needed = _width(stretch)
        if needed > room:
            stretch = stretch[:room]
            while _width(stretch) >= room:
                stretch = stretch[:-1]
            stretch += "…"
        room -= needed
        painted += f"\x1b[{style}m{stretch}\x1b[0m" if colour and style else stretch
    return painted.rstrip()
