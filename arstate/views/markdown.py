"""The dashboard as Markdown."""

from __future__ import annotations

import re

from arstate import text
from arstate.log.model import History


def escape(value: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text.plain(value, 400))


def render(history: History) -> str:
    segment = history.latest
    lines = [
        f"# {escape(segment.goal or 'autoresearch')}",
        "",
        "| Run | Status | Value | Description |",
        "|--:|---|--:|---|",
    ]
    for run in segment.runs[-50:]:
        value = "" if run.metric is None else text.number(run.metric, segment.unit)
        lines.append(f"| {run.number} | {escape(run.status)} | {escape(value)} | {escape(run.description)} |")
    return "\n".join(lines) + "\n"
