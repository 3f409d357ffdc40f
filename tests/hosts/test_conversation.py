"""A session in a conversation with each real host, from the first command to the last."""

import re

import pytest

from hosts.scripted import SUMMARY, Call, Fail, Hang, Say, Shell, Write
from hosts.world import HOSTS, experiment, init, shows_skill, until, write

pytestmark = pytest.mark.hosts

SENT_ON = "The autoresearch session is still active"
REREAD = "Reread the autoresearch skill"
OFF = (Shell("arstate off"), Say("Paused."))


def test_the_command_runs_a_session_that_outlasts_an_early_stop_and_a_pause(world, host):
    chat, project = world.chat(host), world.project
    script = [init(), *experiment(project, 80), Say("That will do."), *experiment(project, 95), *OFF]
    first, *_, last = requests = chat.autoresearch("optimize test runtime", *script)
    assert shows_skill(first) and "optimize test runtime" in first.text
    assert [SENT_ON in request.text for request in requests] == [False] * 4 + [True] * 4
    assert "#2 keep" in last.text and "#3 discard" in last.text
    assert world.runs()[1:] == [("cost 80", "keep"), ("cost 95", "discard")]
    assert world.run("git", "show", "HEAD:cost.txt").stdout == (project / "cost.txt").read_text() == "80\n"
    assert len({request.system for request in requests}) == 1  # or prompt caching would not hold
    assert world.status()["state"] == "paused"

    script = [Shell("arstate on --max-runs 3"), Say("Resumed."), *experiment(project, 70), Say("At the limit.")]
    requests = chat.autoresearch("", *script)
    assert len(requests) == len(script)
    assert requests[2].text.count(SENT_ON) > requests[1].text.count(SENT_ON)
    assert world.runs()[-1] == ("cost 70", "keep")
    assert world.status()["state"] == "finished"


def test_off_pauses_from_a_conversation_of_its_own_and_a_bare_command_resumes(world, host):
    world.run("sh", "-c", init().command)
    requests = world.chat(host).autoresearch("off", *OFF)
    assert shows_skill(requests[0]) and len(requests) == 2
    assert re.search(r"(autoresearch|ARGUMENTS:|resume\):|`|<command-args>)\s*off\b", requests[0].text)
    assert world.status()["state"] == "paused"

    requests = world.chat(host).autoresearch("", Shell("arstate on"), Say("On."), *experiment(world.project, 1), *OFF)
    assert shows_skill(requests[0]) and SENT_ON in requests[2].text
    assert world.runs()[-1] == ("cost 1", "keep")


def test_a_model_that_only_talks_is_let_go_after_five_idle_turns(world, host):
    requests = world.chat(host).autoresearch("optimize test runtime", init(), Say("Set up."))
    assert len(requests) == 2 + 5
    assert "5 idle turns" in world.run("arstate", "status").stdout
    assert world.status()["state"] == "paused"


def test_compaction_brings_the_brief_back(world, host):
    script = [init(), *experiment(world.project, 80, tokens=190_000), Say("Where was I?"), *OFF]
    requests = world.chat(host).autoresearch("optimize test runtime", *script)
    assert world.model.summaries == 1
    before, after = requests[2:4]
    assert REREAD not in before.text
    assert SUMMARY in after.text and "cost 80" in after.text.partition(REREAD)[2]
    assert SENT_ON in requests[4].text


def test_an_api_error_lets_go_a_second_conversation_is_left_alone_and_a_resume_is_briefed(world, host):
    owner = world.chat(host)
    requests = owner.autoresearch("optimize test runtime", init(), *experiment(world.project, 80), Fail(400))
    assert not any(SENT_ON in request.text for request in requests)
    assert world.status()["state"] == "active"

    other = world.chat(host)
    for _ in range(2):  # begun, then resumed
        requests = other.say("How is it going?", Shell("arstate status"), Say("Well."))
        assert len(requests) == 2 and "cost 80" in requests[1].results[-1]
        assert REREAD not in requests[1].text

    owner.reopen()
    requests = owner.say("Carry on.", Say("Where was I?"), *OFF)
    assert "cost 80" in requests[0].text.partition(REREAD)[2]
    assert SENT_ON in requests[1].text


def test_a_session_in_another_folder_than_the_hosts_is_found(world, host):
    folder, prefix = world.project / "package", "arstate -C package"
    write(folder / "cost.txt", "100\n")
    write(folder / "bench.sh", (world.project / "bench.sh").read_text())
    world.run("sh", "-c", "git add . && git commit -qm package")
    script = [init("--max-runs 1", prefix=prefix), Say("Set up."), *experiment(folder, 80, prefix), Say("Done.")]
    requests = world.chat(host).autoresearch("optimize test runtime", *script)
    assert len(requests) == len(script)
    assert f"The session is in {folder}" in requests[2].text
    assert world.runs(folder)[-1] == ("cost 80", "keep")


