"""One round of evals, as files: the same whether arstate starts the agents or a host's sub-agents do the work.

Each case is done in a temporary folder that holds the skill without its evals, so the expectations are out of sight.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arstate import files, layout, text
from arstate.agents import prompts
from arstate.agents.evals import checks
from arstate.agents.evals.cases import Case, Skill
from arstate.agents.evals.checks import Grade
from arstate.errors import Refused

TRANSCRIPT = "transcript.md"
GRADING = "grading.json"
_WORK_FOLDERS = "desks"  # their key in round.json


def _skill_files(skill: Skill) -> list[str]:
    found = []
    for root, folders, names in os.walk(skill.folder):
        skipped = {".git", "__pycache__"}
        if Path(root) == skill.folder:
            skipped |= {"evals", layout.PRIVATE}
        folders[:] = set(folders) - skipped
        found += [Path(root, name) for name in set(names) - skipped]
    paths = [str(path.relative_to(skill.folder)) for path in found if path != skill.evals and path.is_file()]
    return sorted(path for path in paths if not layout.is_session_file(path))


def _digest(skill: Skill) -> str:
    hashed = hashlib.sha256()
    sources = {path: skill.folder / path for path in _skill_files(skill)} | {"evals/evals.json": skill.evals}
    for name, source in sources.items():
        hashed.update(os.fsencode(name) + hashlib.sha256(source.read_bytes()).digest())
    return hashed.hexdigest()


def _last_number(out: Path) -> int:
    matches = (re.fullmatch(r"iteration-([0-9]+)", path.name) for path in out.glob("*"))
    return max((int(match[1]) for match in matches if match), default=0)


@dataclass(frozen=True)
class Round:
    folder: Path  # where the tasks and the results are
    work_folders: dict[str, str]  # by case: where its agent works

    @classmethod
    def lay_out(cls, out: Path, skill: Skill, cases: list[Case]) -> "Round":
        root = Path(tempfile.mkdtemp(prefix="evals-")).resolve()
        work_folders = {case.id: str(root / f"eval-{case.id}") for case in cases}
        new = cls(out / f"iteration-{_last_number(out) + 1}", work_folders)
        files.write_json(new.folder / "round.json", {"skill": _digest(skill), _WORK_FOLDERS: work_folders})
        skill_files = {f"skill/{path}": skill.folder / path for path in _skill_files(skill)}
        for case in cases:
            new._lay_out(case, skill_files | case.inputs, skill.evals.name)
        return new

    @classmethod
    def latest(cls, out: Path, skill: Skill, cases: list[Case]) -> "Round":
        folder = out / f"iteration-{_last_number(out)}"
        stored = files.read_json(folder / "round.json")
        advice = "Lay out a new round with `arstate evals --tasks`, and have it done and graded."
        if not {case.id for case in cases} <= stored.get(_WORK_FOLDERS, {}).keys():
            raise Refused(f"the gradings are missing: {text.plain(out)} has no round of these cases.", advice)
        if stored["skill"] != _digest(skill):
            raise Refused("the gradings are stale: the skill or its evals have changed since the round began.", advice)
        return cls(folder, stored[_WORK_FOLDERS])

    def work(self, case: Case) -> Path:
        return Path(self.work_folders[case.id])

    def results(self, case: Case) -> Path:
        return self.folder / f"eval-{case.id}"

    def remove_work(self, case: Case) -> None:
        shutil.rmtree(self.work(case), ignore_errors=True)
        if self.work(case).parent.name.startswith("evals-"):
            with suppress(OSError):  # until the last case is gone
                self.work(case).parent.rmdir()

    def _lay_out(self, case: Case, copies: dict[str, Path], hidden: str) -> None:
        work = self.work(case)
        (work / "outputs").mkdir(parents=True)
        for name, source in copies.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, work / name, ignore=shutil.ignore_patterns(hidden), dirs_exist_ok=True)
            else:
                shutil.copy(source, work / name)
        task = prompts.fill("case", folder=str(work), inputs=", ".join(case.inputs), prompt=case.prompt)
        files.write(self.results(case) / "task.md", task, sync=False)
        if case.expectations:
            files.write(self.results(case) / "grade.md", self.grader_prompt([case]), sync=False)

    def grader_prompt(self, cases: list[Case]) -> str:
        """The expectations are numbered through, so the reply is one list."""
        parts = []
        first = 1
        for case in cases:
            numbered = "\n".join(f"{number}. {said}" for number, said in enumerate(case.expectations, first))
            about = {"folder": str(self.work(case)), "prompt": case.prompt, "expected": case.expected}
            parts.append(prompts.fill("grade-case", expectations=numbered, **about))
            first += len(case.expectations)
        return prompts.fill("grade", cases="\n".join(parts).strip())

    def _is_added_up(self, case: Case) -> bool:
        return (self.results(case) / TRANSCRIPT).exists()

    def awaited(self, case: Case) -> Path | None:
        """The file that must be written before this case can be added up."""
        needed = [] if self._is_added_up(case) else [self.work(case) / TRANSCRIPT]
        if case.expectations:
            needed.append(self.results(case) / GRADING)
        return next((path for path in needed if not path.exists()), None)

    def add_up(self, case: Case) -> list[Grade]:
        """Complete the case's grading.json with its coded checks and summary, and bring its outputs beside it."""
        if missing := self.awaited(case):
            raise Refused(
                f"the grading of case {case.id} is missing: there is no {missing}.", "Have it done and graded."
            )
        work = self.work(case)
        results = self.results(case)
        first_time = not self._is_added_up(case)
        grades = self._graded(case) if case.expectations else []
        if first_time:
            (work / "outputs").mkdir(exist_ok=True)
            if not os.path.lexists(work / "outputs" / TRANSCRIPT):
                shutil.copy(work / TRANSCRIPT, work / "outputs")
            shutil.copytree(work / "outputs", results / "outputs", symlinks=True, dirs_exist_ok=True)
        grades += [checks.grade(check, results / "outputs") for check in case.checks]
        write_grading(results / GRADING, grades)
        if first_time:
            shutil.copy(work / TRANSCRIPT, results)
            self.remove_work(case)
            for name in ("task.md", "grade.md"):
                (results / name).unlink(missing_ok=True)
        return grades

    def _graded(self, case: Case) -> list[Grade]:
        path = self.results(case) / GRADING
        if not self._is_added_up(case) and path.stat().st_mtime < (self.work(case) / TRANSCRIPT).stat().st_mtime:
            raise Refused(
                f"the grading of case {case.id} is stale: it is older than the answer.", "Have it graded again."
            )
        grades = read_grades(files.read_text(path), case.expectations)
        if not grades:
            advice = f"It needs `expectations`: {len(case.expectations)} items, each with `passed` true or false."
            raise Refused(f"the grading of case {case.id} is unreadable: {path}.", advice)
        return grades


