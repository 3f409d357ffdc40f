"""One experiment on an exact metric: verdicts, what is printed, and what is recorded."""

import json
import os
import pty
import select
import shlex
import subprocess
import sys

import pytest
from support import ARSTATE, alive, arstate, wait_for


def test_a_gain_is_committed_and_a_loss_is_reverted_but_saved(session):
    assert session.git("branch", "--show-current").startswith("autoresearch/lower-the-cost-")
    keep = session.attempt(90)
    assert (keep["status"], keep["metric"], keep["change"], keep["interval"]) == ("keep", 90, -0.1, [-0.1, -0.1])
    assert session.git("rev-parse", "HEAD").startswith(keep["commit"])
    loss = session.attempt({"src/value": "95\n", "src/deep/new": "new\n"})
    assert (loss["status"], loss["reason"]) == ("discard", "worse")
    assert session.read("src/value") == "90\n" and not (session / "src/deep").exists()
    assert session.git("status", "--porcelain") == ""
    session.git("gc", "-q", "--prune=now")
    assert session.git("show", loss["commit"] + ":src/deep/new") == "new"
    assert session.verdict({"src/other": "a tie\n"}) == ("discard", "tie")
    assert session.status().items() >= {"state": "active", "runs": 4, "kept": 2, "baseline": 100, "best": 90}.items()
    assert "### Run 3: an idea" in session.read("experiments/worklog.md")
    assert "an idea" in session.read("autoresearch-dashboard.md")
    session.call("check")


@pytest.mark.parametrize(
    "direction, start, better, worse", [("lower", 0, -1, 2), ("lower", -5, -6, -4), ("higher", -5, 0, -7)]
)
def test_zero_and_negative_metrics_are_judged_rightly(project, direction, start, better, worse):
    project.commit({"src/value": f"{start}\n"})
    project.init("--direction", direction)
    assert project.verdict(worse) == ("discard", "worse")
    assert project.verdict(better) == ("keep", "better")
    assert project.status()["best"] == better


def test_an_exact_loser_costs_one_execution_and_a_winner_three(project, tmp_path):
    tally = tmp_path / "tally"
    project.init("--command", f"echo b >>{tally}; sh bench.sh", "--checks", f"echo c >>{tally}")
    for value, executions in ((101, "b"), (99, "b b b c")):
        tally.write_text("")
        project.attempt(value)
        assert tally.read_text().split() == executions.split()


def test_checks_equal_to_the_benchmark_do_not_run_twice(project, tmp_path):
    command = f"echo b >>{tmp_path}/tally; sh bench.sh"
    project.init("--command", command, "--checks", command)
    (tmp_path / "tally").write_text("")
    assert project.verdict(90) == ("keep", "better")
    assert (tmp_path / "tally").read_text() == "b\nb\nb\n"


@pytest.mark.parametrize("printed", ["nan", "inf", "N/A", "", "1,5", "1e999"])
def test_a_metric_that_is_no_number_is_a_crash(session, printed):
    record = session.attempt(printed)
    assert (record["status"], record["metric"]) == ("crash", 0)
    assert "not a finite number" in session.said and session.status()["best"] == 100


def test_a_hanging_candidate_is_ended_with_its_children(project, tmp_path):
    project.commit({"src/code": "true\n"})
    project.init("--command", "sh src/code; sh bench.sh", "--timeout", "2s")
    leave = f"{shlex.quote(sys.executable)} -c 'import os, time; os.%s(); time.sleep(600)'"
    hang = f"{leave % 'setsid'} & echo $! >{tmp_path}/a; {leave % 'setpgrp'} & echo $! >{tmp_path}/b; wait\n"
    assert project.verdict({"src/code": hang}) == ("crash", "timeout")
    assert not alive((tmp_path / "a").read_text()) and not alive((tmp_path / "b").read_text())


