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
