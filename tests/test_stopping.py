"""It always stops: limits, pauses, and going on again."""

import os
import time

import pytest
from support import wait_for


@pytest.mark.parametrize(
    "limit, values, extension",
    [
        ("--max-runs=2", [90, 80], "--max-runs=3"),
        ("--patience=2", [101, 90, 91, 92], "--patience=3"),
        ("--target=85", [90, 85], "--target=0"),
    ],
)
def test_a_limit_finishes_the_session_until_it_is_extended(project, limit, values, extension):
    project.init(limit)
    for value in values:
        assert project.status()["state"] == "active"
        project.attempt(value)
    assert "Finished" in project.said and project.status()["state"] == "finished"
    assert limit.split("=")[0] in project.call("on", code=3)
    project.write({"src/value": 1})
    assert project.call("run", "one more", code=3).startswith("stopped")
    project.call("discard")
    project.call("on", extension)
    assert project.verdict(1)[0] == "keep"


def test_the_budget_runs_out_and_a_new_one_counts_from_now(project):
    project.init("--budget", "1s")
    wait_for(lambda: project.status()["state"] == "finished")
    project.call("run", "late", code=3)
    project.call("on", "--budget", "2h30m")
    assert 8900 < project.status()["seconds_left"] <= 9000


def test_the_default_limits(session):
    assert session.records()[0].items() >= {"budget": 8 * 3600, "patience": 30}.items()


def test_time_spent_paused_is_given_back(session):
    session.call("off")
    os.utime(session / ".autoresearch-off", (time.time() - 3600,) * 2)
    session.call("on")
    assert session.status()["seconds_left"] > 8.9 * 3600


def test_five_refusals_in_a_row_pause_and_say_why(session):
    for _ in range(4):
        session.call("run", "nothing", code=2)
    session.attempt(90)
    said = [session.call("run", "nothing", code=2) for _ in range(5)]
    assert ["paused" in line for line in said] == [False] * 4 + [True]
    assert "5 refusals" in session.call("run", "nothing", code=3) and "5 refusals" in session.status()["why"]
    session.call("on")
    assert "paused" not in session.call("run", "nothing", code=2)


def test_off_saves_and_drops_pending_edits_and_leaves_the_users_new_file(session):
    session.write({"src/value": "1\n", "notes": "the user's"})
    saved = session.call("off").split("arstate retry ")[1][:12]
    assert session.read("src/value") == "100\n" and session.git("show", f"{saved}:src/value") == "1"
    session.write({"src/value": "the user's"})
    session.call("off", code=3)
    assert "uncommitted edits" in session.call("on", code=2) and session.read("src/value") == "the user's"
    session.write({"src/value": "100\n"})
    assert "notes" in session.call("on")
    assert session.verdict(90) == ("keep", "better") and session.git("status", "--porcelain") == "?? notes"


def test_touching_the_file_pauses_too(session):
    session.write({".autoresearch-off": "", "src/value": 90})
    session.call("run", "an idea", code=3)
    assert session.status()["state"] == "paused"


def test_off_lets_a_running_experiment_finish(project, tmp_path):
    paused = f"until [ -e {project.path}/.autoresearch-off ]; do sleep 0.05; done"
    wait = f"if grep -q 90 src/value; then touch {tmp_path}/began; {paused}; fi"
    project.init("--checks", wait)
    project.write({"src/value": 90})
    running = project.start("run", "in flight")
    wait_for((tmp_path / "began").exists)
    project.call("off")
    assert "#2 keep" in running.communicate()[0]
    assert project.status().items() >= {"state": "paused", "best": 90}.items()
