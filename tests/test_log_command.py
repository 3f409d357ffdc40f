"""Results that were measured elsewhere, and the brief."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Project


@pytest.fixture
def reported(tmp_path):
    folder = Project(tmp_path)
    folder.call("init", "by hand", "--metric", "score", "--direction", "higher")
    return folder


def test_the_status_is_derived_and_the_best_is_the_best_keep(reported):
    for value in ("-1e-3", "5", "5", "4"):
        reported.call("log", "an idea", "--metric", value)
    reported.call("log", "fell over", "--status", "crash", "--metric", "999")
    assert "worse than the best" in reported.call("log", "x", "--metric", "3", "--status", "keep", code=2)
    reported.call("log", "simpler", "--metric", "3", "--status", "keep", "--force")
    assert [run["status"] for run in reported.runs()] == ["keep", "keep", "discard", "discard", "crash", "keep"]
    assert reported.runs()[4]["metric"] == 0 and all(run["reported"] for run in reported.runs())
    assert reported.status().items() >= {"baseline": -0.001, "best": 5, "kept": 3, "total_runs": 6}.items()


@pytest.mark.parametrize(
    "flags", [["--metric", "nan"], ["--metric", "-inf"], ["--metric", "N/A"], [], ["--metric", "1", "--metrics", "a"]]
)
def test_a_bad_value_changes_nothing(reported, flags):
    before = reported.read("autoresearch.jsonl")
    assert len(reported.call("log", "x", *flags, code=2)) < 200 and reported.read("autoresearch.jsonl") == before


def test_a_tracked_secondary_metric_must_be_given(reported):
    reported.call("log", "first", "--metric", "1", "--metrics", "memory=5")
    assert "memory" in reported.call("log", "second", "--metric", "2", code=2)


def test_an_unreadable_line_is_named_and_blocks_no_append(reported):
    reported.write({"autoresearch.jsonl": reported.read("autoresearch.jsonl") + '{"run": 1, "metr'})
    assert "line 2" in reported.call("log", "next", "--metric", "1")
    assert json.loads(reported.read("autoresearch.jsonl").splitlines()[2])["description"] == "next"
    assert "DAMAGE: line 2" in reported.call("status")


def test_eight_writers_leave_two_hundred_records_without_a_gap(reported):
    def write(writer):
        for n in range(25):
            reported.call("log", f"{writer}-{n}", "--metric", n)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert [run["run"] for run in reported.runs()] == list(range(1, 201))
    assert len({run["description"] for run in reported.runs()}) == 200
    assert reported.read("experiments/worklog.md").count("### Run ") == 200
    reported.call("check")


def test_the_brief_stays_under_two_kilobytes(project):
    long = "é" * 900
    project.write({"autoresearch.md": "", "autoresearch.ideas.md": ""})
    many = [word for n in range(40) for word in ("--scope", f"src/{'é' * 90}{n}", "--protect", f"{'é' * 90}{n}")]
    project.init("--scope", "src", *many, "--command", f"sh bench.sh #{long}", "--checks", f"true #{long}")
    project.call("init", long, "--unit", long, "--holdout", "sh bench.sh")
    record = project.attempt(101, description=long)
    project.call("note", long)
    with open(project / "autoresearch.jsonl", "a") as log:
        log.writelines(json.dumps({**record, "run": n}) + "\nbad\n" for n in range(4, 5001))
    project.write({".autoresearch-off": long})
    brief = project.call("status")
    assert len(brief.encode()) < 2000 and "#5000" in brief and "next:" in brief
