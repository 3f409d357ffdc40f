"""From a night's work to a pull request, and on to the next study."""

import itertools
import json
import os
import time

import pytest
from support import FILES, Project, arstate, wait_for

GOAL = "lower the cost"


def test_a_report_after_two_changes_of_settings_agrees_with_git_and_a_fresh_measurement(session):
    session.attempt(50, description="halve")
    session.attempt(70, description="blind alley")
    session.call("init", GOAL, "--measure-for", "4m")
    session.attempt(45, description="trim")
    session.call("init", GOAL, "--prepare", "true")
    session.attempt(38, description="trim more")
    report = session.call("finalize")
    assert "blind alley" in report and "-62.0%" in report.splitlines()[2]
    commits = session.git("log", "--format=%h", "--abbrev=7", "main..").split()
    assert len(commits) == 3 and all(commit in report for commit in commits)
    assert (session.git("show", "main:src/value"), session.clone().sh("sh bench.sh")) == ("100", "METRIC cost=38")


def test_init_again_keeps_the_count_the_budget_and_the_edits_and_measures_only_if_it_must(project, tmp_path):
    project.init("--command", f"echo >>{tmp_path}/calls; sh bench.sh", "--max-runs", 2)
    project.attempt(90)
    project.call("on", "--budget", "1h")
    advice = project.refusal({"src/value": 80, "README": "needed"})
    assert f"arstate init '{GOAL}' --scope src --scope src/value --scope src/code --scope README" in advice
    (tmp_path / "calls").write_text("")
    project.call("init", GOAL, "--scope", "src", "--scope", "README")
    assert (tmp_path / "calls").read_text() == "" and 3500 < project.status()["seconds_left"] <= 3600
    project.call("init", GOAL, "--prepare", "true")
    assert project.runs()[-1]["metric"] == 90 and (tmp_path / "calls").read_text()
    assert project.verdict({}) == ("keep", "better") and project.git("show", "HEAD:README") == "needed"
    assert project.status()["state"] == "finished"


def test_the_total_credits_no_commit_of_others_even_after_a_rebase(project):
    project.commit({"src/w": 0, "bench.sh": "expr $(cat src/value) + $(cat src/w)"})
    project.init()
    branch = project.git("branch", "--show-current")
    project.attempt(99)
    project.git("switch", "-q", "main")
    project.commit({"src/w": -25}, "a colleague's work")
    project.git("rebase", "-q", "main", branch)
    project.commit({"src/w": -50}, "the user's work")
    project.call("on")
    report = project.call("finalize")
    assert (
        "-2.0%" in report.splitlines()[2]
        and "a colleague's work" in report
        and "src/w" not in report.split("## Diff")[1]
    )


def test_a_keep_that_the_user_has_rewritten_gets_no_total(session):
    session.attempt(90)
    session.commit({"src/value": "70\n"})
    session.call("on")
    total = session.call("finalize").splitlines()[2]
    assert "Not measured" in total and "%" not in total and "passed" not in total


def test_with_nothing_kept_finalize_runs_nothing(project, tmp_path):
    project.init("--command", f"touch {tmp_path}/ran; sh bench.sh")
    (tmp_path / "ran").unlink()
    project.call("finalize")
    assert not (tmp_path / "ran").exists()


def test_a_keeps_commit_tells_the_change_and_the_lesson_and_a_losers_claim_is_no_lesson(project):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    project.init()
    project.attempt(90, "--lesson", "less is more", description="ninety")
    project.attempt(95, "--lesson", "more is more")
    assert project.git("log", "-1", "--format=%B").startswith("ninety\n\nless is more\n\ncost -10.0%")
    report = project.call("finalize")
    assert "less is more" in report and "more is more" not in report and "pre-commit" in report


