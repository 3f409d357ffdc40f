"""Any interruption is safe: one record or none, and the candidate is in the tree or saved with its record."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest
from support import ROOT, Project, alive, arstate, wait_for

SHARDS = 2


def copies_killed_at_each_step(project, tmp_path, shard, *args):
    for step in itertools.count(1 + shard, SHARDS):
        copy = Project(shutil.copytree(project.path, tmp_path / f"step-{step}", symlinks=True))
        done = subprocess.run(
            [sys.executable, ROOT / "tests/killed.py", str(step), *args], cwd=copy.path, capture_output=True
        )
        if done.returncode != -signal.SIGKILL:
            assert done.returncode == 0 and step > 8, done.stderr
            return
        yield copy


def assert_whole(project, value, status):
    """The candidate set src/value and added src/new. It is in the tree, or was recorded once."""
    before = project.snapshot()
    project.call("status")
    assert project.snapshot() == before, "reading changes nothing"
    project.call("try")
    if len(project.runs()) == 1:
        assert (project.read("src/value"), project.read("src/new")) == (f"{value}\n", "new")
        project.call("run", "the candidate")
    [_, record] = project.runs()
    assert record["status"] == status and project.git("show", record["commit"] + ":src/new") == "new"
    assert project.git("rev-parse", "HEAD").startswith(project.runs()[status == "keep"]["commit"])
    assert project.git("status", "--porcelain") == "?? notes" and project.read("notes") == "the user's"
    project.call("check")


def prepare(project, value, *flags):
    project.write({"notes": "the user's"})
    project.init(*flags)
    project.write({"src/value": f"{value}\n", "src/new": "new"})


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("value, status", [(90, "keep"), (101, "discard")])
def test_a_kill_at_every_step_of_run(project, tmp_path, shard, value, status):
    prepare(project, value)
    for copy in copies_killed_at_each_step(project, tmp_path, shard, "run", "the candidate"):
        assert_whole(copy, value, status)


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_every_step_of_a_paired_run(project, tmp_path, shard):
    prepare(project, 90, "--noisy")
    for copy in copies_killed_at_each_step(project, tmp_path, shard, "run", "the candidate"):
        assert_whole(copy, 90, "keep")


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_every_step_of_log(session, tmp_path, shard):
    for copy in copies_killed_at_each_step(session, tmp_path, shard, "log", "killed", "--metric", "101"):
        copy.call("check")
        copy.call("log", "next", "--metric", "102")
        assert [run["description"] for run in copy.runs()] in (["baseline", "next"], ["baseline", "killed", "next"])
        assert copy.read("experiments/worklog.md").count("### Run") == len(copy.runs())


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_every_step_of_discard(project, tmp_path, shard):
    prepare(project, 90)
    for copy in copies_killed_at_each_step(project, tmp_path, shard, "discard"):
        copy.call("try")
        if copy.git("status", "--porcelain") == "?? notes":
            assert "+90" in copy.git("log", "-p", "--glob=refs/autoresearch/*/edits/*")
        else:
            assert (copy.read("src/value"), copy.read("src/new")) == ("90\n", "new")


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_kill_at_every_step_of_the_loop(session, tmp_path, monkeypatch, workers):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    loop = ["loop", "--agent-command", "echo 90 >src/value; echo new >src/new", "--max-runs", "1", "--workers", workers]
    for copy in copies_killed_at_each_step(session, tmp_path, 0, *loop):
        assert arstate(copy.path, *loop).returncode in (0, 3)
        assert [run["reason"] for run in copy.runs()] == ["baseline", "better"]
        assert copy.git("status", "--porcelain") == "" and len(copy.git("worktree", "list").splitlines()) == 1


@pytest.fixture
def hanging(project, tmp_path):
    """A paired experiment that is stuck while the best is in the tree, having left a file of its own."""
    stuck = f"touch src/litter; sleep 600 & echo $! >{tmp_path}/pid.new; mv {tmp_path}/pid.new {tmp_path}/pid; wait"
    orphan = f"ps -o stat= -p $(cat {tmp_path}/pid) 2>/dev/null | grep -v Z && exit 9"
    prepare(
        project,
        90,
        "--noisy",
        "--command",
        f"{orphan}; [ -e {tmp_path}/hang -a ! -e src/new ] && {{ {stuck}; }}; sh bench.sh",
    )

    def start():
        (tmp_path / "pid").unlink(missing_ok=True)
        (tmp_path / "hang").touch()
        running = project.start("run", "the candidate")
        wait_for((tmp_path / "pid").exists)
        (tmp_path / "hang").unlink()
        return running

    return start


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_no_orphan_overlaps_the_next_measurement(project, tmp_path, hanging, number):
    running = hanging()
    running.send_signal(number)
    running.communicate()
    assert project.verdict({}) == ("keep", "better") and not alive((tmp_path / "pid").read_text())
    assert project.git("show", "--name-only", "--format=").split() == ["src/new", "src/value"]


def test_an_edit_made_after_a_kill_survives_recovery(project, hanging):
    running = hanging()
    running.kill()
    running.communicate()
    project.write({"src/value": "edited since"})
    saved = project.call("try").split("arstate retry ")[1][:12]
    assert project.read("src/value") == "edited since" and project.git("show", f"{saved}:src/value") == "90"


def test_on_finishes_an_interrupted_run_and_keeps_its_edits(project, hanging):
    running = hanging()
    running.kill()
    running.communicate()
    assert "arstate on" in project.call("status") and "back in the tree" in project.call("on")
    assert project.verdict({}) == ("keep", "better") and project.git("show", "HEAD:src/new") == "new"


def test_recovery_writes_nothing_on_another_branch(project, hanging):
    running = hanging()
    running.kill()
    running.communicate()
    project.git("switch", "-q", "main")
    assert "arstate retry" in project.call("on", code=2) and project.read("src/value") == "100\n"


def test_two_interruptions_of_one_candidate_pause_the_session(project, hanging):
    for state in ("active", "paused"):
        running = hanging()
        running.kill()
        running.communicate()
        project.call("try")
        assert project.status()["state"] == state
    assert "interrupted twice" in project.status()["why"] and project.read("src/value") == "90\n"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must be able to mount a tmpfs"
        pytest.skip("only root can mount a small disk")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


def fill(disk, pages_left):
    with open(disk / "filler", "wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, (os.statvfs(disk).f_bavail - pages_left) * os.statvfs(disk).f_bsize)


@pytest.mark.slow
@pytest.mark.parametrize("value, status", [(90, "keep"), (101, "discard")])
def test_a_disk_that_fills_at_any_point_of_run_loses_nothing(project, small_disk, value, status):
    prepare(project, value)
    for pages_left in itertools.count():
        copy = Project(shutil.copytree(project.path, small_disk / "copy"))
        fill(small_disk, pages_left)
        done = arstate(copy.path, "run", "long " * 900)
        (small_disk / "filler").unlink()
        assert done.returncode in (0, 2) and "Traceback" not in done.out, done.out
        assert_whole(copy, value, status)
        shutil.rmtree(copy.path)
        if done.returncode == 0 and not done.stderr:
            break
    assert pages_left > 10


def test_a_full_disk_leaves_the_log_as_it_was(small_disk):
    folder = Project(small_disk)
    folder.call("init", "by hand", "--metric", "score", "--direction", "higher")
    folder.call("log", "first", "--metric", "1")
    before = folder.read("autoresearch.jsonl")
    fill(small_disk, 1)
    assert "No space left" in folder.call("log", "long " * 4000, "--metric", "2", code=2)
    assert folder.read("autoresearch.jsonl") == before


@pytest.mark.parametrize("damage", ['{"cut', '{"origin": 1}', '{"origin": "/"}'])
def test_a_damaged_note_of_a_workspace_applies_nothing(project, damage):
    project.call("workspace", ".")
    copy = Project(f"{project.path}-autoresearch")
    copy.init()
    copy.attempt(90)
    [note] = project.path.glob(".git/worktrees/*/autoresearch/workspace.json")
    note.write_text(damage)
    assert "is damaged" in copy.call("finalize", "--apply", code=2) and project.read("src/value") == "100\n"
