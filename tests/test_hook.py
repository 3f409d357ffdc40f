import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from support import ARSTATE, ROOT, arstate, wait_for

from arstate import locks
from arstate.agents.hosts import owner
from arstate.agents.hosts.hook import reply

CLAUDE, CODEX, OPENCODE = (owner.VARIABLES[host] for host in ("claude", "codex", "opencode"))


def hook(cwd, conversation, event="Stop", env=None, **more):
    payload = {"session_id": conversation, "cwd": str(cwd), "hook_event_name": event, **more}
    done = arstate(cwd, "hook", stdin=json.dumps(payload), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout else None


@pytest.fixture
def owned(project, monkeypatch):
    """A session that the conversation "mine" started."""
    monkeypatch.setenv(CLAUDE, "mine")
    project.init()
    return project


def test_only_the_conversation_that_started_the_session_is_sent_on(owned):
    assert hook(owned.path, "mine")["decision"] == "block"
    assert hook(owned.path, "other") is None
    assert hook(owned.path, "other", last_assistant_message='{"session_id": "mine"}') is None
    assert hook(owned.path, "other", "SessionStart", source="compact") is None
    assert hook(owned.path, "mine", "SubagentStop") is None


def test_the_session_is_found_and_named_from_any_folder(owned, tmp_path):
    assert str(owned.path) in hook(tmp_path, "mine")["reason"]
    assert str(owned.path) not in hook(owned / "src", "mine")["reason"]


@pytest.mark.parametrize("source", ["resume", "compact"])
def test_after_compaction_or_resume_it_gets_the_brief_and_the_skills_path(owned, source):
    context = hook(owned.path, "mine", "SessionStart", source=source)["hookSpecificOutput"]["additionalContext"]
    assert "lower the cost" in context and str(ROOT / "skills/autoresearch/SKILL.md") in context


def test_a_session_that_only_logs_is_sent_on_to_log(tmp_path):
    arstate(tmp_path, "init", "a goal", "--metric", "cost", "--direction", "lower", env={CLAUDE: "mine"})
    assert "`arstate log`" in hook(tmp_path, "mine")["reason"]


def test_it_lets_go_when_paused_and_at_a_limit(owned):
    owned.call("off")
    assert hook(owned.path, "mine") is None
    owned.call("on", "--max-runs", "1")
    assert hook(owned.path, "mine")
    owned.attempt(90)
    assert hook(owned.path, "mine") is None


def test_a_damaged_count_of_idle_turns_starts_again(owned):
    owned.write({".autoresearch/stops.json": '{"stretch": ["mi'})
    assert hook(owned.path, "mine")["decision"] == "block"


def test_five_idle_turns_in_a_row_pause_the_session_and_say_why(owned):
    assert all(hook(owned.path, "mine") for _ in range(5))
    owned.attempt(110)
    assert [bool(hook(owned.path, "mine")) for _ in range(7)] == [True] * 5 + [False] * 2
    assert owned.status()["state"] == "paused" and "5 idle turns" in owned.call("status")
    owned.call("on")
    assert all(hook(owned.path, "mine") for _ in range(5))


def test_calling_on_again_and_again_is_still_idling(owned):
    for _ in range(6):
        owned.call("on")
        answer = hook(owned.path, "mine")
    assert answer is None


def test_waiting_for_an_experiment_is_not_idling_but_is_slowed_down(project, monkeypatch, tmp_path):
    monkeypatch.setenv(CLAUDE, "mine")
    gate = tmp_path / "gate"
    project.init("--command", f"while [ -e {gate} ]; do sleep 0.05; done; sh bench.sh", "--timeout", "5m")
    gate.touch()
    project.write({"src/value": "90\n"})
    with project.start("run", "slow"):
        try:
            wait_for(lambda: locks.in_flight(project.path))
            delays = []
            event = {"session_id": "mine", "cwd": str(project.path), "hook_event_name": "Stop"}
            with monkeypatch.context() as patch:
                patch.setattr(time, "sleep", delays.append)
                assert all("arstate status --wait" in reply(project.path, event)["reason"] for _ in range(8))
            assert delays == [0] * 6 + [1, 2]
        finally:
            gate.unlink()
    assert project.status()["state"] == "active"


@pytest.mark.parametrize("command", [["on"], ["run", "an idea"]])
def test_the_conversation_that_resumes_takes_the_session_over(owned, monkeypatch, command):
    monkeypatch.delenv(CLAUDE)
    owned.call("status", env={CODEX: "next"})
    assert hook(owned.path, "next") is None
    if command == ["on"]:
        owned.call("off")
    else:
        owned.write({"src/value": "90\n"})
    owned.call(*command, env={CODEX: "next"})
    assert hook(owned.path, "next") and hook(owned.path, "mine") is None


def test_a_copy_of_a_repository_with_its_log_activates_nothing(owned, tmp_path):
    copy = shutil.copytree(owned.path, tmp_path / "copy")
    for conversation in ("other", "", "../copy", None):
        assert hook(copy, conversation) is None
        assert hook(copy, conversation, "SessionStart", source="resume") is None
    (copy / owner.OWNER).write_text("")
    assert hook(copy, "") is None
    (copy / owner.OWNER).unlink()
    os.mkfifo(copy / owner.OWNER)
    assert hook(copy, "other") is None


def test_it_is_silent_for_the_loop_and_its_agents(owned):
    assert hook(owned.path, "mine", env={owner.LOOP: "1"}) is None
    with locks.driver(owned.path):
        assert hook(owned.path, "mine") is None
    assert hook(owned.path, "mine")


def test_a_home_that_cannot_be_written_does_not_lose_the_session(project, monkeypatch, tmp_path):
    conversation = str(uuid.uuid4())
    monkeypatch.setenv(CODEX, conversation)
    monkeypatch.setenv("HOME", str(project / "README"))
    project.init()
    assert hook(tmp_path, conversation)
    Path(f"/tmp/autoresearch-{os.getuid()}", conversation).unlink()
    assert hook(project / "src", conversation)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("outer, inner", [(CODEX, CLAUDE), (CLAUDE, CODEX), (OPENCODE, CLAUDE), (CLAUDE, OPENCODE)])
def test_of_nested_hosts_the_inner_one_owns_the_session(session, outer, inner):
    session.call("off")
    subprocess.run(
        ["env", f"{outer}=outer", "sh", "-c", f'{inner}=inner "$@"; :', "sh", *ARSTATE, "-C", session.path, "on"]
    )
    assert hook(session.path, "inner") and hook(session.path, "outer") is None


@pytest.mark.parametrize(
    "payload", ["", "{", "[]", "\0", '{"session_id": 7}', '{"session_id": "\\q', '{"cwd": "\\u0"}']
)
def test_bad_input_prints_nothing_and_exits_0(owned, payload):
    done = arstate(owned.path, "hook", "--unknown", stdin=payload)
    assert (done.returncode, done.out) == (0, "")


def test_a_fault_lets_the_model_go(owned):
    (owned / ".autoresearch/stops.json").mkdir()
    done = arstate(owned.path, "hook", stdin='{"session_id": "mine", "hook_event_name": "Stop"}')
    assert (done.returncode, done.stdout) == (0, "") and "did nothing" in done.stderr


def test_an_idle_call_imports_next_to_nothing(owned):
    """What holds it within 4 times a bare Python start, in a form that a busy machine cannot upset."""
    code = "import sys; old = set(sys.modules); import arstate.cli; arstate.cli.main(); print(*set(sys.modules) - old)"
    payload = json.dumps({"session_id": "other", "cwd": str(owned.path), "hook_event_name": "Stop"})
    loaded = subprocess.check_output([sys.executable, "-c", code, "hook"], input=payload, text=True).split()
    assert "arstate.cli.hook" in loaded
    assert not {"argparse", "dataclasses", "subprocess", "arstate.log", "arstate.agents.hosts.hook"} & set(loaded)