@pytest.mark.parametrize("description", ['it\'s "$(touch x)" `touch x`\n\n### Run 9: | a\\b\x1b[31m é', "# comment"])
def test_a_description_is_stored_as_typed(session, description):
    assert session.attempt(90, description=description)["description"] == description
    assert session.git("log", "-1", "--format=%B").startswith(description.replace("\x1b[31m", "") + "\n\n")
    session.write({"src/value": 80})
    session.call("run", "-", stdin=description + "\n")
    assert session.runs()[-1]["description"] == description
    assert not (session / "x").exists() and "\x1b" not in session.call("status") + session.call("show", 2)
    session.call("check")


def test_a_gigabyte_of_output_reaches_neither_the_agent_nor_memory(project):
    project.commit({"src/code": "true\n"})
    project.init("--command", "sh bench.sh; sh src/code", "--timeout", "4m")
    project.write({"src/value": 101, "src/code": "yes 'a line of chatter, some forty bytes long' | head -c 1000000000"})
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    done = subprocess.run([sys.executable, "-c", peak, *ARSTATE, "run", "x"], cwd=project.path, capture_output=True)
    said, _, kilobytes = done.stdout.strip().rpartition(b"\n")
    assert b"discard" in said and len(said) <= 300
    assert int(kilobytes) / (1024 if sys.platform == "darwin" else 1) < 70_000
    assert sum(path.stat().st_size for path in (project / ".autoresearch").rglob("*")) < 1_000_000


def test_long_names_and_descriptions_do_not_lengthen_the_verdict(project):
    name = "é" * 90
    project.init("--metric", name, "--unit", "u" * 90, "--command", f"echo METRIC {name}=$(cat src/value)")
    for value in (-1.23456e-7, 123456789):
        project.attempt(value, description="long " * 900)
        assert len(project.said.encode()) <= 300


def test_retry_puts_several_runs_back_onto_the_current_best(project):
    project.commit({"src/other": "".join(f"{n}\n" for n in range(20))})
    project.init()
    lines = project.read("src/other")
    project.attempt({"src/other": "first\n" + lines})
    project.attempt({"src/other": lines + "last\n", "src/new": "new"})
    project.attempt(90)
    project.call("retry", 2, 3)
    assert project.read("src/other") == f"first\n{lines}last\n" and project.read("src/new") == "new"
    assert project.read("src/value") == "90\n"


def test_a_discarded_tree_is_measured_again_only_through_retry(session):
    session.attempt(101)
    assert "discarded as run 2" in session.refusal({"src/value": "101\n"})
    session.call("retry", 2)
    assert session.verdict({}) == ("discard", "worse")
    assert "discarded as run 3" in session.refusal({"src/value": "101\n"})


def test_retry_refuses_a_conflict_and_overwrites_no_edit(session):
    session.attempt({"src/value": "101\n"})
    session.attempt({"src/other": "tie\n"})
    session.attempt(90)
    session.write({"src/other": "unsaved\n"})
    assert "conflicts" in session.call("retry", 2, code=2)
    assert "other edits" in session.call("retry", 3, code=2)
    assert "no run" in session.call("retry", 99, code=2)
    assert session.read("src/other") == "unsaved\n" and session.read("src/value") == "90\n"


def test_an_edit_that_converts_the_line_ends_is_refused(project):
    lines = [f"line {n}" for n in range(30)]
    project.commit({"src/other": "\r\n".join(lines)})
    project.init()
    assert "line ends" in project.refusal({"src/other": "\n".join([*lines, "more"]), "src/value": 90})
    assert project.verdict({"src/other": "\r\n".join([*lines, "more"])}) == ("keep", "better")


def test_discard_saves_what_it_drops(session):
    session.write({"src/value": "1\n", "src/new": "new\n", "stray": "stray\n"})
    session.git("add", "src")
    saved = session.call("discard").split("arstate retry ")[1][:12]
    assert session.git("status", "--porcelain") == "" and len(session.runs()) == 1
    session.call("retry", saved)
    assert (session.read("src/value"), session.read("src/new"), session.read("stray")) == ("1\n", "new\n", "stray\n")


