"""The dashboard as one HTML file. It has no script and fetches nothing, and its own policy forbids both."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from arstate import files, text
from arstate.log import spellings
from arstate.log.model import History, Run
from arstate.views import chart, result
from arstate.views.summary import Part, Row, Summary

MAX_DIFFS = 200
RELOAD_SECONDS = 5


def wants_diffs(history: History) -> list[Run]:
    """The runs whose diffs the page has room for: keeps first, then the latest."""
    runs = [run for run in reversed(history.runs) if run.measured and run.is_experiment]
    return sorted(runs, key=lambda run: run.status != "keep")[:MAX_DIFFS]


def render(summary: Summary, diffs: dict[int, str], live: bool = False) -> str:
    """The latest segment comes first. A `live` page reloads itself."""
    notes = summary.history.notes()
    pieces = [files.read_text(Path(__file__).with_name("head.html"))]
    if live:
        pieces.append(f'<meta http-equiv="refresh" content="{RELOAD_SECONDS}">\n')
    pieces.append(f"<title>{_text(summary.latest.title)}</title>\n<main>\n")
    if summary.banner:
        pieces.append(f'<p class="banner" role="alert">{_text(summary.banner)}</p>\n')
    for part in sorted(summary.parts, key=lambda part: (part is summary.latest, part.segment.index), reverse=True):
        pieces += _heading(part, summary)
        if plot := chart.of(part):
            pieces += _chart(part, plot)
        pieces += _secondary(part)
        if part.rows:
            pieces.append('<div class="card list"><label><input type="checkbox"> Kept only</label><h2>Runs</h2>\n')
            pieces += (_run(row, part, notes.get(row.run.number, []), diffs) for row in reversed(part.rows))
            pieces.append("</div>")
        pieces.append("</section>\n")
    return "".join(pieces) + "</main></html>\n"


def _text(value: str) -> str:
    return escape(text.plain(value))


def _heading(part: Part, summary: Summary) -> Iterator[str]:
    about = [part.measure]
    if len(summary.parts) > 1:
        about.append(f"segment {part.segment.index}")
    if part is summary.latest:
        about += summary.state.splitlines()
    yield f'<section><h1>{_text(part.title)}</h1><p class="about">{_text(" · ".join(about))}</p>\n<dl class="facts">'
    for fact in part.facts():
        yield f'<div class="card"><dt>{fact.label}</dt><dd><b>{_text(fact.figure)}</b>{_text(fact.remark)}</dd></div>'
    yield "</dl>\n"


# A plot's coordinates are percentages, so that it fits any width while its marks and type keep their size.
def _x(position: int, positions: int) -> str:
    return f"{100 * (position + 0.5) / positions:.2f}"


def _y(height: float) -> str:
    return f"{100 - 100 * height:.1f}"


def _open_plot(name: str, ticks: list[tuple[float, str]]) -> Iterator[str]:
    yield f'<svg class="plot" role="img" aria-label="{_text(name)} by run">'
    for height, label in ticks:
        y = f"{_y(height)}%"
        yield f'<line class="grid" x2="100%" y1="{y}" y2="{y}"/><text class="y" x="-8" y="{y}">{label}</text>'


def _path(kind: str, moves: list[str]) -> str:
    return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><path class="{kind}" d="{"".join(moves)}"/></svg>'


def _steps(points: list[tuple[int, float]], positions: int) -> str:
    start = [f"M{_x(position, positions)} {_y(height)}" for position, height in points[:1]]
    return _path("best", start + [f"H{_x(position, positions)}V{_y(height)}" for position, height in points])


def _chart(part: Part, plot: chart.Chart) -> Iterator[str]:
    positions = len(plot.marks)
    present = {mark.kind for mark in plot.marks}
    legend = [f'<span class="key {kind}">{word}</span>' for kind, word in chart.LEGEND.items() if kind in present]
    if plot.steps:
        legend.append('<span class="key line">best so far</span>')
    yield f'<figure class="card chart"><figcaption><h2>{_text(plot.title)}</h2><p>{"".join(legend)}</p></figcaption>'
    yield from _open_plot(part.name, plot.axis.ticks(6))
    for position, label in plot.run_ticks(8):
        yield f'<text class="x" x="{_x(position, positions)}%" y="100%" dy="24">{label}</text>'
    yield _steps(plot.steps, positions)
    for mark in sorted(plot.marks, key=lambda mark: mark.kind != "discard"):  # discards must hide no other mark
        x = f"{_x(mark.position, positions)}%"
        if mark.row:
            run = mark.row.run
            title = f"#{run.number} {part.value(run.metric)} {run.description[:80]}"
            yield f'<a href="#L{run.line}" class="{mark.kind}" tabindex="-1"><title>{_text(title)}</title>'
        else:
            yield '<a class="final"><title>measured afresh by finalize</title>'
        if mark.span:
            yield f'<line x1="{x}" x2="{x}" y1="{_y(mark.span[0])}%" y2="{_y(mark.span[1])}%"/>'
        if mark.height is None:
            yield f'<text x="{x}" y="100%">×</text></a>'
        else:
            beyond = ' class="beyond"' if mark.height in (0, 1) else ""
            yield f'<circle cx="{x}" cy="{_y(mark.height)}%" r="{2 if plot.crowded else 4.5}"{beyond}/></a>'
    yield "</svg></figure>\n"


def _secondary(part: Part) -> Iterator[str]:
    positions = len(part.rows)
    bests = set(part.segment.bests)
    yield '<div class="secondary">'
    for name, (axis, values) in chart.secondary(part).items():
        kept = [position for position in values if part.rows[position].run in bests]
        ends = [text.number(values[position]) for position in kept[:1] + kept[1:][-1:]]
        yield f'<figure class="card"><figcaption><h2>{_text(name)}</h2><p>{" → ".join(ends)}</p></figcaption>'
        yield from _open_plot(name, axis.ticks(3))
        points = [(position, axis.height(value)) for position, value in values.items()]
        thinned = points[:: 1 + len(points) // chart.CROWDED]
        yield _path("dots", [f"M{_x(position, positions)} {_y(height)}h0" for position, height in thinned])
        if steps := [(position, axis.height(values[position])) for position in kept]:
            yield _steps([*steps, (positions - 1, steps[-1][1])], positions)
        yield "</svg></figure>\n"
    yield "</div>"


def _run(row: Row, part: Part, lessons: list[str], diffs: dict[int, str]) -> str:
    run = row.run
    description = _text(run.description)
    if run is part.best:
        description += " <mark>best</mark>"
    if lessons:
        description += " <small>note</small>"

    body = "".join(f'<p class="lesson">{_text(lesson)}</p>' for lesson in lessons)
    facts = [result.why(run), run.detail, run.commit and f"commit {run.commit[:12]}", *result.secondary(run)]
    body += f'<p class="about">{_text(" · ".join(filter(None, facts)))}</p>'
    if diff := diffs.get(run.number) if run.measured else spellings.string(run.record.get("diff")):
        body += f"<pre>{''.join(map(_diff_line, text.block(diff).splitlines()))}</pre>"
    elif run.measured and run.is_experiment:
        body += f'<p class="about">For the diff: <code>arstate show {run.number}</code></p>'

    amount, interval = row.change()
    return (
        f'<details class="{row.kind}"><summary><i>{run.number}</i><em>{row.kind}</em><span>{description}</span>'
        f"<b>{_text(part.value(run.metric))}</b><data>{amount} <small>{interval}</small></data></summary>"
        f'<div id="L{run.line}">{body}</div></details>\n'
    )


def _diff_line(line: str) -> str:
    tag = {"+": "ins", "-": "del"}.get(line[:1])
    if line.startswith(("diff ", "index ", "+++ ", "--- ", "@@")):
        tag = "i"
    return f"<{tag}>{escape(line)}\n</{tag}>" if tag else f"{escape(line)}\n"
