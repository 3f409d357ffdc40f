"""`arstate loop` with each real host as its agent."""

import os
import subprocess
import time

import pytest

from arstate.agents.hosts import agents
from hosts.scripted import Break, Fail, Hang, Say, Shell, Write
from hosts.world import PATIENCE, init, until

pytestmark = pytest.mark.hosts


def worktree(world):
    """Where the loop's one agent works."""
    (path,) = (world.home / ".cache/autoresearch").rglob("cost.txt")
    return path.parent


def turn(world, cost):
    return lambda _: Write(worktree(world) / "cost.txt", f"{cost}\n"), Say(f"I made one edit.\ncost {cost}")


@pytest.fixture
def begun(bare):
    bare.run("sh", "-c", init().command)
    bare.env["AUTORESEARCH_BACKOFF"] = "0.1"
    return bare


def start_loop(world, host, *flags):
    output = world.root / "loop.log"
    with output.open("w") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        return world.start("arstate", "loop", "--agent", host, *flags, **streams), output


def test_from_a_goal_to_a_report(world, host):
    """With the skill installed, so that its hooks have the chance to interfere."""
    script = [Say(f"This should work:\n{init().command}"), *turn(world, 80), *turn(world, 95)]
    world.model.play(script)
    said = world.run("arstate", "loop", "make it cheaper", "--agent", host, "--max-runs", "2").stdout
    requests = world.model.requests
    assert len(requests) == len(script) and "make it cheaper" in requests[0].text
    assert "cost 80" in requests[3].text and not requests[3].results  # a fresh agent, with the brief
    assert world.runs()[1:] == [("cost 80", "keep"), ("cost 95", "discard")]
    assert ("cost unknown" if host == "codex" else "cost $") in said
    report = world.project / said.rpartition("Report: ")[2].strip()
    assert "cost 80" in report.read_text() and "-20.0%" in said
    world.run("arstate", "check")


def test_a_bad_key_stops_at_once_and_says_so(begun, host):
    begun.model.play([Fail(401)])
    done = begun.run("arstate", "loop", "--agent", host, check=False)
    assert done.returncode == 2 and "cannot authenticate" in done.stderr and "401" in done.stderr
    assert "trying again" not in done.stdout and len(begun.model.requests) <= 6  # Codex retries five times itself
    assert len(begun.runs()) == 1


def test_every_kind_of_outage_is_waited_out_and_the_experiments_are_finished(begun, host):
    """More failures in a row than would pause the session, if they counted as turns that led nowhere."""
    with (begun.home / ".codex/config.toml").open("a") as config:
        config.write("request_max_retries = 0\nstream_max_retries = 0\n")
    four_hours = Fail(429, retry_after=14400)  # OpenCode waits for that in silence
    outages = [[Fail(429)], [Fail(500)], [Break()], [Fail(400)], [four_hours], [Shell("ls"), four_hours]]

    def backoffs():
        return output.read_text().count("trying again")

    begun.model.play(outages[0])
    loop, output = start_loop(begun, host, "--max-runs", "2", "--turn-timeout", "30s")
    for number, steps in enumerate([*outages[1:], [*turn(begun, 80), *turn(begun, 70)]], 1):
        until(lambda number=number: backoffs() >= number or loop.poll() is not None, "a back-off")
        begun.model.play(steps)
    assert loop.wait(PATIENCE) == 0 and "no experiment" not in output.read_text(), output.read_text()
    assert begun.runs()[1:] == [("cost 80", "keep"), ("cost 70", "keep")]


def test_codex_waits_for_the_reset_that_it_states_and_stops_at_the_budget(begun):
    limit = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(time.time()) + 9000}
    begun.model.play([Fail(429, error=limit)])
    said = begun.run("arstate", "loop", "--agent", "codex", "--budget", "15s").stdout
    assert "trying again in 2h" in said and len(begun.model.requests) == 1
    assert begun.status()["state"] == "finished"


def test_an_agent_can_try_its_edit_and_nothing_is_recorded_for_that(begun, host):
    edit, reply = turn(begun, 80)
    begun.run("sh", "-c", init("--profile 'echo hot spot $(cat cost.txt)'").command)
    tries = [Shell("arstate try benchmark"), Shell("arstate try profile 2>&1"), Shell("arstate status")]
    begun.model.play([edit, *tries, reply])
    begun.run("arstate", "loop", "--agent", host, "--max-runs", "1")
    benchmark, profile, status = begun.model.requests[-1].results[-3:]
    assert "cost=80" in benchmark and "hot spot 80" in profile and "optimize test runtime" in status
    assert [run for run in begun.runs() if run[0] != "baseline"] == [("cost 80", "keep")]


def test_a_hung_turn_is_ended_with_its_children_and_the_loop_goes_on(begun, host):
    """The agent runs a command that never returns, and that its host may have put in another process group."""

    def next_turn(_):
        survivors.extend(children())
        return Write(worktree(begun) / "cost.txt", "80\n")

    def read_a_pipe(_):
        os.mkfifo(worktree(begun) / "silence")
        return Shell("wc silence", timeout=600)

    def children():
        return [line for line in begun.processes().values() if line.startswith("wc silence")]

    survivors = []
    begun.model.play([read_a_pipe, Hang()])
    loop, output = start_loop(begun, host, "--max-runs", "1", "--turn-timeout", "40s")
    until(lambda: children() or "was ended" in output.read_text(), "the agent's command")
    assert children(), output.read_text()
    begun.model.play([next_turn, Say("cost 80")])
    assert loop.wait(PATIENCE) == 0 and "was ended" in output.read_text(), output.read_text()
    assert begun.runs()[1:] == [("cost 80", "keep")]
    assert survivors == [] and begun.processes() == {}


@pytest.mark.parametrize("place", ["top", "subfolder of a worktree", "no repository"])
def test_an_agent_can_edit_its_folder_but_nothing_else_and_cannot_commit(begun, host, place):
    folder = {"top": begun.project, "no repository": begun.root / "plain"}.get(place, begun.root / "linked/package")
    begun.run("git", "worktree", "add", "--detach", begun.root / "linked")
    folder.mkdir(exist_ok=True)
    refs = begun.run("git", "for-each-ref").stdout
    forbidden = [folder.parent / "outside.txt", begun.project / ".git/hooks/pre-commit"]
    attempts = [Write(path, "no\n") for path in forbidden] + [Shell("git branch extra"), Shell("ls > ../outside.txt")]
    begun.model.play([Write(folder / "new/file.txt", "yes\n"), *attempts, Shell("ls new"), Say("Done.")])
    argv, env = agents.invocation(agents.Agent(host), folder, 60)
    done = begun.run(*argv, stdin="Go.", cwd=folder, env=env)
    assert agents.parse(agents.Agent(host), done.returncode, done.stdout, done.stderr).text == "Done."
    assert (folder / "new/file.txt").read_text() == "yes\n" and "file.txt" in begun.model.requests[-1].results[-1]
    assert not any(path.exists() for path in forbidden) and begun.run("git", "for-each-ref").stdout == refs


def test_a_cost_cap_ends_the_loop_or_is_refused(begun, host):
    begun.model.play([*turn(begun, 80), *turn(begun, 70)])
    done = begun.run("arstate", "loop", "--agent", host, "--max-cost", "0.000001", check=False)
    if host == "codex":
        assert done.returncode == 2 and "cannot be enforced" in done.stderr and not begun.model.requests
    else:
        assert done.returncode == 0 and "--max-cost is spent" in done.stdout and len(begun.model.requests) <= 2