def pass_rate(grades: list[Grade]) -> float:
    return sum(grade.passed for grade in grades) / len(grades)


def write_grading(path: Path, grades: list[Grade]) -> None:
    """In the form that skill-creator's viewer reads."""
    passed = sum(grade.passed for grade in grades)
    summary = {"passed": passed, "failed": len(grades) - passed, "total": len(grades), "pass_rate": pass_rate(grades)}
    grading = {"expectations": [grade._asdict() for grade in grades], "summary": summary}
    files.write(path, json.dumps(grading, indent=2), sync=False)


def read_grades(reply: str, expectations: list[str]) -> list[Grade]:
    """A grader's grade for each expectation; none if its reply is unreadable. Its own arithmetic is ignored."""
    try:
        found = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        items = found.get("expectations") or found["assertion_results"]
        items = [item for item in items if item.get("source") != "deterministic"]
        if len(items) != len(expectations) or not all(isinstance(item["passed"], bool) for item in items):
            return []
        by_text = {item.get("text", item.get("expectation")): item for item in items}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    if len(by_text) == len(items) and by_text.keys() == set(expectations):  # whatever their order
        items = [by_text[said] for said in expectations]
    pairs = zip(expectations, items, strict=True)
    return [Grade(said, item["passed"], str(item.get("evidence", "")), "llm") for said, item in pairs]
