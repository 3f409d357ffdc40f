"""`arstate evals` with each real host as the agent under test and as the grader."""

import json
import re
from pathlib import Path

import pytest

from hosts.scripted import Say, Shell, Write
from hosts.world import write

pytestmark = pytest.mark.hosts

CASE = {"id": 1, "prompt": "Greet me.", "expectations": ["is polite", "is in French"]}
CASE["deterministic_checks"] = [{"type": "file_contains", "file": "greeting.txt", "literal": "hello"}]
GRADING = {"expectations": [{"text": text, "passed": text == "is polite"} for text in CASE["expectations"]]}


def script(world):
    write(world.project / "mine/SKILL.md", "Say hello.")
    write(world.project / "mine/evals/evals.json", json.dumps({"evals": [CASE]}))

    def produce(request):
        return Write(Path(re.search(r"produce in (\S+/outputs)", request.text)[1]) / "greeting.txt", "hello\n")

    return [produce, Say("I said hello."), Say(json.dumps(GRADING))]


def test_a_case_is_done_blind_and_graded_by_a_fresh_agent(bare, host):
    bare.model.play(script(bare))
    said = bare.run("arstate", "evals", "mine", "--agent", host).stdout
    assert "METRIC pass_rate=0.666667" in said
    *doing, grading = bare.model.requests
    assert not any("is polite" in request.text for request in doing)
    assert "is polite" in grading.text and not grading.results


@pytest.mark.parametrize("host", ["claude", "opencode"])
def test_from_a_hosts_own_shell_that_host_is_the_agent(world, host):
    requests = world.chat(host).say("Score my skill.", Shell("arstate evals mine"), *script(world), Say("Done."))
    assert "METRIC pass_rate=0.666667" in requests[-1].results[-1]


def test_one_grader_can_read_the_answers_of_several_cases(bare, host):
    write(bare.project / "mine/SKILL.md", "Say hello.")
    cases = [{"prompt": "Greet me.", "expectations": [f"is greeting {n}"]} for n in (1, 2)]
    write(bare.project / "mine/evals/evals.json", json.dumps(cases))

    def read_both(request):
        return Shell("wc -c " + " ".join(re.findall(r"answer is in (\S+transcript.md)", request.text)))

    grading = {"expectations": [{"passed": True}, {"passed": False}]}
    bare.model.play([Say("Hello."), Say("Hello."), read_both, Say(json.dumps(grading))])
    said = bare.run("arstate", "evals", "mine", "--agent", host, "--cases-per-grader", "2").stdout
    assert "12 total" in bare.model.requests[-1].results[-1]
    assert "eval_1=1" in said and "eval_2=0" in said


def test_claude_code_can_edit_the_workspace_of_a_skill_that_is_installed_in_it(bare):
    """It refuses edits below .claude/, whatever the allow rules say."""
    installed, copy = bare.home / ".claude/skills/mine", bare.home / "mine-autoresearch"
    write(installed / "SKILL.md", "---\nname: mine\ndescription: Greets.\n---\nSay hello.\n")
    edits = [Write(folder / "more.md", "Be polite.\n") for folder in (installed, copy)]
    requests = bare.chat("claude", bare.home).say("Improve it.", Shell(f"arstate workspace {installed}"), *edits)
    assert str(copy) in requests[1].results[-1]
    assert (copy / "more.md").exists() and not (installed / "more.md").exists()
