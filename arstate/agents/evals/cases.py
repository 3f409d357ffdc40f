"""The cases of `evals/evals.json`, checked before any agent is paid for."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

import jsonschema

from arstate import files, text
from arstate.errors import Refused
from arstate.evals import checks

MIN_TO_HOLD_OUT = 6
MAX_BYTES, MAX_CASES = 10 << 20, 150
_STRINGS = {"type": "array", "items": {"type": "string"}}
_CASE = {
    "type": "object",
    "required": ["id", "prompt"],
    "properties": {
        "id": {"type": ["integer", "string"], "pattern": r"^[\w.-]{1,60}$"},
        "prompt": {"type": "string", "minLength": 1},
        **dict.fromkeys(("files", "expectations", "assertions"), _STRINGS),
        "deterministic_checks": {"type": "array", "items": checks.SCHEMA},
    },
}
_SCHEMA = {
    "type": "object",
    "required": ["evals"],
    "properties": {"evals": {"type": "array", "items": _CASE, "minItems": 1, "maxItems": MAX_CASES}},
}


class Case(NamedTuple):
    id: str
    prompt: str
    expected: str
    inputs: list[str]
    expectations: list[str]
    checks: list[dict[str, Any]]


def load(skill: str, split: str) -> list[Case]:
    """With enough cases every third is held out; `split` is "all", "visible" or "holdout"."""
    path = os.path.join(skill, "evals", "evals.json")
    if not (os.path.isfile(path) and os.path.isfile(os.path.join(skill, "SKILL.md"))):
        mend = "The skill's references/skills.md says how to write evals."
        raise Refused(f"{text.plain(skill)} does not have both SKILL.md and evals/evals.json.", mend)
    if os.path.getsize(path) > MAX_BYTES:
        raise Refused(f"evals.json is larger than {MAX_BYTES >> 20} MB.", "Move long inputs into `files`.")
    try:
        found = json.loads(files.read(path))
        jsonschema.validate(found, _SCHEMA)
    except jsonschema.ValidationError as error:
        raise Refused(f"evals.json, at {error.json_path}: {text.plain(error.message, 200)}.", "Mend it.") from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"evals.json is not JSON: {error}.", "Mend it.") from None
    cases = [_case(skill, item) for item in found["evals"]]
    if len({case.id for case in cases}) < len(cases):
        raise Refused("two cases in evals.json have the same id.", "Give each its own.")
    held = cases[2::3] if len(cases) >= MIN_TO_HOLD_OUT else []
    if split == "holdout" and not held:
        raise Refused(f"cases are held out only from {MIN_TO_HOLD_OUT} on.", "Leave out --holdout, or write more.")
    return {"all": cases, "holdout": held, "visible": [case for case in cases if case not in held]}[split]


def _case(skill: str, item: dict[str, Any]) -> Case:
    expectations, coded = item.get("expectations") or item.get("assertions", []), item.get("deterministic_checks", [])
    case = Case(
        str(item["id"]),
        item["prompt"],
        str(item.get("expected_output", "")),
        item.get("files", []),
        expectations,
        coded,
    )
    if not expectations and not coded:
        raise Refused(f"case {case.id} has nothing to grade.", "Give it `expectations` or `deterministic_checks`.")
    for name in case.inputs:
        if re.match(r"/|\.\.(/|$)", os.path.normpath(name)) or not os.path.exists(os.path.join(skill, name)):
            raise Refused(
                f"case {case.id} needs {text.plain(name)}, which is not in the skill's folder.", "Mend `files`."
            )
    for check in coded:
        if problem := checks.fault(check):
            raise Refused(f"case {case.id} has a check {problem}.", "Mend it.")
    return case
