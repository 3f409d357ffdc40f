"""How other tools spell a log's keys and values. Each function takes anything, and gives nothing if unsure."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from unicodedata import normalize

from arstate import text

RUN_KEYS = ("run", "iteration", "iter", "experiment", "experiment_id")
VALUE_KEYS = ("metric", "score", "value", "metric_value")
STATUS_KEYS = ("status", "decision", "action", "result", "verdict", "outcome", "keep", "kept", "improved")
DESCRIPTION_KEYS = ("description", "changelog", "desc", "hypothesis", "summary", "idea", "notes", "note")
TIME_KEYS = ("timestamp", "ts", "date")

# Words such as pass, fail and ok are left out: some logs mean the checks by them, and some the decision.
_STATUSES = {
    "keep": "keep kept baseline accept accepted improved true",
    "discard": "discard discarded revert reverted reject rejected no_op false",
    "crash": "crash crashed error timeout metric_error",
    "checks_failed": "checks_failed hook_blocked",
}
_DIRECTIONS = {
    "lower": "lower lower_is_better min minimize minimise",
    "higher": "higher higher_is_better max maximize maximise",
}
_STATUS_OF = {word: meaning for meaning, words in _STATUSES.items() for word in words.split()}
_DIRECTION_OF = {word: meaning for meaning, words in _DIRECTIONS.items() for word in words.split()}


def first(record: Mapping[str, object], keys: Iterable[str]) -> object:
    for key in keys:
        if record.get(key) is not None:
            return record[key]
    return None


def fold(word: object) -> str:
    """`Checks Failed` and `checks-failed.` are `checks_failed`."""
    return "_".join(normalize("NFKC", string(word)).lower().replace("-", " ").split()).removesuffix(".")


def string(value: object) -> str:
    return str(value) if type(value) in (str, int, float, bool) else ""


def status(word: object) -> str | None:
    return _STATUS_OF.get(fold(word))


def direction(word: object) -> str | None:
    return _DIRECTION_OF.get(fold(word))


def number(value: Any) -> float | None:
    """A number, quoted or not, that is small enough to do arithmetic on."""
    if type(value) is str and len(value) < 400 and re.fullmatch(text.NUMBER, value.strip()):
        value = float(value)
    return value if type(value) in (int, float) and abs(value) <= 1e300 else None


def pair(value: object) -> list[float]:
    """Two numbers, or none."""
    if not isinstance(value, list) or len(value) != 2:
        return []
    first, second = map(number, value)
    return [] if first is None or second is None else [first, second]


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def count(value: object) -> int | None:
    found = number(value)
    return int(found) if found is not None and 0 <= found < 1e15 and found == int(found) else None


def seconds(value: object) -> float | None:
    """Unix seconds, from seconds, milliseconds or ISO 8601. A time with no zone is local."""
    found = number(value)
    if found is None and isinstance(value, str):
        try:
            found = datetime.fromisoformat(value.strip().replace("Z", "+00:00")).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
    if found is None or not 1e6 < found < 1e14:  # a small number is a stand-in, or a spreadsheet's count of days
        return None
    return found / 1000 if found > 1e11 else found
