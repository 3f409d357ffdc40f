"""The dashboard as Markdown. It is written after every record, so by default it shows the latest runs only."""

from collections.abc import Iterator

from arstate import text
from arstate.views import result
from arstate.views.summary import Part, Summary

LATEST = 50


def render(summary: Summary, everything: bool = False) -> str:
    blocks = [f"> **Warning.** {text.no_markup(summary.banner)}"] if summary.banner else []
    for part in summary.parts if everything else [summary.latest]:
        state = summary.state if part is summary.latest else ""
        blocks += _blocks(part, state, len(part.rows) if everything else LATEST)
    others = [f"- {text.no_markup(text.plain(line, 200))}" for line in summary.others()]
    if others and not everything:
        blocks += ["## Other segments", "\n".join(others[-LATEST:])]
    return "\n\n".join(blocks) + "\n"


def _blocks(part: Part, state: str, count: int) -> Iterator[str]:
    yield f"# {text.no_markup(part.title)}"
    yield "Metric: " + text.no_markup("; ".join([part.measure, *state.splitlines()]))

    facts = []
    for fact in part.facts():
        remark = f" ({fact.remark})" if fact.remark else ""
        facts.append(f"- **{fact.label}:** {text.no_markup(fact.figure + remark)}")
    if trend := part.trend(40):
        facts.append(f"- **Trend:** {trend}")
    yield "\n".join(facts)

    table = [
        f"| Run | Status | {text.no_markup(part.name)} | Change | Commit | Description |",
        "|--:|---|--:|---|---|---|",
    ]
    for row in part.rows[-count:]:
        run = row.run
        description = text.plain(run.description, 1000)
        cells = [result.status(run), part.value(run.metric), " ".join(row.change()), run.commit[:7], description]
        table.append(f"| {run.number} | {' | '.join(map(text.no_markup, cells))} |")
    yield "\n".join(table)
    if len(part.rows) > count:
        yield f"The latest {count} of {len(part.rows)} runs. `arstate dashboard --all` shows them all."
