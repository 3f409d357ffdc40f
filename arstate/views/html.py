"""The dashboard as one HTML file. It has no script and fetches nothing, and its own policy forbids both."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from html import escape

from arstate import files, text
from arstate.log import spellings
from arstate.log.model import History, Run
from arstate.views import chart
from arstate.views.summary import OUTCOMES, Part, Row, Summary

MAX_DIFFS = 200
_CROWDED = 300  # beyond this many runs, marks shrink and only keeps show their intervals
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def wants_diffs(history: History) -> list[Run]:
    """The runs whose diffs the page has room for: keeps first, then the latest."""
    runs = [run for run in reversed(history.runs) if run.measured and run.is_experiment]
    return sorted(runs, key=lambda run: run.status != "keep")[:MAX_DIFFS]


def render(history: History, diffs: dict[int, str]) -> str:
    return "".join(page(Summary(history), diffs))


def page(summary: Summary, diffs: dict[int, str]) -> Iterator[str]:
    """The page in pieces, so that a long one need not be held whole. The latest segment comes first."""
    style = files.read(os.path.join(os.path.dirname(__file__), "page.css")).decode()
    yield f"{_HEAD}<title>{_text(summary.latest.title)}</title>\n<style>\n{style}</style>\n<main>\n"
    if summary.banner:
        yield f'<p class="banner" role="alert">{_text(summary.banner)}</p>\n'
    for part in [summary.latest, *(part for part in reversed(summary.parts) if part is not summary.latest)]:
        yield from _heading(part, summary)
        if axis := chart.main_axis(charted := part.charted()):
            yield from _chart(charted, axis)
        yield from _secondary(part)
        if part.rows:
            yield '<div class="card list"><label><input type="checkbox"> Kept only</label><h2>Runs</h2>\n'
            yield from (_run(row, part, summary, diffs) for row in reversed(part.rows))
            yield "</div>"
        yield "</section>\n"
    yield "</main></html>\n"


def _text(value: str) -> str:
    return escape(text.plain(value), quote=False)


def _heading(part: Part, summary: Summary) -> Iterator[str]:
    about = [part.measure]
    about += [f"segment {part.segment.index}"] * (len(summary.parts) > 1)
    about += summary.state.splitlines() if part is summary.latest else []
    start, end = (part.rows[0].run.timestamp, part.rows[-1].run.timestamp) if part.rows else (None, None)
    if start and end and end > start:
        about.append(f"{text.duration(end - start)} from {time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime(start))}")
    yield f'<section><h1>{_text(part.title)}</h1><p class="about">{_text(" · ".join(about))}</p>\n<dl class="facts">'
    for label, figure, remark in part.facts:
        yield f'<div class="card {label.lower()}"><dt>{label}</dt><dd><b>{_text(figure)}</b>{_text(remark)}</dd></div>'
    yield "</dl>\n"


class _Frame:
    """A plot whose coordinates are percentages, so that it fits any width while its marks and type keep their size."""

    def __init__(self, part: Part, axis: chart.Axis) -> None:
        self.count, self.axis = len(part.rows), axis

    def x(self, position: int) -> str:
        return f"{100 * (position + 0.5) / self.count:.2f}"

    def y(self, value: float) -> str:
        return f"{100 - 100 * self.axis.height(value):.1f}"

    def open(self, name: str, ticks: int) -> Iterator[str]:
        yield f'<svg class="plot" role="img" aria-label="{escape(text.plain(name))} by run">'
        for height, label in self.axis.ticks(ticks):
            y = f"{100 - 100 * height:.1f}%"
            yield f'<line class="grid" x2="100%" y1="{y}" y2="{y}"/><text class="y" x="-8" y="{y}">{label}</text>'

    def line(self, kind: str, path: str) -> str:
        return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><path class="{kind}" d="{path}"/></svg>'

    def steps(self, points: list[tuple[int, float]]) -> str:
        start = "".join(f"M{self.x(position)} {self.y(value)}" for position, value in points[:1])
        return self.line("best", start + "".join(f"H{self.x(position)}V{self.y(value)}" for position, value in points))


def _chart(part: Part, axis: chart.Axis) -> Iterator[str]:
    frame, crowded = _Frame(part, axis), len(part.rows) > _CROWDED
    present = {row.run.status for row in part.rows}
    legend = "".join(
        f'<span class="key {status}">{word}</span>' for status, word in OUTCOMES.items() if status in present
    )
    legend += '<span class="key line">best so far</span>' * bool(part.best)
    title = part.name + ("" if part.name.endswith(part.segment.unit) else f" ({part.segment.unit})") + axis.remark
    yield f'<figure class="card chart"><figcaption><h2>{_text(title)}</h2><p>{legend}</p></figcaption>'
    yield from frame.open(part.name, 6)
    for position, label in chart.run_ticks(part, 8):
        yield f'<text class="x" x="{frame.x(position)}%" y="100%" dy="24">{label}</text>'
    yield frame.steps(chart.best_steps(part))
    for position, row in sorted(enumerate(part.rows), key=lambda item: item[1].run.status == "keep"):  # keeps on top
        run, x = row.run, frame.x(position)
        yield f'<a href="#L{run.line}" class="{run.status}" tabindex="-1">'
        yield f"<title>#{run.number} {_text(f'{part.value(run.metric, True)} {run.description[:80]}')}</title>"
        if (run.status == "keep" or not crowded) and (span := row.span):
            yield f'<line x1="{x}%" x2="{x}%" y1="{frame.y(span[0])}%" y2="{frame.y(span[1])}%"/>'
        if row.value is None:
            yield f'<text x="{x}%" y="100%">×</text></a>'
        else:
            beyond = ' class="beyond"' * (axis.height(row.value) in (0, 1))
            yield f'<circle cx="{x}%" cy="{frame.y(row.value)}%" r="{2 if crowded else 4.5}"{beyond}/></a>'
    yield "</svg></figure>\n"


def _secondary(part: Part) -> Iterator[str]:
    yield '<div class="secondary">'
    for name, axis, points in chart.secondary(part):
        frame = _Frame(part, axis)
        kept = [(position, value) for position, value in points if part.rows[position].run.status == "keep"]
        ends = [run.metrics.get(name) for run in (part.baseline, part.best) if run]
        said = " → ".join(text.number(value) for value in ends if value is not None)
        yield f'<figure class="card"><figcaption><h2>{_text(name)}</h2><p>{said}</p></figcaption>'
        yield from frame.open(name, 3)
        thinned = points[:: 1 + len(points) // _CROWDED]
        yield frame.line("dots", "".join(f"M{frame.x(position)} {frame.y(value)}h0" for position, value in thinned))
        yield frame.steps(kept + [(len(part.rows) - 1, value) for _, value in kept[-1:]]) + "</svg></figure>\n"
    yield "</div>"


def _run(row: Row, part: Part, summary: Summary, diffs: dict[int, str]) -> str:
    run, lessons = row.run, summary.lessons(row.run)
    amount, _, interval = row.change().partition(" ")
    facts = [row.why, spellings.string(run.record.get("detail")), run.commit and f"commit {run.commit[:12]}"]
    facts += [f"{name} {text.number(value)}" for name, value in run.metrics.items()]
    body = "".join(f'<p class="lesson">{_text(lesson)}</p>' for lesson in lessons)
    body += f'<p class="about">{_text(" · ".join(filter(None, facts)))}</p>'
    diff = diffs.get(run.number) if run.measured else spellings.string(run.record.get("diff"))
    if diff:
        body += f"<pre>{''.join(map(_diff_line, text.block(diff).splitlines()))}</pre>"
    elif run.measured and run.is_experiment:
        body += f'<p class="about">For the diff: <code>arstate show {run.number}</code></p>'
    tags = " <mark>best</mark>" * (run is part.best) + " <small>note</small>" * bool(lessons)
    return (
        f'<details class="{run.status}"><summary><i>{run.number}</i><em>{run.status}</em>'
        f"<span>{_text(run.description)}{tags}</span>"
        f"<b>{_text(part.value(run.metric, True))}</b><data>{amount} <small>{interval}</small></data></summary>"
        f'<div id="L{run.line}">{body}</div></details>\n'
    )


def _diff_line(line: str) -> str:
    shown = escape(line, quote=False) + "\n"
    if line.startswith(("diff ", "index ", "+++ ", "--- ", "@@")):
        return f"<i>{shown}</i>"
    return f"<ins>{shown}</ins>" if line.startswith("+") else f"<del>{shown}</del>" if line.startswith("-") else shown
