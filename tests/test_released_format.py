"""Sessions that the first release wrote, in format 1, open whole and carry on."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT, Project, wait_for

RELEASE = "765d30c"
NOISY = "n=$(($$ * 7919 % 21)); echo METRIC cost=$(($(cat src/value) * (990 + n)))e-3"


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The command line of the released arstate, from this repository's own history."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE, "arstate"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        assert not os.environ.get("CI"), "CI needs the whole history"
        pytest.skip("this copy lacks the released commit")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); from arstate.cli import main; sys.exit(main())"
    return [sys.executable, "-c", start]


@pytest.fixture
def old(project, released):
    def call(*args, where=project):
        done = subprocess.run([*released, *map(str, args)], cwd=where.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


def begin(old, project, *flags, command="sh bench.sh"):
    settings = ["--metric", "cost", "--direction", "lower", "--checks", "sh check.sh", "--scope", "src"]
    old("init", "goal", *settings, "--command", command, "--scope", "src/value", *flags, where=project)
    for value, description in ((80, "an old gain"), (120, "an old loss")):
        project.write({"src/value": f"{value}\n"})
        old("run", description, where=project)
    old("note", "an old lesson", where=project)
    return project.read("autoresearch.jsonl")


def carries_on(project, log):
    assert "an old lesson" in project.call("status") and "+120" in project.call("show", 3)
    assert project.verdict(40) == ("keep", "better")
    assert project.verdict(60)[0] == "discard"
    report = project.call("finalize")
    assert "an old gain" in report and "an old loss" in report and "a gain" in report
    assert project.read("autoresearch.jsonl").startswith(log) and project.call("check").startswith("ok")
    return report


def test_an_exact_session_with_the_users_files_and_outputs(project, old):
    project.commit({".gitignore": "data/\n"})
    project.write({"src/draft": "the user's", "data/fixture": "5"})
    log = begin(old, project, "--protect", "data", command="date >stamp; sh bench.sh")
    assert "protected" in project.refusal({"data/fixture": "6"})
    project.call("discard", "data")
    assert "-60.0%" in carries_on(project, log)
    assert project.read("data/fixture") == "5" and not project.in_git("the user's")


@pytest.mark.parametrize("flags", [[], ["--measure-for", "0"]], ids=["paired", "slow"])
def test_a_noisy_session(project, old, flags):
    log = begin(old, project, *flags, command=NOISY)
    assert "an old lesson" in project.call("status")
    assert project.attempt(40)["status"] == "keep" and project.attempt(60)["status"] == "discard"
    assert "an old gain" in project.call("finalize") and project.read("autoresearch.jsonl").startswith(log)


def test_a_paused_session_with_saved_edits(project, old):
    log = begin(old, project)
    project.write({"src/other": "pending"})
    saved = old("off").split("arstate retry ")[1][:12]
    assert project.status()["state"] == "paused"
    project.call("on")
    project.call("retry", saved)
    carries_on(project, log)
    assert project.git("show", "HEAD:src/other") == "pending"


def test_a_session_that_was_killed_in_a_run(project, old, released, tmp_path):
    hang = f"if [ -e {tmp_path}/hang -a ! -e src/new ]; then touch {tmp_path}/hanging; sleep 600; fi; sh bench.sh"
    log = begin(old, project, "--noisy", command=hang)
    project.write({"src/value": "70\n", "src/new": "new", "../hang": ""})
    running = subprocess.Popen([*released, "run", "killed"], cwd=project.path)
    wait_for((tmp_path / "hanging").exists)
    running.kill()
    running.wait()
    (tmp_path / "hang").unlink()
    assert project.verdict({}) == ("keep", "better") and project.git("show", "HEAD:src/new") == "new"
    carries_on(project, log)


def test_a_session_rebuilt_from_the_refs(project, old):
    log = begin(old, project)
    project.git("clean", "-fdxq")
    project.call("check", "--repair")
    carries_on(project, log)


def test_a_workspace(project, old):
    old("workspace", ".")
    copy = Project(f"{project.path}-autoresearch")
    carries_on(copy, begin(old, copy))
    copy.call("finalize", "--apply")
    assert project.read("src/value") == "40\n"


def test_every_flag_and_status_key_of_the_release_is_still_there(project, old):
    begin(old, project)
    commands = [line.split()[0] for line in old("--help").partition("commands:\n")[2].splitlines()]
    assert len(commands) == 21
    for command in commands:
        flags = {word.strip("[],") for word in old(command, "--help").split() if word.strip("[").startswith("--")}
        now = project.call(command, "--help")
        assert [
            flag for flag in flags if flag.replace("-", "").isalpha() and flag not in now and flag != "--gpus"
        ] == []
    then = json.loads(old("status", "--json"))
    del then["seconds_left"]
    assert project.status().items() >= then.items()
