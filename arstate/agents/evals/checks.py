"""A case's `deterministic_checks`, decided by code on the files in its outputs."""

import json
import operator
import re
from pathlib import Path
from typing import Any, NamedTuple

from arstate import text
from arstate.measure import process

Check = dict[str, Any]  # as evals.json has it; schema.json says which keys each type needs
ABSENT = object()
_COUNTS = {"eq": operator.eq, "gte": operator.ge, "lte": operator.le}


class Grade(NamedTuple):
    text: str  # the expectation
    passed: bool
    evidence: str
    source: str  # "llm" or "deterministic"


def grade(check: Check, outputs: Path) -> Grade:
    passed, evidence = _decide(check, outputs)
    wording = check.get("description") or " ".join(map(str, check.values()))
    return Grade(str(wording), bool(passed), text.plain(evidence, 200), "deterministic")


def _decide(check: Check, outputs: Path) -> tuple[object, str]:
    """Whether it holds, and the evidence."""
    kind = check["type"]
    if kind == "shell_command":
        done = process.execute(check["command"], outputs, outputs.with_name("check"), 60, {"OUTPUTS_DIR": str(outputs)})
        return not done.failure, f"the command {done.failure or 'succeeded'} {done.tail(200)}"
    path = outputs / check.get("file", "")
    if not path.exists():
        return kind == "file_not_exists", f"{check['file']} does not exist"
    data = path.read_bytes() if path.is_file() else b""
    found: Any = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if kind.startswith("json"):
        try:
            found = _at(json.loads(data), check.get("path") or check.get("field") or "")
        except (ValueError, RecursionError) as error:
            return False, f"{check.get('file')} is not JSON: {error}"
    if found is ABSENT:
        return kind == "json_field_absent", "no such field"

    holds: object
    match kind:
        case "file_exists" | "json_valid" | "json_field_exists":
            holds = True
        case "file_not_exists" | "json_field_absent":
            holds = False
        case "file_contains":
            holds = check["literal"] in found
        case "file_not_contains":
            holds = check["literal"] not in found
        case "regex_match":
            holds = re.search(check["pattern"], found, re.MULTILINE)
        case "json_field_matches":
            holds = re.search(check["pattern"], str(found))
        case "json_field_equals":
            holds = _same(found, check["expected"])
        case "json_field_count":
            holds = isinstance(found, list | dict) and _COUNTS[check.get("op", "eq")](len(found), check["expected"])
        case "json_array_contains":
            holds = isinstance(found, list) and any(_includes(item, check["match"]) for item in found)
        case _:
            return False, f"unknown type of check: {kind}"
    return holds, f"found: {found}"


def _same(found: object, expected: object) -> bool:
    return found == expected and isinstance(found, bool) == isinstance(expected, bool)


def _includes(item: object, wanted: Check) -> bool:
    return isinstance(item, dict) and all(_same(item.get(key, ABSENT), value) for key, value in wanted.items())


def _at(value: Any, path: str) -> Any:
    for index, key in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
        if not isinstance(value, list if index else dict):
            return ABSENT
        try:
            value = value[int(index) if index else key]
        except LookupError:
            return ABSENT
    return value
