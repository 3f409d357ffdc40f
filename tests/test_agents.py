"""The hosts' output here is cut down from what they print; tests/hosts/ runs the programs themselves."""

import json
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from arstate.agents.hosts import agents, failures
from arstate.agents.hosts.agents import Agent, Reply
from arstate.agents.turns import Turns
from arstate.errors import Refused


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
        (claude_error(401, "No."), "key"),
        (claude_error(400, "Credit balance is too low"), "key"),
        (claude_error(None, "Not logged in · Please run /login"), "key"),
        (claude_error(429, "Too many requests for this API key; see billing"), "outage"),
        (claude_error(529, "Overloaded"), "outage"),
        (claude_error(503, "The authentication service is down"), "outage"),
        (claude_error(None, "API Error: Unable to connect to API"), "outage"),
        (claude_error(400, "Prompt is too long"), "error"),
        (codex_error("unexpected status 401 Unauthorized: No."), "key"),
        (codex_error("Quota exceeded. Check your plan and billing details."), "key"),
        (codex_error("Missing environment variable: `SOME_KEY`."), "key"),
        (codex_error("exceeded retry limit, last status: 429 Too Many Requests"), "outage"),
        (codex_error("You've hit your usage limit. Try again later."), "outage"),
        (codex_error("We're currently experiencing high demand"), "outage"),
        (codex_error("stream disconnected before completion"), "outage"),
        (codex_error("The model `gpt-401` does not exist"), "usage"),
        (opencode_error(401, "No."), "key"),
        (opencode_error(429, "You exceeded your current quota, please check your plan and billing details."), "key"),
        (opencode_error(429, "Quota exceeded for metric: requests per minute"), "outage"),
        (opencode_error(500, "No."), "outage"),
        (opencode_error(404, "No such model"), "usage"),
        (opencode_error(403, "Forbidden by a proxy"), "error"),
        (claude_error(None, "API Error: Server error mid-response. The response above may be incomplete."), "outage"),
        (
            claude_error(401, "Failed to refresh OAuth token: another process is refreshing it; or sign in again"),
            "outage",
        ),
        (claude_error(None, "Something that nobody has seen before"), "error"),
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
    assert agents.parse(Agent("claude"), 0, claude, "") == Reply(said, 0.5)
    assert agents.parse(Agent("codex"), 0, codex, "") == Reply(said, worked=True)
    assert agents.parse(Agent("opencode"), 0, opencode, "") == Reply(said, 0.5, worked=True)
    assert agents.parse(Agent("codex"), -9, codex, "").failure == "error"


def test_a_model_without_prices_has_an_unknown_cost_not_a_zero_one():
    assert agents.parse(Agent("opencode"), 0, lines({"type": "step_finish", "part": {"cost": 0}}), "").cost is None
    assert [Agent(host).reports_cost for host in agents.HOSTS] == [True, False, True]
    assert not Agent(None, command="true").reports_cost


@pytest.mark.parametrize("host", agents.HOSTS)
def test_a_host_that_prints_no_events_fails_with_its_own_words(host):
    reply = agents.parse(Agent(host), 2, "3\nnull\n", "\x1b[31munknown flag\x1b[0m\n")
    assert (reply.failure, reply.detail) == ("usage", "unknown flag")


@pytest.mark.parametrize("host", agents.HOSTS)
def test_a_turn_names_its_model_and_keeps_the_hosts_guards_on(host, tmp_path):
    argv, env = agents.invocation(Agent(host, "some/model"), tmp_path, 60, max_cost=1.5)
    assert argv[0] == host and argv[argv.index("--model") + 1] == "some/model"
    assert ("1.5000" in argv) == (host == "claude") and env["AUTORESEARCH_LOOP"] == "1"
    assert not any("danger" in word or word == "--auto" for word in argv)


