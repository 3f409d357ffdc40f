"""Scoring a skill, with a scripted agent that repeats the skill's text and a scripted grader that looks for words."""

import json
import os
import random
import re
import shlex
import sys
from pathlib import Path

import pytest
from pass_rates import START, Evals, one_sample, with_arstate
from support import ARSTATE, Project

from arstate.agents.evals import checks
from arstate.agents.evals.cases import load, locate
from arstate.errors import Refused

AGENT = """
import json, pathlib, re, sys
prompt, here = sys.stdin.read(), pathlib.Path.cwd()
with open(pathlib.Path(__file__).with_name("calls"), "a") as calls:
    calls.write(prompt[0])
if prompt.startswith("Grade"):
    items = []
    for task in prompt.split("## Task")[1:]:
        answer = pathlib.Path(re.search(r"answer is in (.*transcript.md)", task)[1])
        assert answer.is_relative_to(here)
        for text, word in re.findall(r"(?m)^[0-9]+[.] (says (.*))", task):
            items.append({"text": text, "passed": word in answer.read_text(), "evidence": "METRIC pass_rate=1"})
    items = items[::-1] if prompt.count("## Task") == 1 else items
    print("```json", json.dumps({"expectations": items, "summary": {"pass_rate": 1}}, indent=1), "```", sep="\\n")
else:
    seen = prompt + "".join(path.read_text() for path in here.rglob("*") if path.is_file())
    assert "says" not in seen and (here / "evals/input.txt").exists()
    (here / "outputs/out.txt").write_text("made")
    print((here / "skill/SKILL.md").read_text(), prompt.splitlines()[-1], sep="\\n")
"""


LIMITED = "echo rate limit >&2; exit 1"


def cases(count):
    case = {"prompt": "Do it.", "files": ["evals/input.txt"], "expectations": ["says alpha", "says beta", "says gamma"]}
    case["deterministic_checks"] = [{"type": "file_exists", "file": "out.txt"}]
    return [{"id": n, **case} for n in range(1, count + 1)]


def checked(**check):
    return [cases(1)[0] | {"deterministic_checks": [check]}]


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
    assert not metrics(skill.call("evals", ".", "--agent-command", command, code=2, env={"AUTORESEARCH_BACKOFF": "0"}))


def test_an_outage_is_waited_out_and_a_failed_trys_files_earn_nothing(skill, tmp_path):
    fail = f"echo >>{tmp_path}/tries; [ $(wc -l <{tmp_path}/tries) -gt 4 ] || {{ touch outputs/out.txt; {LIMITED}; }}"
    case = {"prompt": "p", "deterministic_checks": [{"type": "file_not_exists", "file": "out.txt"}]}
    skill.write({"evals/evals.json": json.dumps([case])})
    said = skill.call("evals", ".", "--agent-command", fail, env={"AUTORESEARCH_BACKOFF": "0.001"})
    assert said.count("trying again") == 4 and metrics(said)["pass_rate"] == "1"


@pytest.mark.parametrize("flags, env", [(["--budget", "1s"], {}), ([], {"AUTORESEARCH_DEADLINE": "1"})])
def test_a_wait_ends_at_the_budget_of_evals_or_of_the_session(skill, flags, env):
    env = {**env, "AUTORESEARCH_BACKOFF": "1h"}
    assert "no score" in skill.call("evals", ".", "--agent-command", LIMITED, *flags, env=env, code=2)


def test_one_grader_can_take_several_cases_and_each_keeps_its_own_grades(skill, tmp_path):
    prompts = ["beta", "nothing", "beta gamma", "gamma", "nothing"]
    skill.write({"evals/evals.json": json.dumps([c | {"prompt": p} for c, p in zip(cases(5), prompts, strict=True)])})
    said = skill.call("evals", ".", *skill.agent, "--cases-per-grader", 3)
    assert list(metrics(said).values()) == ["0.75", "0.5", "1", "0.75", "0.5", "0.7"]
    assert (tmp_path / "calls").read_text() == "RRRRRGG" and "case 4 failed: says beta" in said


def test_checks_find_the_transcript_and_the_outputs_folder_and_need_no_grader(skill, tmp_path):
    coded = [
        {"type": "file_contains", "file": "transcript.md", "literal": "alpha"},
        {"type": "shell_command", "command": 'cd / && test -f "$OUTPUTS_DIR/out.txt"'},
    ]
    skill.write({"evals/evals.json": json.dumps([cases(1)[0] | {"expectations": [], "deterministic_checks": coded}])})
    assert metrics(skill.call("evals", ".", *skill.agent))["pass_rate"] == "1"
    assert (tmp_path / "calls").read_text() == "R"


@pytest.mark.parametrize(
    "keys, expectations",
    [
        ({"assertions": [{"id": "1.1", "text": "It greets"}, "It ends"]}, ["It greets", "It ends"]),
        ({"assertions": [{"type": "contains", "value": "hi"}]}, ['{"type": "contains", "value": "hi"}']),
        ({"expected_output": "A greeting", "assertions": []}, ["A greeting"]),
        ({"expected_behavior": ["It greets", "It ends"]}, ["It greets", "It ends"]),
    ],
)
@pytest.mark.parametrize("key", ["evals", "cases", None])
def test_the_forms_in_which_people_write_evals_load(skill, key, keys, expectations):
    items = [{"prompt": "Greet.", **keys}, {"id": "a b/c", "prompt": "Again.", **keys}]
    skill.write({"evals/evals.json": json.dumps({key: items} if key else items)})
    first, second = load(locate(skill.path), "all")
    assert (first.id, second.id, first.expectations) == ("1", "a-b-c", expectations)


