"""Every run as a row for a spreadsheet, with numbers in full."""

import csv
import io
import time
from collections import Counter

from arstate import text
from arstate.views.summary import Summary

_HEAD = "run segment timestamp commit metric_name metric unit status reason change low high description notes"
_MAX_SECONDARY = 100


def render(summary: Summary) -> str:
    names = Counter(name for part in summary.parts for row in part.rows for name in row.run.metrics)
    secondary = [name for name, _ in names.most_common(_MAX_SECONDARY)]
    notes = summary.history.notes()
    out = io.StringIO()
    table = csv.writer(out, delimiter="\t", lineterminator="\n")
    table.writerow(map(_cell, _HEAD.split() + secondary))
    for part in summary.parts:
        for row in part.rows:
            run = row.run
            when = run.timestamp and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.timestamp))
            cells = [run.number, run.segment, when, run.commit, part.segment.metric, run.metric, part.segment.unit]
            cells += [run.status, run.reason, row.amount, *(run.interval or (None, None)), run.description]
            cells += [" ".join(notes.get(run.number, [])), *map(run.metrics.get, secondary)]
            table.writerow(map(_cell, cells))
    return out.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    line = text.plain(value)
    return "'" + line if line.startswith(("=", "+", "-", "@")) else line
