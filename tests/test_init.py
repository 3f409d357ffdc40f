"""Starting a session or a segment: settings, bad input, and taking over another skill's session."""

import json
import shlex

import pytest
from support import FILES, Project


def test_init_says_the_rules(project):
    said = project.init("--command", "mkdir -p out; date >out/stamp; sh bench.sh")
    for part in ("editable: src/other, src/value", "protected: bench.sh, check.sh", "outputs", "out/stamp", "timeout"):
        assert part in said
    config, baseline = project.records()
    assert config.items() >= {"type": "config", "metricName": "cost", "bestDirection": "lower"}.items()
    assert baseline.items() >= {"run": 1, "status": "keep", "metric": 100, "segment": 0}.items()


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--command", "echo METRIC cost=nan"], "not a finite number"),
        (["--command", "echo inf"], "not a finite number"),
        (["--command", "echo METRIC cost=N/A"], "not a finite number"),
        (["--command", "echo METRIC price=1"], "it printed price"),
        (["--command", "echo 1; exit 3"], "exited with 3"),
        (["--command", "sleep 60", "--timeout", "0.2s"], "timed out"),
        (["--checks", "echo because; false"], "because"),
        (["--pattern", "("], "not a regular expression"),
        (["--pattern", "cost"], "no group"),
        (["--budget", "soon"], "not a duration"),
        (["--timeout", "0"], "more than zero"),
        (["--target", "nan"], "not a finite number"),
        (["--limit", "size"], "is no limit"),
        (["--limit", "size<=5"], "no secondary metric"),
        (["--scope", "nowhere"], "matches no tracked file"),
        (["--scope", "../"], "outside"),
        (["--protect", "src"], "is protected"),
        (["--direction", "down"], "invalid choice"),
        (["--no-metric"], "does not go with"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing_behind(project, flags, cause):
    before = project.snapshot(), project.read(".git/info/exclude")
    said = project.init(*flags, code=2)
    assert said.startswith("refused") and cause in said and "Nothing changed" in said and len(said) < 500
    assert (project.snapshot(), project.read(".git/info/exclude")) == before
    assert not (project / ".autoresearch").exists() and not (project / ".git/autoresearch").exists()


def test_a_benchmark_needs_git_checks_and_a_scope(project, tmp_path):
    plain = Project(tmp_path / "plain")
    plain.write(FILES)
    assert "no git repository" in plain.init(code=2) and not (plain / ".autoresearch").exists()
    line = ["init", "goal", "--metric", "cost", "--direction", "lower", "--command", "sh bench.sh"]
    assert "--no-checks" in project.call(*line, "--scope", "src", code=2)
    assert "--scope" in project.call(*line, "--no-checks", code=2)


def test_uncommitted_edits_in_the_scope_are_refused(project):
    project.write({"src/value": 50})
    assert "src/value" in project.init(code=2) and project.read("src/value") == "50"


@pytest.mark.parametrize(
    "flags",
    [
        ["--command", "echo chatter; cat src/value"],
        ["--command", "printf '\\033[1m[AR] METRIC cost=+%s.0e0ms\\033[0m\\r\\n' $(cat src/value) >&2"],
        ["--command", "echo took 1s; echo took $(cat src/value)s", "--pattern", r"took (\d+)s"],
        ["--command", "echo METRIC cost=500; sh bench.sh; echo METRIC cost=1"],
    ],
)
def test_the_ways_in_which_benchmarks_print_are_read(project, flags):
    project.init(*flags)
    assert [project.runs()[0]["metric"], project.attempt(90)["metric"]] == [100, 90]


def test_the_sessions_scripts_are_the_default_commands(project):
    project.write({"autoresearch.sh": FILES["bench.sh"], "autoresearch.checks.sh": FILES["check.sh"]})
    project.call("init", "goal", "--metric", "cost", "--direction", "lower", "--scope", ".")
    assert project.verdict({"src/value": 1, "src/other": "broken"})[0] == "checks_failed"
    assert "protected" in project.refusal({"autoresearch.sh": "echo 1", "src/value": 2})
    project.call("discard", "autoresearch.sh")
    assert project.verdict({}) == ("keep", "better")
    assert project.git("show", "--name-only", "--format=") == "src/value"


def test_init_again_is_a_new_segment_in_which_settings_carry_over(project):
    project.init("--protect", "README", "--holdout", "sh bench.sh", "--patience", "7")
    project.attempt(90)
    branch = project.git("branch", "--show-current")
    project.call("init", "now upwards", "--direction", "higher", "--holdout", "")
    config = project.records()[-2]
    assert (config["protect"], config["patience"], "holdout" in config) == (["README"], 7, False)
    assert project.attempt(95).items() >= {"run": 4, "segment": 1, "status": "keep"}.items()
    assert project.status().items() >= {"total_runs": 4, "runs": 2, "baseline": 90, "best": 95}.items()
    assert project.git("branch", "--show-current") == branch


def test_deleting_the_log_starts_afresh(session):
    session.attempt(90)
    session.call("note", "an old lesson")
    (session / "autoresearch.jsonl").unlink()
    session.init()
    assert [run["metric"] for run in session.runs()] == [90] and "old lesson" not in session.call("status")
    session.call("check")


def test_a_source_file_that_the_baseline_rewrites_is_not_taken_for_an_output(project):
    project.commit({"src/code.py": "x=1\n"})
    assert "src/code.py" in project.init("--checks", "echo 'x = 1' >src/code.py", code=2)


def test_another_skills_session_is_taken_over_by_the_line_that_status_prints(project):
    config = {"type": "config", "name": "it's old", "metricName": "cost", "metricUnit": "ms", "bestDirection": "lower"}
    run = {"run": 1, "commit": "HEAD", "metric": 120, "status": "keep", "description": "first", "segment": 0}
    log, worklog = json.dumps(config) + json.dumps(run), "# Mine\n\n### Run 1: first\nMy prose.\n"
    project.git("switch", "-qc", "autoresearch/old")
    project.commit({"autoresearch.jsonl": log, "experiments/worklog.md": worklog, "autoresearch.sh": FILES["bench.sh"]})
    project.call("log", "by hand", "--metric", "130")
    line = project.call("status").rpartition("`arstate init")[2].split("`")[0]
    project.call("init", *shlex.split(line.replace("CMD", "true").replace("PATH", "src")))
    project.write({"src/value": 90})
    assert "#4 keep  cost 90 ms" in project.call("run", "measured")
    assert project.git("branch", "--show-current") == "autoresearch/old"
    assert project.read("autoresearch.jsonl").startswith(log) and project.read("experiments/worklog.md").startswith(
        worklog
    )
    assert project.git("show", "--name-only", "--format=") == "src/value"


def test_the_log_holds_only_what_the_other_skills_readers_accept(session):
    session.attempt(90)
    session.attempt("nan")
    for command in (["note", "a lesson"], ["log", "elsewhere", "--metric", "99"], ["off"], ["on"], ["finalize"]):
        session.call(*command)
    config, *results = session.records()
    assert all(isinstance(config[key], str) for key in ("name", "metricName", "metricUnit", "bestDirection"))
    assert [result["run"] for result in results] == [1, 2, 3, 4]
    for result in results:
        assert "type" not in result and int(result["commit"], 16) >= 0 and result["timestamp"] < 1e11
        assert isinstance(result["metric"], int | float) and result["status"] in ("keep", "discard", "crash")
