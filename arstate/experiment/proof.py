"""Where checks alone decide, tests are the yardstick: a fix may add to its own, and nothing else touches one."""

from __future__ import annotations

import re

from arstate import text
from arstate.errors import Refused
from arstate.experiment import kinds
from arstate.experiment.guard import IN_PLACE, Violation, is_within
from arstate.experiment.lab import Lab


def tests_stay(lab: Lab, head: str, commit: str, paths: list[str], proves: str | None) -> None:
    proven = {run.record["proves"] for run in lab.history.current.keeps if "proves" in run.record}
    named = [path for path in paths if proves and is_within(path, proves)]
    if tests := [p for p in paths if p not in named and (kinds.TEST.search(p) or p in proven)]:
        raise Violation(tests, "a test, which only a fix may add to", "A fix names its test with --proves.")
    if proves and not named:
        raise Refused(f"{text.plain(proves)} has no new test.", "Add one that fails without the fix.", IN_PLACE)
    if proves and named == paths:
        raise Refused("there is a test, but no fix outside it.", "Put the test in a file of its own.", IN_PLACE)
    for path in named:
        hunks = lab.repo.diff(head, commit, path).partition("\n@@")[2]
        old, new = (set(re.findall(rf"(?m)^\{sign}(.*\S)", hunks)) for sign in "-+")
        if any(not re.match(r"(import|from|use|const .* require)\b", line) for line in old - new):
            raise Violation([path], "lines of an existing test were changed or removed; a fix may only add")
