"""A case's `deterministic_checks`, decided by code on the files in its outputs."""

import json
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arstate import text
from arstate.measure import process

Check = dict[str, Any]  # as evals.json has it
ABSENT = object()
_COUNTS = {"eq": operator.eq, "gte": operator.ge, "lte": operator.le}
SCHEMA = {
    "type": "object",
    "required": ["type"],
    "properties": {
        **{key: {"type": "string"} for key in ("type", "file", "literal", "pattern", "path", "field", "command")},
        "op": {"enum": list(_COUNTS)},
        "match": {"type": "object"},
    },
}


@dataclass(frozen=True)
class Grade:
    text: str  # the expectation
    passed: bool
    evidence: str
    source: str  # "llm" or "deterministic"


def _same(found: Any, expected: Any) -> bool:
    return bool(found == expected) and isinstance(found, bool) == isinstance(expected, bool)


def _includes(item: Any, wanted: Check) -> bool:
    return isinstance(item, dict) and all(_same(item.get(key, ABSENT), value) for key, value in wanted.items())


# For each type: the keys that it needs, and its test of the file's text or of the JSON value at `path`.
_TYPES: dict[str, tuple[str, Callable[[Any, Check], object]]] = {
    "file_exists": ("file", lambda found, _: True),
    "file_not_exists": ("file", lambda found, _: False),
    "file_contains": ("file literal", lambda found, check: check["literal"] in found),
    "file_not_contains": ("file literal", lambda found, check: check["literal"] not in found),
    "regex_match": ("file pattern", lambda found, check: re.search(check["pattern"], found, re.MULTILINE)),
    "json_valid": ("file", lambda found, _: True),
    "json_field_exists": ("file path", lambda found, _: found is not ABSENT),
    "json_field_absent": ("file path", lambda found, _: found is ABSENT),
    "json_field_equals": ("file path expected", lambda found, check: _same(found, check["expected"])),
    "json_field_matches": (
        "file path pattern",
        lambda found, c: found is not ABSENT and re.search(c["pattern"], str(found)),
    ),
    "json_field_count": (
        "file path expected",
        lambda found, c: isinstance(found, list | dict) and _COUNTS[c.get("op", "eq")](len(found), c["expected"]),
    ),
    "json_array_contains": (
        "file path match",
        lambda found, check: isinstance(found, list) and any(_includes(item, check["match"]) for item in found),
    ),
    "shell_command": ("command", lambda found, _: True),
}


def fault(check: Check) -> str | None:
    """Why a check can never be decided, if it cannot. One of an unknown type simply fails."""
    needed, _ = _TYPES.get(check["type"], ("", None))
    for key in needed.split():
        if key not in check and not (key == "path" and "field" in check):
            return f"of type {check['type']} without `{key}`"
    if check["type"] == "json_field_count" and not isinstance(check["expected"], int):
        return "of type json_field_count whose `expected` is no whole number"
    try:
        re.compile(check.get("pattern", ""))
    except re.error as error:
        return f"whose pattern is no regular expression ({error})"
    return None


def grade(check: Check, outputs: Path) -> Grade:
    passed, evidence = _decide(check, outputs)
    wording = check.get("description") or " ".join(str(value) for value in check.values())
    return Grade(str(wording), passed, text.plain(evidence, 200), "deterministic")


def _decide(check: Check, outputs: Path) -> tuple[bool, str]:
    kind = check["type"]
    if kind not in _TYPES:
        return False, f"unknown type of check: {kind}"
    if kind == "shell_command":
        done = process.execute(check["command"], outputs, outputs.with_name("check"), 60, {"OUTPUTS_DIR": str(outputs)})
        return not done.failure, f"the command {done.failure or 'succeeded'} {done.tail(200)}"
    path = outputs / check["file"]
    if not path.exists():
        return kind == "file_not_exists", f"{check['file']} does not exist"
    data = path.read_bytes() if path.is_file() else b""
    found: Any = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if kind.startswith("json"):
        try:
            found = _at(json.loads(data), check.get("path") or check.get("field") or "")
        except (ValueError, RecursionError) as error:
            return False, f"{check['file']} is not JSON: {error}"
    _, test = _TYPES[kind]
    return bool(test(found, check)), "no such field" if found is ABSENT else f"found: {found}"


def _at(value: Any, path: str) -> Any:
    for index, key in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
        if not isinstance(value, list if index else dict):
            return ABSENT
        try:
            value = value[int(index) if index else key]
        except LookupError:
            return ABSENT
    return value
