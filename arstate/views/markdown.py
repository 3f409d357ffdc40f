"""The dashboard as Markdown. It is written after every record, so by default it shows the latest runs only."""

from __future__ import annotations

import re

from arstate import text
from arstate.log.model import History
from arstate.views.summary import Part, Summary, trend

LATEST = 50


def escape(value: str) -> str:
    """One line that Markdown shows as typed. An underscore inside a word is no markup."""
    line = text.plain(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def render(history: History) -> str:
    return of(Summary(history))


def of(summary: Summary, everything: bool = False) -> str:
    blocks = [f"> **Warning.** {escape(summary.banner)}"] if summary.banner else []
    for part in summary.parts if everything else [summary.latest]:
        blocks += _part(part, summary, len(part.rows) if everything else LATEST)
    if not everything and (others := summary.others()):
        blocks += ["## Other segments", "\n".join(f"- {escape(text.plain(line, 200))}" for line in others[-LATEST:])]
    return "\n\n".join(blocks) + "\n"


def _part(part: Part, summary: Summary, count: int) -> list[str]:
    facts = [f"- **{label}:** {escape(figure + (f' ({said})' if said else ''))}" for label, figure, said in part.facts]
    facts += [f"- **Trend:** {line}"] if (line := trend(part, 40)) else []
    table = [f"| Run | Status | {escape(part.name)} | Change | Commit | Description |", "|--:|---|--:|---|---|---|"]
    for row in part.rows[-count:]:
        run = row.run
        status = f"{run.status} ({text.plain(row.why, 30)})" if row.why else run.status
        cells = [escape(status), escape(part.value(run.metric, True)), row.change(), run.commit[:7]]
        table.append(f"| {run.number} | {' | '.join(cells)} | {escape(text.plain(run.description, 1000))} |")
    state = f"; {summary.state}" if summary.state and part is summary.parts[-1] else ""
    blocks = [f"# {escape(part.title)}", f"Metric: {escape(part.measure + state)}", "\n".join(facts), "\n".join(table)]
    if len(part.rows) > count:
        blocks.append(f"The latest {count} of {len(part.rows)} runs. `arstate dashboard --all` shows them all.")
    return blocks
