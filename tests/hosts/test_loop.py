"""`arstate loop` with each real host as its agent."""

import subprocess

import pytest

from arstate.hosts import agents
from hosts.scripted import Fail, Hang, Say, Shell, Write
from hosts.world import PATIENCE, init, until

pytestmark = pytest.mark.hosts


def turn(folder, cost):
    return Write(folder / "cost.txt", f"{cost}\n"), Say(f"I made one edit.\ncost {cost}")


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
    script = [Say(f"This should work:\n{init().command}"), *turn(world.project, 80), *turn(world.project, 95)]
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


@pytest.mark.parametrize("status", [429, 500])
def test_a_rate_limit_or_server_error_backs_off_and_goes_on(begun, host, status):
    with (begun.home / ".codex/config.toml").open("a") as config:
        config.write("request_max_retries = 0\nstream_max_retries = 0\n")
    begun.model.play([Fail(status)])
    loop, output = start_loop(begun, host, "--max-runs", "1")
    until(lambda: "trying again" in output.read_text() or loop.poll() is not None, "a back-off")
    begun.model.play(turn(begun.project, 80))
    assert loop.wait(PATIENCE) == 0 and "trying again" in output.read_text(), output.read_text()
    assert begun.runs()[1:] == [("cost 80", "keep")]


def test_a_hung_turn_is_ended_with_its_children_and_the_loop_goes_on(begun, host):
    """The agent runs a command that never returns, and that its host may have put in another process group."""

    def next_turn(_):
        survivors.extend(children())
        return Write(begun.project / "cost.txt", "80\n")

    def children():
        return [line for line in begun.processes().values() if line.startswith("wc ")]

    survivors = []
    begun.run("sh", "-c", "mkfifo .git/silence")
    begun.model.play([Shell("wc .git/silence", timeout=600), Hang()])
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
    argv, env = agents.invocation(agents.Agent(host), str(folder))
    done = begun.run(*argv, stdin="Go.", cwd=folder, env=env)
    assert agents.parse(agents.Agent(host), done.returncode, done.stdout, done.stderr).text == "Done."
    assert (folder / "new/file.txt").read_text() == "yes\n" and "file.txt" in begun.model.requests[-1].results[-1]
    assert not any(path.exists() for path in forbidden) and begun.run("git", "for-each-ref").stdout == refs


def test_a_cost_cap_ends_the_loop_or_is_refused(begun, host):
    begun.model.play([*turn(begun.project, 80), *turn(begun.project, 70)])
    done = begun.run("arstate", "loop", "--agent", host, "--max-cost", "0.000001", check=False)
    if host == "codex":
        assert done.returncode == 2 and "cannot be enforced" in done.stderr and not begun.model.requests
    else:
        assert done.returncode == 0 and "--max-cost is spent" in done.stdout and len(begun.model.requests) <= 2
