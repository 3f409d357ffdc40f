"""Results that were measured elsewhere, the writer's lock, and the session's limits."""

import errno
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from logs import BASELINE, MEASURED, PLAIN, call, config, history, measured, result, write
from support import ARSTATE, Project

from arstate.log import progress, reader, writer
from arstate.session import recording


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, config(bestDirection="higher"))
    return tmp_path


def test_the_status_is_derived_and_the_best_is_the_best_keep(folder):
    for value in ("-1e-3", "5", "5", "4"):
        call(folder, "log", "an idea", "--metric", value)
    call(folder, "log", "fell over", "--status", "crash", "--metric", "999")
    assert json.loads(call(folder, "status", "--json"))["runs_since_keep"] == 3
    assert "worse than the best" in call(folder, "log", "x", "--metric", "3", "--status", "keep", code=2)
    assert "5 experiments, 2 kept" in call(folder, "log", "simpler", "--metric", "3", "--status", "keep", "--force")
    runs = Project(folder).runs()
    assert [run["status"] for run in runs] == ["keep", "keep", "discard", "discard", "crash", "keep"]
    assert runs[4]["metric"] == 0 and all(run["reported"] for run in runs)
    expected = {"baseline": -0.001, "best": 5, "kept": 3, "total_runs": 6, "runs_since_keep": 0}
    assert json.loads(call(folder, "status", "--json")).items() >= expected.items()


@pytest.mark.parametrize(
    "flags", [["--metric", "nan"], ["--metric", "-inf"], ["--metric", "N/A"], [], ["--metric", "1", "--metrics", "a"]]
)
def test_a_bad_value_changes_nothing(folder, flags):
    assert len(call(folder, "log", "x", *flags, code=2)) < 200
    assert Project(folder).runs() == []


def test_a_tracked_secondary_metric_must_be_given(folder):
    call(folder, "log", "first", "--metric", "1", "--metrics", "memory=5")
    assert "memory" in call(folder, "log", "second", "--metric", "2", code=2)


def test_a_keep_cannot_be_typed_where_arstate_measures(tmp_path):
    write(tmp_path, MEASURED, BASELINE)
    assert "cannot be typed" in call(tmp_path, "log", "x", "--metric", "1", "--force", code=2)


def test_an_unreadable_line_is_named_and_blocks_no_append(folder):
    log = write(folder, config(), b'{"run": 1, "metr')
    assert "line 2" in call(folder, "log", "next", "--metric", "1")
    assert json.loads(log.read_text().splitlines()[2])["description"] == "next"
    assert "DAMAGE: line 2" in call(folder, "status")


def test_a_setting_of_the_wrong_type_is_not_written():
    assert "scope" in writer.violation({**MEASURED, "scope": "src"})
    assert writer.violation(MEASURED) is None


def test_eight_writers_leave_two_hundred_records_without_a_gap(folder):
    script = """
import sys
from arstate.cli.dispatch import call
for n in range(25):
    call(["log", f"{sys.argv[1]}-{n}", "--metric", str(n)])
"""

    def log_25(name):
        subprocess.run([sys.executable, "-c", script, str(name)], cwd=folder, capture_output=True, check=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(log_25, range(8)))
    runs = Project(folder).runs()
    assert [run["run"] for run in runs] == list(range(1, 201))
    assert len({run["description"] for run in runs}) == 200
    assert (folder / "experiments/worklog.md").read_text().count("### Run ") == 200
    call(folder, "check")


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_flock_is_refused_at_once(folder, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr("fcntl.flock", unsupported)
    assert "no `flock` locks" in call(folder, "log", "x", "--metric", "1", code=2)
    call(folder, "status")


def test_a_new_log_sets_aside_what_is_left_of_a_deleted_one_but_not_a_worklog_of_the_user(folder):
    call(folder, "log", "of the old log", "--metric", "1")
    call(folder, "note", "an old lesson")
    (folder / ".autoresearch/report.md").write_text("an old report")
    (folder / "autoresearch.jsonl").unlink()
    recording.forget_deleted_log(folder, reader.load(folder))
    set_aside = {path.name for path in folder.glob(".autoresearch/displaced/*/*")}
    assert set_aside == {"events.jsonl", "worklog.md", "report.md"}
    (folder / "experiments/worklog.md").write_text("### Run 1: my own\n\nIt went well.\n")
    recording.forget_deleted_log(folder, reader.load(folder))
    assert (folder / "experiments/worklog.md").exists()


@pytest.mark.parametrize(
    ("settings", "flag", "extended"),
    [
        ({"max_runs": 5, "earlier_runs": 3}, "--max-runs", progress.Limits(max_runs=6)),
        ({"patience": 1}, "--patience", progress.Limits(patience=2)),
        ({"target": 90}, "--target", progress.Limits(target=0)),
        ({"budget": 60}, "--budget", progress.Limits(deadline=time.time() + 86400)),
    ],
)
def test_a_limit_finishes_a_session_until_it_is_extended(tmp_path, settings, flag, extended):
    found = history({**MEASURED, "started": 1, **settings}, BASELINE, measured(2, 90), result(3, 95, "discard"))
    now = progress.of(tmp_path, found)
    assert (now.state, now.flag) == ("finished", flag)
    (tmp_path / ".autoresearch-off").touch()
    assert progress.of(tmp_path, found).state == "paused"
    assert progress.of(tmp_path, found, extended).state == "active"


def test_status_imports_nothing_that_writes_or_starts_a_process(tmp_path):
    write(tmp_path, *PLAIN)
    argv = [sys.executable, "-X", "importtime", *ARSTATE[1:], "status"]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in said.splitlines()}
    assert "arstate.log.reader" in imported
    assert not imported & {"subprocess", "arstate.tree.git", "filelock", "jsonschema"}
