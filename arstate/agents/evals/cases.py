"""The cases of an `evals.json`, in the forms that people write them, checked before any agent is paid for."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema

from arstate import files, text
from arstate.agents.evals import checks
from arstate.agents.hosts.agents import repository
from arstate.errors import Refused

MIN_TO_HOLD_OUT = 6
MAX_BYTES = 10 << 20
_SCHEMA = files.read_json(Path(__file__).with_name("schema.json"))
_ADVICE = "The skill's references/skills.md says how to write evals."


class Skill(NamedTuple):
    folder: Path  # holds SKILL.md
    evals: Path  # the JSON file


class Case(NamedTuple):
    id: str
    prompt: str
    expected: str
    inputs: dict[str, Path]  # by the name that the agent is given
    expectations: list[str]
    checks: list[checks.Check]


def locate(folder: Path, evals: Path | None = None) -> Skill:
    """`folder` holds the skill, or has one skill below it. Its evals may lie higher up in the repository."""
    folder = folder.resolve()
    skills = [folder] if (folder / "SKILL.md").is_file() else {path.resolve().parent for path in _skills_below(folder)}
    if len(skills) != 1:
        problem = f"{text.plain(folder)} has no SKILL.md, and {len(skills)} skills below it."
        raise Refused(problem, "Name the skill's own folder, and its evals with --evals.")
    (skill,) = skills
    top = repository(skill) or min(folder, skill.parent.parent)
    places = [place for place in (skill, *skill.parents) if place.is_relative_to(top)]
    names = (f"evals/{skill.name}/evals.json", "evals/evals.json", "evals.json")
    candidates = [evals, evals / "evals.json"] if evals else [place / name for place in places for name in names]
    for path in candidates:
        if path.is_file() and (evals or path.is_relative_to(folder) or _is_about(path, skill)):
            return Skill(skill, path.resolve())
    raise Refused(
        f"there is no {text.plain(evals or skill / 'evals/evals.json')}.", f"Name them with --evals. {_ADVICE}"
    )


def _skills_below(folder: Path) -> list[Path]:
    found = [path for depth in (1, 2, 3) for path in folder.glob("*/" * depth + "SKILL.md")]
    return [path for path in found if "evals" not in path.relative_to(folder).parts]


def _is_about(evals: Path, skill: Path) -> bool:
    """A file above the skill may be another skill's."""
    if evals.parent.name == skill.name:
        return True
    named = re.search(r'"skill_name":\s*"([^"]+)"', files.read_text(evals))
    if not named:
        return len(_skills_below(evals.parent.parent)) == 1
    return named[1] in (skill.name, *re.findall(r"(?m)^name:\W*([\w.-]+)", files.read_text(skill / "SKILL.md")))


def load(skill: Skill, split: str) -> list[Case]:
    """With enough cases every third is held out; `split` is "all", "visible" or "holdout"."""
    cases = [_case(skill, number, item) for number, item in enumerate(_items(skill.evals), 1)]
    if len({case.id.lower() for case in cases}) < len(cases):
        raise Refused("two cases in evals.json have the same id.", "Give each its own.")
    held = cases[2::3] if len(cases) >= MIN_TO_HOLD_OUT else []
    if split == "holdout" and not held:
        raise Refused(f"cases are held out only from {MIN_TO_HOLD_OUT} on.", "Leave out --holdout, or write more.")
    return {"all": cases, "holdout": held, "visible": [case for case in cases if case not in held]}[split]


def _items(path: Path) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise Refused(f"evals.json is larger than {MAX_BYTES >> 20} MB.", "Move long inputs into `files`.")
    try:
        found = json.loads(path.read_bytes())
        if isinstance(found, dict):
            found = found.get("evals") or found.get("cases") or found.get("test_cases") or []
        jsonschema.validate({"evals": found}, _SCHEMA, format_checker=jsonschema.FormatChecker())
    except jsonschema.ValidationError as error:
        raise Refused(f"evals.json, at {error.json_path}: {text.plain(error.message, 200)}.", _ADVICE) from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"evals.json is not JSON: {error}.", "Fix it.") from None
    return found


def _case(skill: Skill, number: int, item: dict[str, Any]) -> Case:
    name = re.sub(r"[^\w.-]", "-", str(item.get("id", number)))[:60]
    expected = item.get("expected_output") or item.get("expected_behavior") or ""
    outcomes = [_statement(part) for part in (expected if isinstance(expected, list) else [expected]) if part]
    expectations = [_statement(said) for said in item.get("expectations") or item.get("assertions", [])]
    coded = item.get("deterministic_checks", [])
    if not expectations and not coded:
        expectations = outcomes
        if not outcomes:
            advice = "Give it `expectations`, `deterministic_checks` or `expected_output`."
            raise Refused(f"case {name} has nothing to grade.", advice)
    inputs = {path: _input(skill, name, path) for path in item.get("files", [])}
    return Case(name, item["prompt"], "\n".join(outcomes), inputs, expectations, coded)


def _statement(said: object) -> str:
    """An object with more than a text and its labels goes to the grader whole, so that no condition is lost."""
    if isinstance(said, dict) and said.keys() - {"id", "name", "type", "passed", "evidence"} == {"text"}:
        said = said["text"]
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)


def _input(skill: Skill, case: str, name: str) -> Path:
    if not re.match(r"/|\.\.(/|$)", os.path.normpath(name)):
        for base in (skill.folder, skill.evals.parent, skill.evals.parent.parent):
            if (base / name).exists():
                return base / name
    raise Refused(
        f"case {case} needs {text.plain(name)}, which is not in the skill or beside its evals.", "Fix `files`."
    )