def test_detect_prefers_the_host_whose_shell_this_is(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert agents.detect() is None
    for host in ("codex", "opencode"):
        (tmp_path / host).touch(0o755)
    assert agents.detect() == "codex"
    monkeypatch.setenv("OPENCODE", "1")
    assert agents.detect() == "opencode"


@pytest.mark.parametrize(
    "message, seconds",
    [
        ("Rate limit reached. Please try again in 20s.", 20),
        ("Try again in 1m30.5s", 90.5),
        ("You've hit your usage limit. Try again in 2 hours 5 minutes.", 7500),
        ("status 429: slow down (retry-after: 14400)", 14400),
        ("Retry after 3 minutes", 180),
        ("usage limit reached|1000000000", 0),
        ("Try again later.", 0),
    ],
)
def test_a_stated_wait_is_read(message, seconds):
    assert failures.seconds_to_reset(message) == seconds


def test_a_stated_time_of_day_is_read_in_its_zone_and_one_just_past_is_not_tomorrows():
    def wait(wording, now, minutes):
        return failures.seconds_to_reset(wording.format(f"{now + timedelta(minutes=minutes):%I:%M%p}"))

    tokyo = datetime.now(ZoneInfo("Asia/Tokyo"))
    assert wait("You've hit your limit · resets {} (Asia/Tokyo)", tokyo, 120) == pytest.approx(7200, abs=120)
    assert wait("try again at Jan 5th, 2031 {}.", datetime.now(), 30) == pytest.approx(1800, abs=120)
    assert wait("resets {}", datetime.now(), -2) == 0
    assert failures.seconds_to_reset(f"limit reached|{time.time() + 600:.0f}") == pytest.approx(600, abs=60)


class Night:
    """Turns of an agent command, which finds the number of its try in $n."""

    def __init__(self, folder, script, timeout=60):
        self.folder = folder
        self.turns = Turns(Agent(None, command=f"echo >>tries; n=$(wc -l <tries); {script}"), timeout)
        self.said = []
        self.undone = 0

    def take(self, say=None):
        return self.turns.take("the prompt", self.folder, say or self.said.append, self.undo)

    def undo(self):
        self.undone += 1

    @property
    def tries(self):
        return len((self.folder / "tries").read_text())


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setenv("AUTORESEARCH_BACKOFF", "0.001")


def test_a_command_gets_the_prompt_and_its_output_is_the_reply(tmp_path):
    reply = Night(tmp_path, 'echo thinking; echo "$(cat) $AUTORESEARCH_LOOP"; echo').take()
    assert (reply.text, reply.failure) == ("thinking\nthe prompt 1", None)


@pytest.mark.parametrize("failure", ["echo 'status: 429' >&2; exit 1", "echo invalid API key; exit 3", "kill -9 $$"])
def test_a_failure_that_is_not_clearly_permanent_is_undone_and_tried_again_ever_later(tmp_path, failure):
    night = Night(tmp_path, f"[ $n -gt 3 ] || {{ {failure}; }}; echo done")
    assert night.take().text == "done" and night.undone == 3
    assert [line.rpartition(" ")[2] for line in night.said] == ["0.001s", "0.002s", "0.004s"]


@pytest.mark.parametrize(
    "failure, cause", [("no-such-agent", "cannot run: exit 127"), ("echo Invalid API key >&2; exit 1", "authenticate")]
)
def test_a_permanent_failure_ends_the_night_at_once(tmp_path, failure, cause):
    night = Night(tmp_path, failure)
    with pytest.raises(Refused, match=cause):
        night.take()
    assert night.tries == 1


def test_a_key_that_has_worked_gets_one_more_try(tmp_path):
    night = Night(tmp_path, "[ $n -eq 1 -o $n -eq 3 ] || { echo 'status 401' >&2; exit 1; }")
    assert not night.take().failure and not night.take().failure
    with pytest.raises(Refused):
        night.take()
    assert night.tries == 5


@pytest.mark.parametrize("ending", ["deadline", "retry_until", "cancel"])
def test_a_stated_reset_is_waited_for_but_not_past_the_end(tmp_path, ending):
    def end_soon(line):
        assert line.endswith("trying again in 4h")
        if ending == "cancel":
            night.turns.cancel.set()
        else:
            setattr(night.turns, ending, time.time() + 0.1)

    night = Night(tmp_path, "echo 'Rate limit. Try again in 4 hours.' >&2; exit 1")
    assert night.take(end_soon).failure and night.tries == 1


def test_the_deadline_ends_a_turn_and_allows_no_other(tmp_path):
    night = Night(tmp_path, "sleep 600", timeout=600)
    night.turns.deadline = time.time() + 0.3
    assert "timed out" in night.take().detail and "time is up" in night.take().detail
    assert night.said == []


def test_a_silent_hang_is_an_outage_but_a_hang_after_work_is_a_failed_turn(tmp_path):
    night = Night(tmp_path, "[ $n -eq 1 ] || echo working; sleep 600", timeout=0.7)
    assert "was ended" in night.take().detail
    assert "with no answer" in night.said[0]


def test_a_long_silence_after_a_tool_call_is_an_outage_too(tmp_path):
    event = json.dumps({"type": "step_finish"})
    night = Night(tmp_path, f"[ $n -gt 1 ] || {{ echo '{event}'; sleep 600; }}; echo done", timeout=1)
    assert night.take().text == "done" and "with no answer" in night.said[0]


def test_a_turn_that_cannot_start_says_why(tmp_path):
    reply = Night(tmp_path / "gone", "true").take()
    assert reply.failure and "could not start" in reply.detail and "gone" in reply.detail