def test_show_has_the_diff_the_output_and_the_lesson(session):
    session.attempt("oops")
    session.call("note", "words are no numbers")
    session.call("note", "--run", 1, "on the baseline")
    assert "on the baseline" in session.call("show", 1) and "no run 9" in session.call("note", "--run", 9, "x", code=2)
    shown = session.call("show", 2)
    assert "+oops" in shown and "METRIC cost=oops" in shown and "words are no numbers" in shown
    assert "words are no numbers" in session.call("status") and "no numbers" in session.read("experiments/worklog.md")


def test_a_second_run_is_told_to_wait_and_the_first_is_recorded_once(project, tmp_path):
    gate = tmp_path / "gate"
    project.init("--command", f"while [ -e {gate} ]; do touch {gate}.seen; sleep 0.05; done; sh bench.sh")
    gate.touch()
    project.write({"src/value": 90})
    first = project.start("run", "slow")
    wait_for((tmp_path / "gate.seen").exists)
    assert project.call("run", "second", code=4).startswith("busy")
    assert "'slow' is running" in project.call("status")
    waiting = project.start("status", "--wait")
    gate.unlink()
    assert "#2 keep" in waiting.communicate()[0] and "#2 keep" in first.communicate()[0]
    assert len(project.runs()) == 2


def test_the_bests_output_folder_is_retained(project):
    project.init("--command", 'cp src/value "$AUTORESEARCH_OUT/checkpoint"; sh bench.sh')
    assert project.read(".autoresearch/best/checkpoint") == "100\n"
    project.attempt(90)
    project.attempt(95)
    assert project.read(".autoresearch/best/checkpoint") == "90\n"


def test_the_users_hooks_get_their_payloads_and_block_nothing(project, tmp_path):
    for stage, end in (("before", "echo try caching"), ("after", "exit 7")):
        project.write({f"autoresearch.hooks/{stage}.sh": f"cat >{tmp_path}/{stage}.json; {end}\n"})
        (project / f"autoresearch.hooks/{stage}.sh").chmod(0o755)
    assert "try caching" in project.init("--max-runs", "2")
    record = project.attempt(90)
    assert record["status"] == "keep" and "try caching" in project.said and "after.sh exited with 7" in project.said
    before, after = (json.loads((tmp_path / f"{stage}.json").read_text()) for stage in ("before", "after"))
    facts = {"metric_name": "cost", "metric_unit": "", "direction": "lower", "goal": "lower the cost"}
    facts |= {"baseline_metric": 100, "best_metric": 90, "run_count": 2}
    cwd = os.path.realpath(project.path)
    assert after == {"event": "after", "cwd": cwd, "run_entry": record, "session": facts}
    assert before == {"event": "before", "cwd": cwd, "next_run": 3, "last_run": record, "session": facts}
    project.attempt(80)
    assert "try caching" not in project.said, "no experiment follows the last"


def test_a_terminal_shows_progress_and_a_pipe_does_not(session):
    ours, theirs = pty.openpty()
    session.write({"src/value": 90})
    for command in (["run", "--", "-O3"], ["finalize"], ["init", "again", "--noisy"]):
        running = subprocess.Popen([*ARSTATE, *command], cwd=session.path, stdout=subprocess.DEVNULL, stderr=theirs)
        shown = b""
        while running.poll() is None or select.select([ours], [], [], 0)[0]:
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0.05)[0] else b""
        assert running.returncode == 0 and b"benchmark, execution 2..." in shown
    assert session.attempt(80) and "execution" not in session.said


def test_reading_runs_nothing(project, tmp_path):
    project.init("--command", f"touch {tmp_path}/ran; sh bench.sh", "--prepare", f"touch {tmp_path}/ran")
    project.attempt(90)
    (tmp_path / "ran").unlink()
    for command in (["status"], ["dashboard"], ["check"], ["check", "--repair"], ["show", "2"], ["hook"]):
        project.call(*command)
    assert not (tmp_path / "ran").exists()


def test_commands_find_the_session_from_below_and_by_directory(session, tmp_path):
    session.write({"src/value": 90})
    assert "#2 keep" in arstate(session / "src", "run", "from below").out
    assert "from below" in arstate(tmp_path, "-C", session.path, "status").out
    assert "no session here" in arstate(tmp_path, "status").out
