"""Flaky and cold commands lose no gains, and a new intermittent failure is not kept."""

import pytest


def failing(tmp_path, condition):
    """Shell that fails when the condition holds. $n counts its calls."""
    (tmp_path / "calls").touch()
    return f"echo >>{tmp_path}/calls; n=$(wc -l <{tmp_path}/calls); if {condition}; then echo 'port in use'; exit 1; fi"


@pytest.mark.parametrize("flag", ["--command", "--checks"])
def test_a_failure_that_the_best_shows_too_loses_no_gain(project, tmp_path, flag):
    project.init(flag, f"{failing(tmp_path, '[ $((n % 4)) = 0 ]')}; sh bench.sh")
    assert [project.attempt(value)["status"] for value in (90, 80, 70, 60)] == ["keep"] * 4
    assert "-40.0%" in project.call("finalize")


@pytest.mark.parametrize("flag, status", [("--command", "crash"), ("--checks", "checks_failed")])
def test_a_new_intermittent_failure_is_not_kept(project, tmp_path, flag, status):
    project.init(flag, f"{failing(tmp_path, 'grep -q racy src/othe? && [ $((n % 2)) = 1 ]')}; sh bench.sh")
    (tmp_path / "calls").write_text("")
    assert project.verdict({"src/value": 90, "src/other": "racy"}) == (status, "flaky")
    assert "port in use" in project.said and project.verdict(90) == ("keep", "better")


def test_a_cold_first_execution_loses_no_gain(project):
    cold = "c=0; [ -e .cache ] || { c=500; touch .cache; }; expr $(cat src/value) + $c"
    project.commit({".gitignore": ".cache\n", "bench.sh": cold})
    project.init()
    (project / "src/other").unlink()  # this side starts from no outputs
    assert project.attempt(70).items() >= {"status": "keep", "metric": 70, "proof": "checkout"}.items()
    assert "-30.0%" in project.call("finalize")


def test_a_broken_limit_costs_one_execution(project, tmp_path):
    bench = f"echo >>{tmp_path}/calls; sh bench.sh; echo METRIC size=$(wc -c <src/othe? | tr -d ' ')"
    project.init("--command", bench, "--noisy", "--limit", "size<=100%")
    (tmp_path / "calls").write_text("")
    assert project.verdict({"src/value": 50, "src/other": "much larger"}) == ("discard", "limit")
    assert (tmp_path / "calls").read_text() == "\n"
