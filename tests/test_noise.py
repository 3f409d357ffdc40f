"""Noisy metrics through the real command line. The rates of error are guarded in test_verdict.py."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

PYTHON = shlex.quote(sys.executable) + " -S"


def jittered(tmp_path, value="$(cat src/value)"):
    """A benchmark whose noise, of up to 2%, follows from a count of its executions. It notes each one."""
    (tmp_path / "seen").touch()
    note = f"v={value}; echo $v $AUTORESEARCH_SEED >>{tmp_path}/seen; n=$(wc -l <{tmp_path}/seen)"
    return f"{note}; echo METRIC cost=$((v * (1000 + n * n * 7919 % 41 - 20)))e-3"


def test_pairs_are_fresh_share_a_seed_and_give_an_interval(project, tmp_path):
    assert "Most gains from about" in project.init("--command", jittered(tmp_path))
    calibration = len((tmp_path / "seen").read_text().splitlines())
    record = project.attempt(70)
    assert (record["status"], record["method"]) == ("keep", "paired") and "pairs" in project.said
    assert -0.4 < record["interval"][0] < record["change"] < record["interval"][1] < -0.2
    seen = [line.split() for line in (tmp_path / "seen").read_text().splitlines()[calibration:]]
    seeds = [{seed for value, seed in seen if value == side} for side in ("100", "70")]
    assert len(seeds[1] - seeds[0]) == 1, "only the proof has a seed of its own"
    assert seeds[0] < seeds[1] and len(seeds[0]) >= len(record["samples"]["best"])
    assert project.verdict(100) == ("discard", "worse") and project.read("src/value") == "70\n"
    report = project.call("finalize")
    assert "95% interval" in report and "a gain" in report and project.git("status", "--porcelain") == ""


def test_a_slow_benchmark_spends_one_execution_on_a_loser(project, tmp_path):
    project.init("--command", jittered(tmp_path), "--measure-for", "0")
    loser, winner = project.attempt(150), project.attempt(50)
    assert (loser["method"], loser["reason"], sum(map(len, loser["samples"].values()))) == ("paired", "behind", 1)
    assert (winner["status"], winner["reason"]) == ("keep", "likely") and "likely" in project.said


def test_a_real_gain_is_kept_after_a_lucky_baseline(project, tmp_path):
    (tmp_path / "luck").write_text("50")
    project.init("--command", jittered(tmp_path, f"$(($(cat src/value) - $(cat {tmp_path}/luck)))"))
    (tmp_path / "luck").write_text("0")
    record = project.attempt(80)
    assert record["status"] == "keep" and record["metric"] > project.runs()[0]["metric"]
    assert "best -" in project.said, "the total goes by the pairs, not by the lucky value"
    page = project.call("dashboard", "--format", "html")
    baseline, keep = map(float, re.findall(r'<circle cx="[^"]*" cy="([0-9.]+)%"', page))
    assert "drift removed" in page and keep > baseline, "the gain stands lower on the chart"


def test_noise_seen_later_ends_the_exact_mode(project, tmp_path):
    project.init("--command", f"if [ -e {tmp_path}/noisy ]; then {jittered(tmp_path)}; else sh bench.sh; fi")
    (tmp_path / "noisy").touch()
    assert [project.attempt(value)["method"] for value in (70, 90)] == ["paired", "paired"]


def test_same_size_edits_to_a_python_module_run_their_own_code(project):
    project.commit({"src/module.py": "COST = 50\n", "bench.py": "from src import module; print(module.COST)"})
    project.init("--command", f"{PYTHON} bench.py", "--noisy")
    assert list((project / "src/__pycache__").iterdir()), "the trap is set"
    for cost, status, best in ((40, "keep", 50), (45, "discard", 40), (30, "keep", 40)):
        record = project.attempt({"src/module.py": f"COST = {cost}\n"})
        assert record["status"] == status
        assert {side: set(values) for side, values in record["samples"].items()} == {
            "best": {best},
            "candidate": {cost},
        }


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and cc")
@pytest.mark.parametrize("flags", [["--prepare", "make -s", "--command", "./main"], ["--command", "make -s && ./main"]])
def test_a_c_program_built_by_make_runs_its_own_code(project, flags):
    source = '#include <stdio.h>\nint main(void) { puts("%d"); }\n'
    project.commit({"src/main.c": source % 50, "Makefile": "main: src/main.c\n\tcc -o main src/main.c\n"})
    subprocess.run(["make", "-s"], cwd=project.path, check=True)  # as users will have done
    project.init(*flags, "--noisy")
    for cost, status, best in ((40, "keep", 50), (45, "discard", 40)):
        record = project.attempt({"src/main.c": source % cost})
        assert record["status"] == status
        assert {side: set(values) for side, values in record["samples"].items()} == {
            "best": {best},
            "candidate": {cost},
        }
    assert project.verdict({"src/main.c": "nonsense"})[0] == "crash"
    if "--prepare" in flags:
        assert b"40\0" in (project / "main").read_bytes(), "the tree left in place is built last"


def test_a_baseline_does_not_run_stale_bytecode(project):
    project.commit({"src/module.py": "COST = 50\n", "bench.py": "from src import module; print(module.COST)"})
    project.init("--command", f"{PYTHON} bench.py")
    then = (project / "src/module.py").stat().st_mtime
    project.commit({"src/module.py": "COST = 70\n"})
    os.utime(project / "src/module.py", (then, then))
    project.call("on")
    assert project.status()["best"] == 70


def test_a_benchmark_that_searches_the_folder_does_not_count_our_copies(project):
    project.commit({"src/module.py": "1\n2\n"})
    project.init("--command", "find . -name '*.py' -exec cat {} + | wc -l")
    assert project.attempt({"src/module.py": "1\n"})["metric"] == 1


def test_finalize_undoes_only_the_keeps_so_the_users_rename_does_not_break_it(session):
    session.git("mv", "src/value", "src/renamed")
    session.commit({"bench.sh": session.read("bench.sh").replace("value", "renamed")})
    session.call("on")
    session.attempt({"src/renamed": 50})
    assert "-50.0% against the start" in session.call("finalize")


def test_the_clock_times_the_command_and_not_its_build(project):
    project.commit({"src/value": "0.2"})
    project.init("--command", "sleep $(cat src/value)", "--clock", "wall", "--measure-for", "0", "--unit", "ms")
    assert project.runs()[0]["metric"] >= 200 and project.runs()[0]["method"] != "exact"
    project.call("init", "by CPU time", "--clock", "cpu")
    assert project.runs()[1]["metric"] < 200


def test_the_brief_offers_near_misses_together(session):
    session.attempt({"src/a": ""})
    session.attempt({"src/b": ""})
    log = session.read("autoresearch.jsonl").replace('"reason":"tie"', '"reason":"inconclusive"')
    session.write({"autoresearch.jsonl": log.replace('"change":0.0', '"change":-0.01')})
    assert "arstate retry 2 3" in session.call("status")


def test_finalize_reports_keeps_dead_ends_the_yardstick_and_the_diff(project):
    project.init()
    project.call("init", "a second segment", "--patience", "9")
    project.attempt({"src/value": "80\n", "src/test_it.py": ""}, description="the <b>gain</b>")
    project.attempt(99, description="the dead end")
    said = project.call("finalize")
    for part in ("-20.0%", "Checks passed", "the dead end", "--patience", "src/test_it.py", "+80"):
        assert part in said
    assert "the &lt;b>gain" in project.read(".autoresearch/report.md")
    project.call("retry", 4)
    project.attempt(70)
    said = project.call("finalize")
    assert "Built on run 4 (the dead end)" in said and "## Dead ends" not in said
    project.write({"src/value": 1})
    assert "pending edits" in project.call("finalize", code=2)
