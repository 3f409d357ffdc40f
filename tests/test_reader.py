import json
import os

import pytest
from logs import MEASURED, PLAIN, config, encode, event, history, measured, result, without, write, write_events

from arstate.errors import Refused
from arstate.log import progress, reader
from arstate.log.model import Finding

SOUND = encode(*PLAIN)


def essence(found):
    return [(run.line, run.number, run.status, run.metric, run.reason, run.tree, run.record) for run in found.runs]


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + SOUND,
        SOUND.replace(b"\n", b"\r\n"),
        SOUND.replace(b"\n", b"\n \n\n"),
        SOUND.replace(b"\n", b"", 1),
        SOUND.rstrip(),
        SOUND.replace(b"idea 2", b"caf\xe9\t\xe2\x80\xa8"),
        b"".join(json.dumps(record, indent=2).encode() + b"\n" for record in PLAIN),
        encode(*PLAIN, {"type": "phase", "run": 9, "metric": 1, "status": "keep"}, {"type": "hook"}, {}),
    ],
    ids=["bom", "crlf", "blank lines", "glued", "no last newline", "odd bytes", "pretty", "other types"],
)
def test_the_form_of_a_log_does_not_change_what_it_says(data):
    found = reader.parse(data)
    assert [(run.number, run.metric) for run in found.runs] == [(1, 100), (2, 90), (3, 95)]
    assert (found.latest.best.number, found.unreadable) == (2, [])


def test_an_unreadable_line_is_reported_and_the_rest_is_read():
    found = history(config(), b'{"run":1,"timestamp":$(date +%s)}\n', b'{"run":2,"met', result(3, 5), b"[1]\n")
    assert (found.unreadable, [run.number for run in found.runs]) == ([2, 3, 4], [3])


def test_endless_nesting_is_unreadable_rather_than_a_crash():
    nested = (b'{"run":1,"x":%s%s}\n' % (b"[" * depth, b"]" * depth) for depth in (600, 900, 100_000))
    assert history(*nested).unreadable == [1, 2, 3]


def test_other_spellings_are_understood():
    found = history(
        {"type": "config", "name": "x", "metric_name": "cov", "metric_unit": "%", "direction": "maximize"},
        {"iter": 0, "decision": "baseline", "cov": 50, "ts": "2026-03-13T23:26:08Z"},
        {"type": "result", "keep": True, "metric": "60.5", "timestamp": 1773444368000},
        {"iteration": 2, "status": "REVERTED", "score": 70},
    )
    assert (found.latest.metric, found.latest.unit, found.latest.direction) == ("cov", "%", "higher")
    assert [(r.number, r.status, r.metric) for r in found.runs] == [
        (0, "keep", 50),
        (1, "keep", 60.5),
        (2, "discard", 70),
    ]
    assert [run.timestamp for run in found.runs] == [1773444368, 1773444368, None]


@pytest.mark.parametrize("header", [(), (without(config(), "bestDirection"),), (config(bestDirection="sideways"),)])
def test_an_unknown_direction_gives_no_best(header):
    segment = history(*header, result(1, 5), result(2, 9)).latest
    assert (segment.direction, segment.best, segment.baseline.metric) == (None, None, 5)


def test_a_stand_in_is_never_a_baseline_or_a_best_but_a_kept_zero_is():
    stand_ins = [result(1, 0, "crash"), result(2, 0, "checks_failed"), result(3, 0, "discard", no_value=True)]
    stand_ins += [result(4, 0, "no_result"), result(5, float("nan")), result(6, True)]
    segment = history(config(), *stand_ins, result(7, 8)).latest
    assert (segment.baseline.number, segment.best.number) == (7, 7)
    assert history(*PLAIN, result(4, 0)).latest.best.metric == 0


def test_the_best_is_the_latest_measured_keep_but_the_best_reported_value():
    assert history(MEASURED, measured(1, 100), measured(2, 103), result(3, 1)).latest.best.number == 2
    assert history(config(), result(1, 100), result(2, 103), result(3, 100)).latest.best.number == 1


def test_a_header_starts_a_segment_only_after_a_result():
    found = history(config(), config(name="second"), result(1, 5), config(name="third"))
    assert [segment.goal for segment in found.segments] == ["second", "third"]
    assert (found.latest.index, found.current.index, found.next_segment) == (0, 1, 1)


def test_appended_lines_count_on_from_the_lines_before():
    found = reader.parse(encode(result(4, 80)), reader.parse(SOUND.rstrip()))
    assert essence(found) == essence(history(*PLAIN, result(4, 80)))


def test_a_segment_continues_only_those_of_its_own_study_and_metric():
    headers = [MEASURED, {**MEASURED, "scope": ["lib"]}, {**MEASURED, "metricName": "mb"}, config(), MEASURED]
    found = history(*(line for n, header in enumerate(headers) for line in (header, measured(n + 1, 5, segment=n))))
    assert [[run.number for run in segment.whole.runs] for segment in found.segments] == [[1], [1, 2], [3], [4], [5]]
    assert [segment.index for segment in found.study] == [0, 1, 2, 4]


def test_settings_and_events_of_the_wrong_type_are_dropped(tmp_path):
    write(tmp_path, config(started=1, budget="8h", scope="src", max_runs=3))
    note = event("note", run=1, text="fine")
    resume = event("resume", limits={"deadline": [], "patience": 2}, took_in=[])
    write_events(tmp_path, {**note, "run": []}, b"{cut\n", note, resume, event("final", change="much"))
    found = reader.load(tmp_path)
    assert found.notes() == {1: ["fine"]}
    assert found.finals()[0].change is None
    assert found.current.config.scope == ()
    assert progress.limits(found) == progress.Limits(max_runs=3, patience=2)


def test_limits_are_stated_and_kept(tmp_path):
    found = history(config(), result(1, 5, description="x" * reader.MAX_LINE), result(2, 4))
    assert found.flaws == [Finding(2, "the line cannot be read: it is over 1,000,000 characters long")]
    log = write(tmp_path, b"\n" * (reader.MAX_LINES + 1))
    with pytest.raises(Refused, match="50 MB and 100,000 lines"):
        reader.load(tmp_path)
    log.write_bytes(b"")
    os.truncate(log, reader.MAX_BYTES + 1)
    with pytest.raises(Refused, match="too large"):
        reader.load(tmp_path)
    log.unlink()
    os.mkfifo(log)
    with pytest.raises(Refused, match="not a regular file"):
        reader.load(tmp_path)