def test_a_session_begun_in_one_host_carries_on_in_the_other_two(world, host):
    chats = [world.chat(name) for name in (*HOSTS, *HOSTS)[HOSTS.index(host) :][:3]]
    chats[0].autoresearch("optimize test runtime", init(), *experiment(world.project, 90), *OFF)
    # The second is cut off and never pauses, so the third takes over an active session.
    script = [Shell("arstate on"), *experiment(world.project, 80), Say("Enough."), Fail(400)]
    assert SENT_ON in chats[1].autoresearch("", *script)[-1].text
    script = [Shell("arstate status"), *experiment(world.project, 70), Say("Enough."), Fail(400)]
    requests = chats[2].autoresearch("", *script)
    assert "cost 80" in requests[1].results[-1] and SENT_ON in requests[-1].text
    assert world.runs()[1:] == [("cost 90", "keep"), ("cost 80", "keep"), ("cost 70", "keep")]
    assert world.status()["state"] == "active"
    assert [len(chat.say("Hello again.", Say("Hello."))) for chat in chats[:2]] == [1, 1]
    world.run("arstate", "check")


def slow_benchmark(world):
    """Any candidate takes 12 s, and the hosts' default timeout is cut to less."""
    write(world.project / "bench.sh", '[ "$(cat cost.txt)" = 100 ] || sleep 12\necho "METRIC cost=$(cat cost.txt)"\n')
    world.run("git", "commit", "-qam", "slow")
    world.env |= {"BASH_DEFAULT_TIMEOUT_MS": "2000", "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": "2000"}


def test_a_benchmark_longer_than_the_default_timeout_runs_under_the_printed_one(world, host):
    def run_as_told(request):
        return Shell("arstate run slow", timeout=int(re.search(r"(\d+) ms\b", request.results[-2])[1]) / 1000)

    slow_benchmark(world)
    script = [init("--timeout 60s"), Write(world.project / "cost.txt", "120\n"), run_as_told, *OFF]
    requests = world.chat(host).autoresearch("optimize test runtime", *script)
    assert "#2 discard" in requests[3].results[-1]
    assert world.runs()[1:] == [("slow", "discard")]


@pytest.mark.parametrize("host", ["claude", "codex"])  # OpenCode ends the command instead: see the next test
def test_a_run_that_outlives_its_shell_call_is_waited_for_and_recorded_once(world, host):
    def stop_while_it_runs(_):
        until((world.project / ".autoresearch/running.json").exists, "the experiment to start")
        return Say("It is slow.")

    slow_benchmark(world)
    script = [init("--timeout 60s"), *experiment(world.project, 120, timeout=2), stop_while_it_runs]
    requests = world.chat(host).autoresearch("optimize test runtime", *script, Shell("arstate status --wait"), *OFF)
    assert "experiment is still running" in requests[4].text
    assert "cost 120" in requests[5].results[-1] and "discard" in requests[5].results[-1]
    assert world.runs()[1:] == [("cost 120", "discard")]


def test_a_run_that_opencode_ends_at_its_timeout_can_be_run_again_and_is_recorded_once(world):
    slow_benchmark(world)
    script = [init("--timeout 60s"), *experiment(world.project, 120, timeout=4), Shell("arstate status --wait")]
    requests = world.chat("opencode").autoresearch("go", *script, Shell("arstate run 'cost 120'"), *OFF)
    assert "timeout" in requests[3].results[-1] and "#2 discard" in requests[5].results[-1]
    assert world.runs()[1:] == [("cost 120", "discard")]


def test_an_interrupted_model_is_let_go(world, host):
    def interrupt(_):
        chat.interrupt()
        return Hang()

    chat = world.chat(host)
    assert len(chat.autoresearch("optimize test runtime", init(), interrupt)) == 2
    assert not (world.project / ".autoresearch/stops.json").exists()  # the hook saw no stop
    assert world.status()["state"] == "active"


def test_opencode_run_takes_the_command_too(world):
    world.model.play([init(), *experiment(world.project, 80), *OFF])
    world.run("opencode", "run", "--command", "autoresearch", "optimize", "test", "runtime")
    assert shows_skill(world.model.requests[0]) and "optimize test runtime" in world.model.requests[0].text
    assert world.runs()[-1] == ("cost 80", "keep")


def test_an_opencode_subagent_runs_experiments_for_its_parent(world):
    task = Call("task", {"description": "an idea", "prompt": "Try one.", "subagent_type": "general"})
    script = [init(), task, *experiment(world.project, 80), Say("Tried."), Say("That will do."), *OFF]
    requests = world.chat("opencode").autoresearch("optimize test runtime", *script)
    assert [SENT_ON in request.text for request in requests] == [False] * 6 + [True] * 2
    assert world.runs()[-1] == ("cost 80", "keep")
