"""One round of evals, as files: the same whether arstate starts the agents or a host's sub-agents do the work.

Each case is done in a temporary folder that holds the skill without its evals, so the expectations are out of sight.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import tempfile
from typing import Any

from arstate import files, layout, prompts, text
from arstate.errors import Refused
from arstate.evals import checks
from arstate.evals.cases import Case

_NOT_THE_SKILL = {".git", "evals", "__pycache__", *layout.SESSION_FILES}


def _skill_files(skill: str) -> list[str]:
    found = []
    for root, folders, names in os.walk(skill):
        skipped = _NOT_THE_SKILL if root == skill else {".git", "__pycache__"}
        folders[:] = [name for name in folders if name not in skipped]
        found += [os.path.relpath(os.path.join(root, name), skill) for name in names if name not in skipped]
    return sorted(path for path in found if not layout.is_session_file(path))


def digest(skill: str) -> str:
    hashed = hashlib.sha256()
    for path in [*_skill_files(skill), "evals/evals.json"]:
        hashed.update(os.fsencode(path) + hashlib.sha256(files.read(os.path.join(skill, path))).digest())
    return hashed.hexdigest()


def _numbers(out: str) -> list[int]:
    names = os.listdir(out) if os.path.isdir(out) else []
    return [int(match[1]) for name in names if (match := re.fullmatch(r"iteration-([0-9]+)", name))]


class Round:
    def __init__(self, folder: str, skill: str) -> None:
        self.folder, self.skill = folder, skill
        self.manifest = files.read_json(os.path.join(folder, "round.json"))

    @classmethod
    def lay_out(cls, out: str, skill: str, cases: list[Case]) -> Round:
        new = cls(os.path.join(out, f"iteration-{max(_numbers(out), default=0) + 1}"), skill)
        new.manifest = {"skill": digest(skill), "desks": {case.id: tempfile.mkdtemp(prefix="eval-") for case in cases}}
        files.write_json(os.path.join(new.folder, "round.json"), new.manifest)
        for case in cases:
            new._lay_out(case)
        return new

    @classmethod
    def latest(cls, out: str, skill: str, cases: list[Case]) -> Round:
        found = cls(os.path.join(out, f"iteration-{max(_numbers(out), default=0)}"), skill)
        mend = "Lay out a new round with `arstate evals --tasks`, and have it done and graded."
        if not {case.id for case in cases} <= found.manifest.get("desks", {}).keys():
            raise Refused(f"the gradings are missing: {text.plain(out)} has no round of these cases.", mend)
        if found.manifest["skill"] != digest(skill):
            raise Refused("the gradings are stale: the skill or its evals have changed since the round began.", mend)
        return found

    def desk(self, case: Case, *parts: str) -> str:
        return os.path.join(self.manifest["desks"][case.id], *parts)

    def file(self, case: Case, *parts: str) -> str:
        return os.path.join(self.folder, f"eval-{case.id}", *parts)

    def _lay_out(self, case: Case) -> None:
        os.makedirs(self.desk(case, "outputs"))
        copies = [(path, self.desk(case, "skill", path)) for path in _skill_files(self.skill)]
        for path, target in copies + [(path, self.desk(case, path)) for path in case.inputs]:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            source = os.path.join(self.skill, path)
            if os.path.isdir(source):
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("evals.json"), dirs_exist_ok=True)
            else:
                shutil.copy(source, target)
        folder, numbered = self.desk(case), (f"{n}. {said}" for n, said in enumerate(case.expectations, 1))
        task = prompts.fill(
            "case", skill=f"{folder}/skill", folder=folder, inputs=", ".join(case.inputs), prompt=case.prompt
        )
        files.write(self.file(case, "task.md"), task.encode(errors="replace"), sync=False)
        if case.expectations:
            about = {"prompt": case.prompt, "expected": case.expected, "expectations": "\n".join(numbered)}
            files.write(
                self.file(case, "grade.md"),
                prompts.fill("grade", folder=folder, **about).encode(errors="replace"),
                sync=False,
            )

    def awaited(self, case: Case) -> str | None:
        """The file that must be written before this case can be added up."""
        needed = [self.desk(case, "transcript.md")] + [self.file(case, "grading.json")] * bool(case.expectations)
        if os.path.exists(self.file(case, "transcript.md")):  # added up before
            needed = [self.file(case, "grading.json")]
        return next((path for path in needed if not os.path.exists(path)), None)

    def grading(self, case: Case) -> dict[str, Any]:
        """Complete the case's grading.json with its coded checks and summary, and bring its outputs beside it."""
        if missing := self.awaited(case):
            raise Refused(
                f"the grading of case {case.id} is missing: there is no {missing}.", "Have it done and graded."
            )
        fresh = not os.path.exists(self.file(case, "transcript.md"))
        items = self._judged(case, fresh) if case.expectations else []
        if fresh:
            shutil.copytree(self.desk(case, "outputs"), self.file(case, "outputs"), symlinks=True, dirs_exist_ok=True)
        items += [checks.grade(check, self.file(case, "outputs")) for check in case.checks]
        passed = sum(item["passed"] for item in items)
        summary = {
            "passed": passed,
            "failed": len(items) - passed,
            "total": len(items),
            "pass_rate": passed / len(items),
        }
        grading = {"expectations": items, "summary": summary}
        files.write(self.file(case, "grading.json"), json.dumps(grading, indent=2).encode(), sync=False)
        if fresh:
            shutil.copy(self.desk(case, "transcript.md"), self.file(case, "transcript.md"))
            shutil.rmtree(self.desk(case), ignore_errors=True)
            for name in ("task.md", "grade.md"):
                files.remove(self.file(case, name))
        return grading

    def _judged(self, case: Case, fresh: bool) -> list[dict[str, Any]]:
        path = self.file(case, "grading.json")
        if fresh and os.path.getmtime(path) < os.path.getmtime(self.desk(case, "transcript.md")):
            raise Refused(
                f"the grading of case {case.id} is stale: it is older than the answer.", "Have it graded again."
            )
        items = verdicts(files.read(path).decode("utf-8-sig", "replace"), case)
        if items is None:
            mend = f"It needs `expectations`: {len(case.expectations)} items, each with `passed` true or false."
            raise Refused(f"the grading of case {case.id} is unreadable: {path}.", mend)
        return items


def verdicts(reply: str, case: Case) -> list[dict[str, Any]] | None:
    """The grader's verdicts, one for each expectation, or None. Its own arithmetic is ignored."""
    try:
        found = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        items = [
            item
            for item in found.get("expectations") or found["assertion_results"]
            if item.get("source") != "deterministic"
        ]
        if len(items) != len(case.expectations) or not all(isinstance(item["passed"], bool) for item in items):
            return None
        by_text = {item.get("text", item.get("expectation")): item for item in items}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if by_text.keys() == set(case.expectations):  # whatever their order
        items = [by_text[said] for said in case.expectations]
    pairs = zip(case.expectations, items, strict=True)
    return [
        {"text": said, "passed": item["passed"], "evidence": str(item.get("evidence", "")), "source": "llm"}
        for said, item in pairs
    ]
