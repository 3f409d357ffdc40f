"""From a sheet to log records. Where the metric, a status or the direction is in doubt, it asks rather than guesses."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from arstate import text
from arstate.errors import Refused
from arstate.importers import Sheet, numbers
from arstate.log import spellings
from arstate.log.model import STATUSES, Run

SKIP = "skip"
_MAX_TEXT = 64_000  # keeps a record within the limit for a line

_BOOKKEEPING = {
    *spellings.RUN_KEYS,
    *spellings.STATUS_KEYS,
    *spellings.DESCRIPTION_KEYS,
    *spellings.TIME_KEYS,
    *("#", "id", "exp", "exp_id", "run_id", "cycle", "commit", "segment", "confidence", "delta", "best", "best_score"),
}
# What the known tools record beside their metric.
_BESIDE = ("memory_gb", "duration_s", "guard_metric")
_KEPT_TEXT = ("asi", "diff")


class Choices(NamedTuple):
    """What the user said on the command line."""

    metric: str | None
    direction: str | None
    statuses: dict[str, str]
    decimal: str | None


class _Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    status: str
    word: str  # the file's own word for the status


def records(sheet: Sheet, choices: Choices, after: str) -> list[dict[str, Any]]:
    """A config line and its results. A result's `origin` digests it and all before it, `after` included."""
    rows = _rows(sheet, choices)
    column, others = _columns(sheet, choices.metric)
    values, unit = _values(rows, column, choices)
    name = sheet.metric or (choices.metric if choices.metric and column in spellings.VALUE_KEYS else column)
    direction = sheet.direction or choices.direction
    if direction is None:
        raise Refused(
            f"the file does not say whether a lower or a higher {text.plain(name, 40)} is better.",
            "Add --direction lower or --direction higher.",
        )
    secondary = {}
    for other in others:
        with suppress(Refused):  # a column that is not all numbers is no metric
            secondary[other] = _values(rows, other, choices)[0]
    config = {"name": sheet.goal, "metricName": name, "metricUnit": sheet.unit or unit, "bestDirection": direction}
    made = [{"type": "config", **config}]
    for n, row in enumerate(rows):
        record = _result(row, values[n])
        record["metrics"] |= {key: found[n] for key, found in secondary.items() if found[n] is not None}
        if record["status"] != row.status:
            sheet.remarks.append((row.line, "a keep without a value, recorded as a discard"))
        if not record["timestamp"] and spellings.first(row.cells, spellings.TIME_KEYS):
            sheet.remarks.append((row.line, "the time is neither Unix time nor ISO 8601, and is left out"))
        essence = [after, name, direction, record["status"], record["metric"], record["description"].split()]
        record["origin"] = after = hashlib.sha256(json.dumps(essence).encode()).hexdigest()[:16]
        made.append(record)
    return made


def _rows(sheet: Sheet, choices: Choices) -> list[_Row]:
    rows = []
    unclear: dict[str, str] = {}
    for line, cells in sheet.rows:
        said = spellings.first(cells, [sheet.status_column] if sheet.status_column else spellings.STATUS_KEYS)
        word = spellings.string(said)
        status = choices.statuses.get(spellings.fold(word)) or spellings.status(word)
        if isinstance(said, bool):  # overnight-experimenter: a failed evaluation did not improve, and has no score
            failed = not said and "score" in cells and spellings.number(cells["score"]) is None
            status, word = "crash" if failed else status, ""
        if status is None:
            unclear.setdefault(spellings.fold(word), f"{text.plain(word, 30)!r} (line {line})")
        elif status != SKIP:
            rows.append(_Row(line, cells, status, word))
    if unclear:
        raise Refused(
            f"these statuses are unclear: {text.listed(unclear.values(), 600)}.",
            f"Say what each means with --status WORD=STATUS; the choices are {', '.join(STATUSES)} and {SKIP}.",
        )
    return rows


def _columns(sheet: Sheet, wanted: str | None) -> tuple[str, list[str]]:
    """The metric's column, and the other columns of numbers."""
    names = dict.fromkeys(name for _, cells in sheet.rows for name in cells)
    numeric = []
    for name in list(names)[:200]:
        filled = [cells[name] for _, cells in sheet.rows if re.search(r"\d", spellings.string(cells.get(name)))]
        # A hash, or a sentence that starts with a number, looks like a number with a unit.
        units = [part[1] for cell in filled if (part := numbers.split(cell))]
        found = [unit for unit in units if not re.search(r"^[a-f]\w*[0-9]| ", unit)]
        if name not in _BOOKKEEPING and 2 * len(found) > len(filled):
            numeric.append(name)
    exact = [name for name in (wanted, spellings.fold(wanted)) if name in numeric]
    stated = [name for name in ("metric", sheet.metric) if name in numeric or (name in names and not numeric)]
    likely = stated[:1] or [name for name in numeric if name not in _BESIDE] or numeric
    unnamed = len(likely) == 1 and likely[0] in spellings.VALUE_KEYS  # then --metric may give it a name
    fitting = likely if sheet.metric or not wanted else exact[:1] or likely * unnamed
    if len(fitting) != 1:
        if not numeric:
            raise Refused(
                "the file has no column of numbers to take as the metric.", "Only measured runs can be imported."
            )
        problem = f"no column of numbers is named {text.plain(wanted, 40)!r}" if wanted else "the metric is unclear"
        raise Refused(f"{problem}.", f"Add --metric NAME; the choices are {text.listed(numeric, 600)}.")
    return fitting[0], [name for name in numeric if name != fitting[0]] if sheet.metric is None else []


def _values(rows: list[_Row], name: str, choices: Choices) -> tuple[list[float | None], str]:
    cells = [(row.line, None if row.status == "crash" else row.cells.get(name)) for row in rows]
    return numbers.column(cells, choices.decimal)


def _result(row: _Row, value: float | None) -> dict[str, Any]:
    line, cells, status, word = row
    source = Run(line, 0, status, value, word, "", cells)
    if status == "checks_failed" and value == 0:
        value = None
    record = {
        "metric": value or 0,
        "metrics": source.metrics,
        # Other tools would take the 0 of a keep without a value for the best.
        "status": "discard" if status == "keep" and value is None else status,
        "description": source.description[:_MAX_TEXT],
        "timestamp": int(source.timestamp or 0),
        "reported": True,
    }
    extras = {
        "commit": source.commit if len(source.commit) >= 7 else "",
        "reason": word[:100],
        "no_value": value is None and status != "crash",
        "detail": spellings.string(cells.get("error"))[:1000],
        **{key: cells.get(key) for key in _KEPT_TEXT if _is_small_json(cells.get(key))},
    }
    return record | {key: extra for key, extra in extras.items() if extra}


def _is_small_json(value: object) -> bool:
    try:
        return len(json.dumps(value, allow_nan=False)) < _MAX_TEXT
    except (ValueError, RecursionError):
        return False
