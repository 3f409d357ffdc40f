"""A case's `deterministic_checks`, decided by code on the files in its outputs."""

from __future__ import annotations

import json
import operator
import os
import re
from collections.abc import Callable
from typing import Any

from arstate import files, text
from arstate.measure import process

Check = dict[str, Any]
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
    given = {*check, *(["path"] if "field" in check else [])}
    if missing := [key for key in _TYPES.get(check["type"], ("",))[0].split() if key not in given]:
        return f"of type {check['type']} without `{missing[0]}`"
    if check["type"] == "json_field_count" and not isinstance(check["expected"], int):
        return "of type json_field_count whose `expected` is no whole number"
    try:
        re.compile(check.get("pattern", ""))
    except re.error as error:
        return f"whose pattern is no regular expression ({error})"
    return None


def grade(check: Check, outputs: str) -> dict[str, Any]:
    passed, evidence = _decide(check, outputs)
    wording = check.get("description") or " ".join(str(value) for value in check.values())
    return {"text": str(wording), "passed": passed, "evidence": text.plain(evidence, 200), "source": "deterministic"}


def _decide(check: Check, outputs: str) -> tuple[bool, str]:
    kind = check["type"]
    if kind not in _TYPES:
        return False, f"unknown type of check: {kind}"
    if kind == "shell_command":
        done = process.execute(check["command"], outputs, os.path.join(os.path.dirname(outputs), "check"), 60)
        return not done.failure, f"the command {done.failure or 'succeeded'} {done.tail(200)}"
    path = os.path.join(outputs, check["file"])
    if not os.path.exists(path):
        return kind == "file_not_exists", f"{check['file']} does not exist"
    data = files.read(path) if os.path.isfile(path) else b""
    found: Any = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if kind.startswith("json"):
        try:
            found = _at(json.loads(data), check.get("path") or check.get("field") or "")
        except (ValueError, RecursionError) as error:
            return False, f"{check['file']} is not JSON: {error}"
    return bool(_TYPES[kind][1](found, check)), "no such field" if found is ABSENT else f"found: {found}"


def _at(value: Any, path: str) -> Any:
    for index, key in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
        if not isinstance(value, list if index else dict):
            return ABSENT
        try:
            value = value[int(index) if index else key]
        except LookupError:
            return ABSENT
    return value
