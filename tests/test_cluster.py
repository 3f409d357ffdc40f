"""On a real Slurm of two nodes with two slots each, which scripts/cluster.sh starts."""

import signal
import subprocess

import pytest
from support import alive, wait_for
from test_loop import Agent, summed

pytestmark = pytest.mark.cluster
LAUNCHER = ["--launcher", "srun -n1"]


def jobs(*options):
    return subprocess.run(["squeue", "-h", "-o", "%i", *options], capture_output=True, text=True).stdout.split()


def test_both_sides_of_every_pair_run_in_one_job_on_one_node(project, tmp_path):
    project.init(
        *LAUNCHER, "--noisy", "--command", f"echo $SLURM_JOB_ID $SLURMD_NODENAME >>{tmp_path}/where; sh bench.sh"
    )
    (tmp_path / "where").unlink()
    record = project.attempt(90)
    assert record["status"] == "keep" and len(record["samples"]["best"]) > 1
    [place] = set((tmp_path / "where").read_text().splitlines())
    assert place.split()[1] in ("n1", "n2")


def test_time_in_the_queue_is_in_neither_metric_nor_timeout(project):
    project.init(*LAUNCHER, "--command", "true", "--clock", "wall", "--timeout", "2s")
    hog = subprocess.Popen(["srun", "-N2", "--exclusive", "sleep", "6"])
    wait_for(lambda: jobs("-t", "running"))
    project.write({"src/value": 90})
    running = project.start("run", "queued")
    wait_for(lambda: jobs("-t", "pending"))
    running.communicate()
    assert hog.wait() == 0 and project.runs()[1]["method"] == "paired"
    assert max(value for side in project.runs()[1]["samples"].values() for value in side) < 2


@pytest.mark.parametrize("how", ["scancel", signal.SIGINT, signal.SIGKILL])
def test_a_cancelled_job_leaves_nothing_running(project, tmp_path, how):
    hang = (
        f"grep -q 90 src/value && {{ setsid sleep 600 & echo $! >{tmp_path}/p; mv {tmp_path}/p {tmp_path}/pid; wait; }}"
    )
    project.init(*LAUNCHER, "--command", f"{hang}; sh bench.sh", "--timeout", "10m")
    project.write({"src/value": 90})
    running = project.start("run", "cancelled")
    wait_for((tmp_path / "pid").exists)
    subprocess.run(["scancel", *jobs()], check=True) if how == "scancel" else running.send_signal(how)
    running.communicate()
    wait_for(lambda: not jobs() and not alive((tmp_path / "pid").read_text()))
    assert project.status()["best"] == 100 and project.read("src/value") == "90"


def test_workers_measure_at_once_and_winners_are_judged_on_the_latest_best(project, tmp_path):
    meet = f"touch {tmp_path}/job-$SLURM_JOB_ID; until [ $(ls {tmp_path}/job-* | wc -l) -ge 4 ]; do sleep 0.1; done"
    summed(project, tmp_path, before=f"case $PWD in */.cache/*) {meet};; esac; echo $PWD >>{tmp_path}/folders")
    project.init("--timeout", "2m")
    agent = Agent(tmp_path, *["echo -$n >src/parts/$n"] * 2, "echo $n >src/parts/$n")
    project.call("loop", *agent.flags, *LAUNCHER, "--workers", 4, "--max-runs", 8)
    runs = project.runs()[2:]
    assert sorted(run["status"] for run in runs) == ["discard"] * 6 + ["keep"] * 2 and project.status()["best"] == 997
    assert all(run.get("screened", False) == (run["status"] == "discard") for run in runs)
    worktrees = {folder for folder in (tmp_path / "folders").read_text().split() if "/.cache/" in folder}
    assert len(worktrees) == 4 and not jobs()
    project.call("check")


def test_a_worktree_that_runs_the_session_folders_code_screens_out_no_gain(project, tmp_path):
    project.commit({"bench.sh": f"cat {project.path}/src/value\n"})
    project.init(*LAUNCHER)
    project.call("loop", *Agent(tmp_path, "echo 90 >src/value").flags, "--workers", 2, "--max-runs", 1)
    assert project.status()["best"] == 90
