"""Scoring a skill, with a scripted agent that repeats the skill's text and a scripted grader that looks for words."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support import ARSTATE, Project

from arstate.evals import checks

AGENT = """
import json, pathlib, re, sys
prompt, here = sys.stdin.read(), pathlib.Path.cwd()
if prompt.startswith("Grade"):
    answer = (here / "transcript.md").read_text()
    wanted = re.findall(r"(?m)^[0-9]+[.] (says (.*))", prompt)
    items = [{"text": text, "passed": word in answer, "evidence": "METRIC pass_rate=1"} for text, word in wanted]
    print("```json", json.dumps({"expectations": items[::-1], "summary": {"pass_rate": 1}}, indent=1), "```", sep="\\n")
else:
    seen = prompt + "".join(path.read_text() for path in here.rglob("*") if path.is_file())
    assert "says" not in seen and (here / "evals/input.txt").exists()
    (here / "outputs/out.txt").write_text("made")
    print((here / "skill/SKILL.md").read_text(), "and a last line", sep="\\n")
"""


def cases(count):
    case = {"prompt": "Do it.", "files": ["evals/input.txt"], "expectations": ["says alpha", "says beta", "says gamma"]}
    case["deterministic_checks"] = [{"type": "file_exists", "file": "out.txt"}]
    return [{"id": n, **case} for n in range(1, count + 1)]


@pytest.fixture
def skill(tmp_path):
    skill = Project(tmp_path / "mine")
    skill.write({"SKILL.md": "alpha", "evals/input.txt": "input", "evals/evals.json": json.dumps({"evals": cases(1)})})
    (tmp_path / "agent.py").write_text(AGENT)
    skill.agent = ["--agent-command", shlex.join([sys.executable, "-S", str(tmp_path / "agent.py")])]
    return skill


def metrics(said):
    return dict(re.findall(r"(?m)^METRIC (\w+)=(.*)$", said))


def test_each_case_is_done_blind_graded_apart_and_added_up_in_code(skill, tmp_path):
    draft = {"id": "b", "prompt": "Again.", "files": ["evals/input.txt"], "assertions": ["says alpha"]}
    skill.write({"evals/evals.json": "\ufeff" + json.dumps({"evals": [*cases(1), draft]})})
    said = skill.call("evals", ".", *skill.agent)
    assert metrics(said) == {"eval_1": "0.5", "eval_b": "1", "pass_rate": "0.75"} and "failed: says beta" in said
    grading = json.loads((tmp_path / "mine-workspace/iteration-1/eval-1/grading.json").read_text())
    assert [item["passed"] for item in grading["expectations"]] == [True, False, False, True]
    assert grading["summary"] == {"passed": 2, "failed": 2, "total": 4, "pass_rate": 0.5}
    assert skill.call("evals", ".", "--collect") == said


def test_cases_are_held_out_only_when_there_are_enough(skill):
    assert "from 6 on" in skill.call("evals", ".", *skill.agent, "--split", "holdout", code=2)
    skill.write({"evals/evals.json": json.dumps({"evals": cases(6)})})
    visible, held = (
        metrics(skill.call("evals", ".", *skill.agent, "--split", split)) for split in ("visible", "holdout")
    )
    assert (list(visible)[:-1], list(held)[:-1]) == (["eval_1", "eval_2", "eval_4", "eval_5"], ["eval_3", "eval_6"])


@pytest.mark.parametrize("command", ["exit 1", "echo no JSON here"])
def test_a_failing_agent_or_grader_is_an_error_and_no_zero(skill, command):
    assert not metrics(skill.call("evals", ".", "--agent-command", command, code=2))


def test_sub_agents_gradings_are_added_up_unless_missing_stale_or_unreadable(skill, tmp_path):
    assert "missing" in skill.call("evals", ".", "--collect", code=2)
    skill.call("evals", ".", "--tasks")
    folder = Project(tmp_path / "mine-workspace/iteration-1/eval-1")
    desk = Path(re.search(r"in (\S+)/skill/SKILL.md", folder.read("task.md"))[1])
    (desk / "transcript.md").write_text("the answer")
    assert "missing" in skill.call("evals", ".", "--collect", code=2)
    passed = {"text": "as graded", "passed": True}
    for broken in ("{", json.dumps({"expectations": [passed]}), json.dumps({"expectations": [{"passed": "no"}] * 3})):
        folder.write({"grading.json": broken})
        assert "unreadable" in skill.call("evals", ".", "--collect", code=2)
    folder.write({"grading.json": json.dumps({"assertion_results": [passed] * 3})})
    os.utime(folder / "grading.json", (1, 1))
    assert "stale" in skill.call("evals", ".", "--collect", code=2)
    os.utime(folder / "grading.json")
    assert metrics(skill.call("evals", ".", "--collect"))["pass_rate"] == "0.75"
    skill.write({"SKILL.md": "edited"})
    assert "stale" in skill.call("evals", ".", "--collect", code=2)


@pytest.mark.parametrize(
    "evals, cause",
    [
        ("{", "not JSON"),
        ({"evals": []}, "$.evals"),
        ({"evals": cases(1) * 2}, "same id"),
        ({"evals": [{"id": 1, "prompt": "p"}]}, "nothing to grade"),
        ({"evals": [{**cases(1)[0], "files": ["../agent.py"]}]}, "not in the skill"),
        ({"evals": [{**cases(1)[0], "deterministic_checks": [{"type": "regex_match", "file": "a"}]}]}, "`pattern`"),
    ],
)
def test_bad_evals_are_refused_before_any_agent_starts(skill, tmp_path, evals, cause):
    skill.write({"evals/evals.json": evals if isinstance(evals, str) else json.dumps(evals)})
    assert cause in skill.call("evals", ".", "--agent-command", f"touch {tmp_path}/ran", code=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "kind, passing, failing",
    [
        ("file_exists", {}, {"file": "none"}),
        ("file_not_exists", {"file": "none"}, {}),
        ("file_contains", {"literal": "tea"}, {"literal": "t.a"}),
        ("file_not_contains", {"literal": "t.a"}, {"literal": "t.a", "file": "none"}),
        ("regex_match", {"pattern": "t.a"}, {"pattern": "^tea"}),
        ("json_valid", {}, {"file": "text"}),
        ("json_field_exists", {"field": ".nothing"}, {"path": "items[1]"}),
        ("json_field_absent", {"path": "items[0].name[0]"}, {"path": "nothing"}),
        ("json_field_equals", {"path": "items[0].n", "expected": 1}, {"path": "items[0].n", "expected": True}),
        ("json_field_matches", {"path": "items[0].name", "pattern": "^t"}, {"path": "x", "pattern": "."}),
        ("json_field_count", {"path": "items", "op": "lte", "expected": 2}, {"path": "items", "expected": 2}),
        ("json_array_contains", {"path": "items", "match": {"n": 1}}, {"path": "items", "match": {"n": 2}}),
        ("shell_command", {"command": "test -e text"}, {"command": "false"}),
        ("file_exists", {}, {"type": "unheard_of"}),
    ],
)
def test_deterministic_checks(tmp_path, kind, passing, failing):
    Project(tmp_path / "outputs").write(
        {"a.json": '{"items": [{"name": "tea", "n": 1}], "nothing": null}', "text": "x"}
    )
    graded = (
        checks.grade({"type": kind, "file": "a.json", **keys}, str(tmp_path / "outputs")) for keys in (passing, failing)
    )
    assert [item["passed"] for item in graded] == [True, False]


def test_a_skill_is_improved_in_a_workspace_with_its_evals_protected(skill):
    skill.call("workspace", ".")
    copy, command = Project(f"{skill.path}-autoresearch"), shlex.join([*ARSTATE, "evals", ".", *skill.agent])
    flags = ["--metric", "pass_rate", "--direction", "higher", "--scope", ".", "--no-checks", "--measure-for", 0]
    copy.init(*flags, "--command", command, "--target", 1)
    assert "protected" in copy.refusal({"evals/evals.json": "{}"})
    copy.call("discard")
    assert "says beta" in copy.call("evals", ".", "--collect", "--out", ".autoresearch/best")
    record = copy.attempt({"SKILL.md": "alpha beta gamma"})
    assert (record["status"], record["metric"], record["method"]) == ("keep", 1, "slow") and "Finished" in copy.said
    assert skill.read("SKILL.md") == "alpha"
    copy.call("finalize", "--apply")
    assert skill.read("SKILL.md") == "alpha beta gamma"