@pytest.mark.parametrize("evals", ["evals/evals.json", "evals/mine/evals.json"])
def test_evals_kept_apart_from_the_skill_are_found_with_their_inputs(skill, tmp_path, evals):
    files = {"skills/mine/SKILL.md": "alpha", evals: json.dumps(cases(1))}
    repository = Project.create(tmp_path / "repository", files | {evals.replace("evals.json", "evals/input.txt"): "x"})
    for arguments in (["skills/mine"], ["."], ["skills/mine", "--evals", Path(evals).parent]):
        assert metrics(repository.call("evals", *arguments, *skill.agent))["pass_rate"] == "0.5"


def test_another_skills_evals_are_not_taken_for_this_ones(tmp_path):
    files = {"skills/a/SKILL.md": "name: first", "skills/b/SKILL.md": "name: second"}
    repository = Project.create(tmp_path / "repository", files | {"evals/evals.json": '{"skill_name": "first"}'})
    assert locate(repository / "skills/a").evals == repository / "evals/evals.json"
    for folder, cause in (("skills/b", "there is no"), (".", "2 skills below")):
        with pytest.raises(Refused, match=cause):
            locate(repository / folder)


def test_sub_agents_gradings_are_added_up_unless_missing_stale_or_unreadable(skill, tmp_path):
    assert "missing" in skill.call("evals", ".", "--collect", code=2)
    skill.call("evals", ".", "--tasks")
    folder = Project(tmp_path / "mine-workspace/iteration-1/eval-1")
    work = Path(re.search(r"in (\S+)/skill/SKILL.md", folder.read("task.md"))[1])
    (work / "transcript.md").write_text("the answer")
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
        (checked(type="regex_match", file="a"), "deterministic_checks[0]: 'pattern' is a required"),
        (checked(type="regex_match", file="a", pattern="("), "'(' is not a 'regex'"),
        (checked(type="json_field_exists", file="a"), "'path' is a required"),
        (checked(type="json_field_count", file="a", field="b", expected="2"), "'2' is not of type 'integer'"),
        (checked(type="file_contains", literal="a"), "'file' is a required"),
        (checked(type="shell_command"), "'command' is a required"),
        (checked(file="a"), "'type' is a required"),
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
        checks.grade({"type": kind, "file": "a.json", **keys}, tmp_path / "outputs") for keys in (passing, failing)
    )
    assert [grade.passed for grade in graded] == [True, False]


def test_a_skill_is_improved_in_a_workspace_with_its_evals_protected(skill):
    skill.call("workspace", ".")
    copy, command = Project(f"{skill.path}-autoresearch"), shlex.join([*ARSTATE, "evals", ".", *skill.agent])
    flags = ["--metric", "pass_rate", "--direction", "higher", "--scope", ".", "--no-checks"]
    copy.init(*flags, "--command", command, "--target", 1)
    assert "protected" in copy.refusal({"evals/evals.json": "{}"})
    copy.call("discard")
    assert "says beta" in copy.call("evals", ".", "--collect", "--out", ".autoresearch/best")
    record = copy.attempt({"SKILL.md": "alpha beta gamma"})
    assert (record["status"], record["metric"], record["reason"]) == ("keep", 1, "likely") and "Finished" in copy.said
    assert skill.read("SKILL.md") == "alpha"
    copy.call("finalize", "--apply")
    assert skill.read("SKILL.md") == "alpha beta gamma"


@pytest.mark.slow
@pytest.mark.parametrize("per_grader, holdout, calls", [(6, False, 75), (6, True, 85), (1, False, 125)])
def test_the_agent_calls_of_five_experiments_on_six_cases(skill, tmp_path, per_grader, holdout, calls):
    """Every edit wins, which costs the most. The five proposals count as calls too."""
    words = [f"word{n}" for n in range(6)]
    evals = [case | {"expectations": [f"says {word}" for word in words]} for case in cases(6)]
    skill.write({"evals/evals.json": json.dumps(evals)})
    skill.call("workspace", ".")
    copy = Project(f"{skill.path}-autoresearch")
    command = shlex.join([*ARSTATE, "evals", ".", "--cases-per-grader", str(per_grader), *skill.agent])
    flags = ["--command", command]
    if holdout:
        flags = ["--command", f"{command} --split visible", "--holdout", f"{command} --split holdout"]
    copy.init("--metric", "pass_rate", "--direction", "higher", "--scope", ".", "--no-checks", *flags)
    for count in range(1, 6):
        assert copy.attempt({"SKILL.md": " ".join(words[:count])})["status"] == "keep"
    copy.call("finalize")
    assert len((tmp_path / "calls").read_text()) + 5 == calls


def test_the_true_gain_is_the_plain_loops_and_a_small_holdout_loses_about_half_of_it():
    """Six cases of four expectations each, or four such cases and two that are held out."""
    rng = random.Random(1)
    plain = whole = split = 0
    for seed in range(400):
        edits = [rng.gauss(0.03, 0.08) for _ in range(5)]
        plain += one_sample(Evals(24, seed), edits) - START
        whole += with_arstate(Evals(24, seed), edits) - START
        split += with_arstate(Evals(16, seed), edits, holdout=Evals(8, -1 - seed)) - START
    assert whole >= plain > 0
    assert 0.4 < split / plain < 0.65