def test_a_doubtful_keep_can_be_undone_after_the_session_has_finished(project):
    project.init("--max-runs", 2)
    project.attempt({"src/value": "99.9\n", "src/costly": "many lines"})
    project.attempt({"src/other": "simpler"}, "--no-worse")
    project.call("retry", "--undo", 2)
    assert project.attempt({}, "--no-worse").items() >= {"reason": "no_worse", "undoes": [2]}.items()
    assert not (project / "src/costly").exists() and project.read("src/other") == "simpler"


def test_an_undo_that_loses_is_no_dead_end_and_one_that_conflicts_says_why(session):
    session.attempt(90)
    session.call("retry", "--undo", 2)
    assert session.attempt({}, "--no-worse", description="take it back")["status"] == "discard"
    session.attempt(95, description="a bad idea")
    session.attempt(80)
    assert "a later keep of the same lines" in session.call("retry", "--undo", 2, code=2)
    dead_ends = session.call("finalize").partition("Dead ends")[2]
    assert "a bad idea" in dead_ends and "take it back" not in dead_ends


def test_changes_to_neighbouring_lines_go_together(project):
    project.commit({"src/train": "LR = 1\nWD = 1\n"})
    project.init()
    project.attempt({"src/train": "LR = 2\nWD = 1\n"})
    project.attempt({"src/train": "LR = 1\nWD = 2\nNEW = 1\n"})
    project.attempt({"src/train": "LR = 3\nWD = 1\n"})
    assert "conflicts" in project.call("retry", 2, 4, code=2)
    project.call("retry", 2, 3)
    assert project.read("src/train") == "LR = 2\nWD = 2\nNEW = 1\n"


def test_a_discarded_change_sent_again_on_a_new_best_cites_the_earlier_run(session):
    session.attempt({"src/other": "an idea\n"})
    session.attempt(90)
    assert session.attempt({"src/other": "an idea\n"})["repeats"] == 2 and "2" in session.said.splitlines()[0]


def test_close_archives_the_study_and_the_next_one_inherits_nothing(project, tmp_path):
    project.init("--prepare", f"touch {tmp_path}/prepared")
    branch = project.git("branch", "--show-current")
    project.attempt(90)
    project.call("finalize")
    project.write({"src/value": 80})
    assert "pending edits" in project.call("close", code=2)
    project.call("discard")
    assert "Back on main" in project.call("close")
    [archive] = (project / ".autoresearch/archive").iterdir()
    assert "-10.0%" in (archive / "report.md").read_text() and (archive / "autoresearch.jsonl").exists()
    assert project.git("show", f"{branch}:src/value") == "90" and "no session" in project.call("status", code=2)

    (tmp_path / "prepared").unlink()
    project.init()
    assert len(project.runs()) == 1 and not (tmp_path / "prepared").exists()
    project.call("close", "--delete")
    assert list((project / ".autoresearch/archive").iterdir()) == [archive]
    project.call("close", "--delete")
    assert project.git("for-each-ref", "refs/autoresearch") == "" and project.git("status", "--porcelain") == ""


def test_a_new_goal_inherits_nothing_unseen(project, tmp_path):
    project.init("--prepare", f"touch {tmp_path}/prepared")
    assert "carried over from the last goal" in project.call("init", "the same, but more so")
    (tmp_path / "prepared").unlink()
    other = ["init", "another goal", "--metric", "ms", "--direction", "lower", "--command", "echo 1"]
    project.call(*other, "--checks", "true", "--scope", "README")
    assert not (tmp_path / "prepared").exists()
    project.git("switch", "-q", "main")
    assert "arstate close" in project.call(*other, code=2)


def test_after_the_branch_is_merged_and_deleted_the_advice_is_true(session):
    session.attempt(90)
    branch = session.git("branch", "--show-current")
    session.sh(f"git switch -q main && git merge -q {branch} && git branch -qd {branch}")
    said = session.call("on", code=2)
    assert "no longer exists" in said and "git switch" not in said
    session.call("close")
    session.init()


def test_a_second_session_in_one_checkout_is_refused(tmp_path):
    both = Project.create(tmp_path / "both", {f"{top}/{name}": text for top in "ab" for name, text in FILES.items()})
    Project(both / "a").init()
    assert "is using this checkout" in Project(both / "b").init(code=2)
    Project(both / "a").call("close")
    Project(both / "b").init()


