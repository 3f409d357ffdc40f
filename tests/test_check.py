import json
import os

import pytest
from logs import MEASURED, PLAIN, call, config, contents, encode, measured, result, without, write


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ((*PLAIN, b'{"run":4,"met'), "line 5: fault: the line cannot be read"),
        ((encode(config()).strip(), result(1, 5)), "line 1: fault: a record shares this line"),
        ((result(1, 5),), "line 1: fault: no config header"),
        ((config(bestDirection=None),), "line 1: fault: the config header does not give the direction"),
        ((*PLAIN, without(result(4, 5), "run")), "line 5: fault: the run number is absent"),
        ((*PLAIN, result(2, 5)), "line 5: fault: run number 2 is repeated: line 3"),
        ((*PLAIN, result(9, 5)), "line 5: fault: there is a gap in the run numbers, from 3 to 9"),
        ((config(), result(7, 5), result(6, 4)), "line 3: fault: the run number goes back"),
        ((*PLAIN, result(4, 5, segment=1)), "line 5: fault: the segment is given as '1'"),
        ((*PLAIN, result(4, 5, "info")), "line 5: fault: the status is 'info'"),
        ((*PLAIN, result(4, "ms")), "line 5: fault: the metric is absent or not a number"),
        ((*PLAIN, result(4, 5, commit="HEAD", reported=True)), "line 5: fault: against the schema, commit"),
        (({**MEASURED, "budget": "8h"},), "line 1: fault: the setting budget has the wrong type"),
        ((MEASURED, result(1, 5)), "line 2: fault: run 1 is a keep that arstate did not measure"),
    ],
)
def test_each_fault_is_named_with_its_line_and_nothing_is_written(tmp_path, lines, said):
    write(tmp_path, *lines)
    before = contents(tmp_path)
    printed = call(tmp_path, "check", code=1)
    assert printed.startswith("faults (exit 1): 1 fault") and said in printed
    assert contents(tmp_path) == before


def test_the_habits_of_other_tools_are_no_faults(tmp_path):
    first = without(result(49, 5, commit="n/a", timestamp=1773444368000, metrics={"a": "b"}), "segment")
    write(tmp_path, b"\xef\xbb\xbf", config(), b"\r\n", first, {"type": "hook"}, result(50, 0, "crash"))
    assert call(tmp_path, "check") == "ok: 2 runs, no fault\n"


def test_a_doubtful_keep_is_told_from_damage_and_from_drift(tmp_path):
    write(tmp_path, *PLAIN, result(4, 99))
    assert "line 5: doubt: run 4 is a doubtful keep: 99 is worse than the 90" in call(tmp_path, "check")
    write(tmp_path, MEASURED, measured(1, 90), measured(2, 99))
    call(tmp_path, "check", "--repair")  # which writes the worklog
    assert "doubt" not in call(tmp_path, "check")


def test_repair_fixes_the_form_and_keeps_every_byte(tmp_path):
    junk = b'{"run":3,"description":"caf\xe9'
    log = write(tmp_path, encode(config()).strip(), result(1, 100), junk + b"\r\n", without(result(2, 90), "run"))
    before = log.read_bytes()
    call(tmp_path, "check", "--repair")
    assert [json.loads(line) for line in log.read_bytes().splitlines()] == list(PLAIN[:3])
    assert {before, junk + b"\n"} <= set(contents(tmp_path / ".autoresearch/backups").values())
    repaired = contents(tmp_path)
    assert call(tmp_path, "check", "--repair") == "ok: 2 runs, no fault\n"
    assert contents(tmp_path) == repaired


def test_repair_never_renumbers_and_what_it_leaves_hides_no_new_fault(tmp_path):
    log = write(tmp_path, *PLAIN, result(3, 80))
    before = log.read_bytes()
    assert "line 5: known: run number 3 is repeated" in call(tmp_path, "check", "--repair")
    assert log.read_bytes() == before
    call(tmp_path, "check")
    assert "Inconsistent" not in call(tmp_path, "dashboard")
    write(tmp_path, before, result(3, 70))
    assert "line 6: fault: run number 3 is repeated" in call(tmp_path, "check", code=1)


