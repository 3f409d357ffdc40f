"""The dashboard as text. No line is wider than the terminal, and no text of a log can steer it."""

from __future__ import annotations

import textwrap
import unicodedata

from arstate import text
from arstate.views.summary import Part, Row, Summary, trend

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"
_STYLES = {"keep": GREEN, "discard": DIM, "crash": RED, "checks_failed": YELLOW, "unknown": DIM}

Line = list[tuple[str, str]]  # stretches of plain text, each with its style


def render(summary: Summary, width: int, count: int | None, colour: bool) -> str:
    """`count` is how many of the latest runs to show; None shows every run of every segment."""
    lines: list[Line] = [[(line, YELLOW)] for line in textwrap.wrap(summary.banner, width)]
    for part in summary.parts if count is None else [summary.latest]:
        lines += [[]] * bool(lines) + [[(text.plain(part.title), BOLD)], [(text.plain(part.measure), DIM)]]
        if part is summary.latest:
            lines += [[(text.plain(line), CYAN)] for line in summary.state.splitlines()]
        lines.append([])
        for label, figure, remark in part.facts:
            first, *more = textwrap.wrap(remark, max(10, width - 12 - _columns(figure))) or [""]
            lines.append([(f"{label:<10}", DIM), (figure, BOLD), (f"  {first}", "")])
            lines += [[(" " * (12 + _columns(figure)) + line, "")] for line in more]
        if blocks := trend(part, min(60, width - 10)):
            lines.append([(f"{'Trend':<10}", DIM), (blocks, CYAN)])
        if part.rows:
            lines += [[], *_table(part, part.rows[-(count or 0) :], width)]
    if count is not None:
        hidden = sum(len(part.rows) for part in summary.parts) - len(summary.latest.rows[-count:])
        notes = summary.others()[-3:] + [f"{text.count(hidden, 'earlier run')}: arstate dashboard --all"] * bool(hidden)
        lines += [[]] * bool(notes) + [[(text.plain(note), DIM)] for note in notes]
    return "".join(_paint(line, width, colour) + "\n" for line in lines)


def _table(part: Part, rows: list[Row], width: int) -> list[Line]:
    columns = {
        "run": [str(row.run.number) for row in rows],
        "status": [row.run.status for row in rows],
        "why": [text.plain(row.why, 14) for row in rows],
        "value": [part.value(row.run.metric) for row in rows],
        "change": [row.change(interval=False) for row in rows],
        "interval": [row.change().partition(" ")[2] for row in rows],
        "commit": [row.run.commit[:7] for row in rows],
    }
    unit = text.plain(part.segment.unit or part.name)
    heads = {"why": "", "value": unit if len(unit) <= 12 else "value"}
    columns = {name: [heads.get(name, name), *cells] for name, cells in columns.items() if any(cells)}
    widths = {name: max(map(_columns, cells)) for name, cells in columns.items()}
    needed = min(30, max(11, *(len(row.run.description) for row in rows)))
    for name in ("commit", "why", "interval", "change"):  # these give way, in this order, to the description
        if width - sum(widths.values()) - 2 * len(widths) < needed:
            widths.pop(name, None)
    lines = []
    for position, run in enumerate([None, *(row.run for row in rows)]):
        style, line = _STYLES[run.status] if run else DIM, []
        for name, wide in widths.items():
            cell = columns[name][position]
            pad = " " * (wide - _columns(cell))
            aligned = pad + cell if name in ("run", "value", "change") else cell + pad
            line.append((aligned + "  ", DIM if name in ("why", "interval", "commit") else style))
        said = text.plain(run.description[: 8 * width]) if run else "description"
        lines.append([*line, (said, DIM if not run else BOLD if run is part.best else "")])
    return lines


def _columns(line: str) -> int:
    if line.isascii():
        return len(line)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def _paint(line: Line, room: int, colour: bool) -> str:
    painted = ""
    for stretch, style in line:
        if _columns(stretch) > room > 0:
            stretch = stretch[: room - 1]
            while _columns(stretch) >= room:
                stretch = stretch[:-1]
            stretch, room = stretch + "…", 0
        elif room <= 0:
            break
        room -= _columns(stretch)
        painted += f"\x1b[{style}m{stretch}\x1b[0m" if colour and style else stretch
    return painted.rstrip()