def test_a_takeover_on_the_default_branch_makes_a_branch(project):
    config = {"type": "config", "name": "old", "metricName": "cost", "metricUnit": "", "bestDirection": "lower"}
    run = {"run": 1, "metric": 120, "status": "keep", "description": "first"}
    project.write({"autoresearch.jsonl": f"{json.dumps(config)}\n{json.dumps(run)}\n"})
    project.init()
    project.attempt(90)
    assert project.git("show", "main:src/value") == "100"


@pytest.mark.parametrize("name, advice", [(".auto/log.jsonl", "arstate import"), ("program.md", "takeover.md")])
def test_on_notices_another_tools_session(project, name, advice):
    project.write({name: ""})
    assert advice in project.call("on", code=2)


def test_status_names_the_file_with_the_running_commands_output(project, tmp_path):
    project.init("--command", f"echo epoch 1; while [ -e {tmp_path}/gate ]; do sleep 0.05; done; sh bench.sh")
    project.write({"../gate": "", "src/value": 101})
    running = project.start("run", "slow")
    wait_for(lambda: (output := project.status()["output"]) and "epoch 1" in project.sh(f"cat {output} || true"))
    (tmp_path / "gate").unlink()
    assert "#2 discard" in running.communicate()[0]


def test_time_asleep_is_not_budget(project):
    project.init("--budget", "1h")
    [clocks] = project.path.glob(".git/autoresearch/*/clocks.json")
    then = json.loads(clocks.read_text())
    clocks.write_text(json.dumps(then | {"wall": time.time() - 7200, "awake": time.monotonic()}))
    project.attempt(90)
    assert project.status()["seconds_left"] > 3 * 3600 - 100


def stand_in_git(tmp_path, script):
    Project(tmp_path).write({"bin/git": f'#!/bin/sh\n{script}\nPATH="{os.environ["PATH"]}" exec git "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "script, said",
    [
        ("echo 'You have not agreed to the licence.' >&2; exit 69", "licence"),
        ('case "$*" in *" version") echo git version 2.31.1; exit;; esac', "2.31.1 is too old"),
    ],
)
def test_gits_own_failure_is_shown(session, tmp_path, script, said):
    assert said in arstate(session.path, "run", "x", env=stand_in_git(tmp_path, script)).stderr


def test_git_is_asked_for_the_status_once_for_each_switch_and_not_for_each_execution(project, tmp_path):
    project.init("--noisy", "--command", f"cat src/value | tee -a {tmp_path}/values")
    project.write({"src/value": "110\n", "../values": ""})
    project.call("run", "a loser", env=stand_in_git(tmp_path, f'echo "$*" >>{tmp_path}/calls'))
    turns = len(list(itertools.groupby(project.read("../values").split())))
    assert turns > 2 and project.read("../calls").count(" status ") <= turns + 2


def test_a_repository_with_sha256_names_works(tmp_path):
    project = Project(tmp_path)
    project.write(FILES)
    project.git("init", "-q", "--object-format=sha256")
    project.commit()
    project.init()
    (project / "src/other").unlink()
    assert project.verdict({"src/value": 90, "src/new": ""}) == ("keep", "better")
    assert project.git("status", "--porcelain") == ""


def test_hooks_defined_in_gits_config_are_switched_off(project, tmp_path):
    project.git("config", "hook.lint.event", "reference-transaction")
    project.git("config", "hook.lint.command", f"touch {tmp_path}/ran")
    project.init()
    project.write({"src/value": 90})
    env = stand_in_git(tmp_path, f'echo "$*" >>{tmp_path}/calls')
    project.call("run", "a gain", env=env)
    writes = [line for line in (tmp_path / "calls").read_text().splitlines() if "update-" in line or "import" in line]
    assert writes and all("hook.lint.enabled=false" in line for line in writes) and not (tmp_path / "ran").exists()
