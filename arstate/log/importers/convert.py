"""From sheets to log records. Where the metric, a status or the direction is in doubt, it asks rather than guesses."""

import hashlib
import json
import re
from contextlib import suppress
from typing import NamedTuple

from arstate import text
from arstate.errors import Refused
from arstate.log import spellings
from arstate.log.importers import Sheet, numbers
from arstate.log.model import STATUSES, History, Record, Run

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
_NOTE_KEYS = ("notes", "note", "lesson", "learned", "insight")


class Choices(NamedTuple):
    """What the user said on the command line."""

    metric: str | None
    direction: str | None
    statuses: dict[str, str]
    decimal: str | None


def segments(sheets: list[Sheet], choices: Choices) -> list[list[Record]]:
    """For each sheet, a config line and its results. A result's `origin` is a digest of it and of all before it."""
    if choices.direction and all(sheet.direction not in (None, choices.direction) for sheet in sheets):
        raise Refused(f"the file says that {sheets[-1].direction} is better.", "Leave --direction out.")
    converted = [_records(sheet, choices) for sheet in sheets]
    origin = ""
    for config, *results in converted:
        for result in results:
            essence = [origin, config["metricName"], config["bestDirection"], result["status"], result["metric"]]
            origin = hashlib.sha256(json.dumps([*essence, result["description"].split()]).encode()).hexdigest()[:16]
            result["origin"] = origin
    return converted


def not_in(history: History, converted: list[list[Record]]) -> list[Record]:
    """The segments that the log lacks. One that has grown is continued, if the log ends where it then ended."""
    known = [run.record.get("origin") for run in history.runs]
    records: list[Record] = []
    for config, *results in converted:
        origins = [result["origin"] for result in results]
        if not origins or origins[-1] in known:
            continue
        if not records and history.current.runs and known[-1] in origins:
            records += results[origins.index(known[-1]) + 1 :]
        else:
            records += [config, *results]
    return records


def _records(sheet: Sheet, choices: Choices) -> list[Record]:
    runs = _runs(sheet, choices)
    numeric = _numeric_columns(sheet)
    column = _metric_column(sheet, numeric, choices.metric)
    values, unit = _values(runs, column, choices)
    name = sheet.metric or (column in spellings.VALUE_KEYS and choices.metric) or column
    direction = sheet.direction or choices.direction
    if direction is None:
        raise Refused(
            f"the file does not say whether a lower or a higher {text.plain(name, 40)} is better.",
            "Add --direction lower or --direction higher.",
        )
    results = [_result(sheet, run, value) for run, value in zip(runs, values, strict=True)]
    # A log that names its metric keeps its secondary metrics under `metrics`.
    for other in [] if sheet.metric else numeric:
        with suppress(Refused):  # a column that is not all numbers is no metric
            for result, value in zip(results, _values(runs, other, choices)[0], strict=True):
                if value is not None and other != column:
                    result["metrics"][other] = value
    config = {"name": sheet.goal, "metricName": name, "metricUnit": sheet.unit or unit, "bestDirection": direction}
    return [{"type": "config", **config}, *results]


def _runs(sheet: Sheet, choices: Choices) -> list[Run]:
    """The rows with their statuses. `reason` is the file's own word for it."""
    runs = []
    unclear: dict[str, str] = {}
    for line, cells in sheet.rows:
        said = spellings.first(cells, [sheet.status_column] if sheet.status_column else spellings.STATUS_KEYS)
        word = spellings.string(said)
        status = choices.statuses.get(spellings.fold(word)) or spellings.status(word)
        if said is False and "score" in cells and spellings.number(cells["score"]) is None:
            status = "crash"  # overnight-experimenter: a failed evaluation did not improve, and has no score
        if status is None:
            unclear.setdefault(spellings.fold(word), f"{text.plain(word, 30)!r} (line {line})")
        elif status != SKIP:
            reason = "" if isinstance(said, bool) else word
            runs.append(
                Run(line, segment=0, number=0, status=status, metric=None, reason=reason, tree="", record=cells)
            )
    if unclear:
        raise Refused(
            f"these statuses are unclear: {text.listed(unclear.values(), 600)}.",
            f"Say what each means with --status WORD=STATUS; the choices are {', '.join(STATUSES)} and {SKIP}.",
        )
    return runs


def _numeric_columns(sheet: Sheet) -> list[str]:
    """Those in which most cells with a digit are numbers."""
    numeric = []
    for name in list(dict.fromkeys(name for _, cells in sheet.rows for name in cells))[:200]:
        parts = [numbers.split(cells[name]) for _, cells in sheet.rows if numbers.has_digit(cells.get(name))]
        # A hash, or a sentence that starts with a number, looks like a number with a unit.
        count = sum(1 for digits, unit in parts if digits and not re.search(r"^[a-f]\w*[0-9]| ", unit))
        if name not in _BOOKKEEPING and 2 * count > len(parts):
            numeric.append(name)
    return numeric


def _metric_column(sheet: Sheet, numeric: list[str], wanted: str | None) -> str:
    candidates = numeric or [name for _, cells in sheet.rows for name in cells]
    stated = [name for name in ("metric", sheet.metric) if name and name in candidates]
    likely = stated[:1] or [name for name in numeric if name not in _BESIDE] or numeric
    if wanted and not sheet.metric:
        for name in (wanted, spellings.fold(wanted)):
            if name in numeric:
                return name
        if len(likely) == 1 and likely[0] in spellings.VALUE_KEYS:  # --metric gives this column its name
            return likely[0]
    elif len(likely) == 1:
        return likely[0]
    if not numeric:
        raise Refused("the file has no column of numbers to take as the metric.", "Only measured runs can be imported.")
    problem = f"no column of numbers is named {text.plain(wanted, 40)!r}" if wanted else "the metric is unclear"
    raise Refused(f"{problem}.", f"Add --metric NAME; the choices are {text.listed(numeric, 600)}.")


def _values(runs: list[Run], name: str, choices: Choices) -> tuple[list[float | None], str]:
    cells = [(run.line, None if run.status == "crash" else run.record.get(name)) for run in runs]
    return numbers.column(cells, choices.decimal)


def _result(sheet: Sheet, run: Run, value: float | None) -> Record:
    cells = run.record
    status = run.status
    if status == "checks_failed" and value == 0:
        value = None
    if status == "keep" and value is None:  # other tools would take its 0 for the best
        status = "discard"
        sheet.remarks["a keep without a value, recorded as a discard"].append(run.line)
    if not run.timestamp and spellings.first(cells, spellings.TIME_KEYS):
        sheet.remarks["the time is neither Unix time nor ISO 8601, and is left out"].append(run.line)
    record = {
        "metric": value or 0,
        "metrics": run.metrics,
        "status": status,
        "description": run.description[:_MAX_TEXT],
        "timestamp": int(run.timestamp or 0),
        "reported": True,
    }
    note = spellings.string(spellings.first(cells, _NOTE_KEYS))
    extras = {
        "commit": len(run.commit) >= 7 and run.commit,
        "reason": run.reason[:100],
        "no_value": value is None and status != "crash",
        "detail": spellings.string(cells.get("error"))[:1000],
        "asi": cells.get("asi") or (note != run.description and note),
        "diff": cells.get("diff"),
    }
    return record | {key: extra for key, extra in extras.items() if extra and _is_small_json(extra)}


def _is_small_json(value: object) -> bool:
    try:
        return len(json.dumps(value, allow_nan=False)) < _MAX_TEXT
    except (ValueError, RecursionError):
        return False
