"""The hosts' output here is cut down from what they print; tests/hosts/ runs the programs themselves."""

import json
import subprocess

import pytest

from arstate.hosts import agents, sandbox
from arstate.hosts.agents import Agent, Reply


def lines(*events):
    return "a warning\n" + "".join(json.dumps(event) + "\n" for event in events)


def claude_error(status, message):
    return "claude", {
        "type": "result",
        "subtype": "success",
        "is_error": True,
        "api_error_status": status,
        "result": message,
    }


def codex_error(message):
    return "codex", {"type": "turn.failed", "error": {"message": message}}


def opencode_error(status, message):
    return "opencode", {
        "type": "error",
        "error": {"name": "APIError", "data": {"statusCode": status, "message": message}},
    }


@pytest.mark.parametrize(
    "error, failure",
    [
        (claude_error(401, "No."), "auth"),
        (claude_error(400, "Credit balance is too low"), "auth"),
        (claude_error(None, "Not logged in · Please run /login"), "auth"),
        (claude_error(429, "Too many requests for this API key; see billing"), "transient"),
        (claude_error(529, "Overloaded"), "transient"),
        (claude_error(503, "The authentication service is down"), "transient"),
        (claude_error(None, "API Error: Unable to connect to API"), "transient"),
        (claude_error(400, "Prompt is too long"), "error"),
        (codex_error("unexpected status 401 Unauthorized: No."), "auth"),
        (codex_error("Quota exceeded. Check your plan and billing details."), "auth"),
        (codex_error("Missing environment variable: `SOME_KEY`."), "auth"),
        (codex_error("exceeded retry limit, last status: 429 Too Many Requests"), "transient"),
        (codex_error("You've hit your usage limit. Try again later."), "transient"),
        (codex_error("We're currently experiencing high demand"), "transient"),
        (codex_error("stream disconnected before completion"), "transient"),
        (codex_error("The model `gpt-401` does not exist"), "error"),
        (opencode_error(401, "No."), "auth"),
        (opencode_error(429, "You exceeded your current quota, please check your plan and billing details."), "auth"),
        (opencode_error(429, "Quota exceeded for metric: requests per minute"), "transient"),
        (opencode_error(500, "No."), "transient"),
        (opencode_error(404, "No such model"), "error"),
    ],
)
def test_a_failure_is_told_by_what_to_do_about_it(error, failure):
    host, event = error
    reply = agents.parse(Agent(host), 1, lines(event), "")
    assert (reply.failure, reply.text) == (failure, "") and reply.detail


def test_a_reply_is_the_last_message_and_its_words_are_never_read_as_an_error():
    said = "handle status 401 and the rate limit"
    claude = lines({"type": "result", "is_error": False, "result": said, "total_cost_usd": 0.5})
    items = [{"type": "agent_message", "text": "Looking."}, {"type": "agent_message", "text": said}, {"type": "error"}]
    codex = lines(*({"type": "item.completed", "item": item} for item in items))
    step = {"type": "step_finish", "part": {"cost": 0.25}}
    opencode = lines(
        {"type": "text", "part": {"text": "Looking."}}, step, {"type": "text", "part": {"text": said}}, step
    )
    assert agents.parse(Agent("claude"), 0, claude, "") == Reply(said, 0.5, None, "")
    assert agents.parse(Agent("codex"), 0, codex, "") == Reply(said, None, None, "")
    assert agents.parse(Agent("opencode"), 0, opencode, "") == Reply(said, 0.5, None, "")
    assert agents.parse(Agent("codex"), -9, codex, "").failure == "error"


def test_a_model_without_prices_has_an_unknown_cost_not_a_zero_one():
    assert agents.parse(Agent("opencode"), 0, lines({"type": "step_finish", "part": {"cost": 0}}), "").cost is None
    assert [agents.reports_cost(Agent(host)) for host in agents.HOSTS] == [True, False, True]
    assert not agents.reports_cost(Agent(None, command="true"))


@pytest.mark.parametrize("host", agents.HOSTS)
def test_a_host_that_prints_no_events_fails_with_its_own_words(host):
    reply = agents.parse(Agent(host), 2, "3\nnull\n", "\x1b[31munknown flag\x1b[0m\n")
    assert (reply.failure, reply.detail) == ("error", "unknown flag")


def test_a_command_runs_in_the_shell_and_its_output_is_the_reply(tmp_path):
    agent = Agent(None, command='echo thinking; echo "$(cat) $AUTORESEARCH_LOOP"; echo')
    argv, env = agents.invocation(agent, str(tmp_path))
    done = subprocess.run(argv, env={"PATH": "/usr/bin:/bin", **env}, input="prompt", capture_output=True, text=True)
    assert agents.parse(agent, done.returncode, done.stdout, done.stderr) == Reply("thinking\nprompt 1", None, None, "")
    assert agents.parse(agent, 3, "idea", "401\n") == Reply("idea", None, "error", "exit 3: 401")


@pytest.mark.parametrize("host", agents.HOSTS)
def test_a_turn_names_its_model_and_keeps_the_hosts_guards_on(host, tmp_path):
    argv, env = agents.invocation(Agent(host, "some/model"), str(tmp_path), max_cost=1.5)
    assert argv[0] == host and argv[argv.index("--model") + 1] == "some/model"
    assert ("1.5000" in argv) == (host == "claude") and env["AUTORESEARCH_LOOP"] == "1"
    assert not any("danger" in word or word == "--auto" for word in argv)


def test_detect_prefers_the_host_whose_shell_this_is(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert agents.detect() is None
    for host in ("codex", "opencode"):
        (tmp_path / host).touch(0o755)
    assert agents.detect() == Agent("codex")
    monkeypatch.setenv("OPENCODE", "1")
    assert agents.detect() == Agent("opencode")


def test_the_sandbox_advice_is_the_profile_or_else_only_gits_folders():
    assert "`codex -p autoresearch -C '/my repo'`" in sandbox.advice(["/my repo/.git", "/my repo/.git"])
    assert "--add-dir /r/.git/worktrees/w --add-dir /r/.git`" in sandbox.advice(["/r/.git/worktrees/w", "/r/.git"])