def test_a_linked_log_stays_a_link(tmp_path):
    (tmp_path / "real").write_bytes(encode(*PLAIN).replace(b"\n", b"", 1))
    (tmp_path / "autoresearch.jsonl").symlink_to("real")
    call(tmp_path, "check", "--repair")
    assert (tmp_path / "autoresearch.jsonl").is_symlink() and (tmp_path / "real").read_bytes() == encode(*PLAIN)


def test_a_link_to_nothing_is_not_taken_for_an_empty_log(tmp_path):
    (tmp_path / "autoresearch.jsonl").symlink_to("gone")
    assert "link" in call(tmp_path, "check", code=1)


def test_a_run_that_the_worklog_lacks_is_added_again(tmp_path):
    write(tmp_path, config())
    for value in (3, 2, 1):
        call(tmp_path, "log", f"down to {value}", "--metric", value)
    worklog = tmp_path / "experiments/worklog.md"
    worklog.write_text(worklog.read_text().replace("### Run 2:", "My own words:"))
    assert "run 2 is missing from the worklog" in call(tmp_path, "check", code=1)
    call(tmp_path, "check", "--repair")
    assert "My own words:" in worklog.read_text() and "### Run 2: down to 2" in worklog.read_text()


def test_a_cut_log_is_found_and_rebuilt_from_the_refs(session):
    session.attempt(90)
    assert session.call("check") == "ok: 2 runs, no fault\n"
    whole = session.read("autoresearch.jsonl")
    session.write({"autoresearch.jsonl": whole[:-40]})
    assert "line 3: fault" in session.call("check", code=1)
    session.call("check", "--repair")
    assert session.read("autoresearch.jsonl") == whole


DAMAGE = [b'{"cut', b"[1]", b"\0\xff\0"]
WRONG_KEYS = {
    "state.json": [b'{"users": ["notes"]}', b'{"refusals": "many"}'],
    "journal.json": [b'{"paths": []}'],
    "mirror.json": [b'{"sums": {"autoresearch.jsonl": ["large", 1]}}'],
}


@pytest.mark.parametrize("damage", [*DAMAGE, b'{"machine": "%s", "wall": "noon", "odd": 1}'])
def test_damage_to_a_state_file_that_holds_nothing_of_worth_is_harmless(session, damage):
    [clocks] = session.path.glob(".git/autoresearch/*/clocks.json")
    session.call("dashboard", "-o", "page.html")
    (session / "page.html").unlink()
    for path in (clocks, session / ".autoresearch/exports.json", session / ".autoresearch/running.json"):
        path.write_bytes(damage.replace(b"%s", os.uname().nodename.encode()))
    assert session.verdict({"src/value": "90\n", "src/new": ""}) == ("keep", "better")
    session.call("dashboard", "-o", "page.html")
    assert session.verdict(80) == ("keep", "better")


@pytest.mark.parametrize("name", WRONG_KEYS)
def test_any_other_damaged_state_file_is_named_and_the_advice_works(project, name):
    project.write({"notes": "the user's"})
    project.init()
    [store] = project.path.glob(".git/autoresearch/*/")
    for damage in DAMAGE + WRONG_KEYS[name]:
        (store / name).write_bytes(damage)
        assert f"{store / name} is damaged" in project.refusal({})
    (store / name).unlink()
    project.call("check", "--repair")
    project.call("on")
    assert project.verdict(80) == ("keep", "better")
    assert project.git("status", "--porcelain") == "?? notes"
    assert project.call("check").startswith("ok")
    log = project.read("autoresearch.jsonl")
    project.git("clean", "-fdxq")
    project.call("check", "--repair")
    assert project.read("autoresearch.jsonl") == log


def test_a_session_goes_on_after_junk_is_set_aside(session):
    session.write({"autoresearch.jsonl": session.read("autoresearch.jsonl") + "<<<<<<< HEAD\n"})
    session.write({"src/value": "90\n"})
    session.call("run", "past the junk")
    assert "set aside" in session.call("check", "--repair")
    assert session.attempt(80)["run"] == 3
    assert session.call("check") == "ok: 3 runs, no fault\n"
