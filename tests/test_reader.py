import json
import os
import subprocess
import sys

import pytest
from logs import MEASURED, PLAIN, config, encode, history, measured, result, without, write

from arstate.errors import Refused
from arstate.log import reader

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


def test_settings_and_events_of_the_wrong_type_are_dropped(tmp_path):
    write(tmp_path, config(budget="8h", scope="src", max_runs=3))
    note = {"type": "note", "run": 1, "text": "fine", "segment": 0}
    resume = {"type": "resume", "limits": {"deadline": [], "patience": 2}, "took_in": [], "runs": [], "segment": 0}
    final = {"type": "final", "change": "much", "segment": 0}
    (tmp_path / ".autoresearch").mkdir()
    (tmp_path / ".autoresearch/events.jsonl").write_bytes(encode({**note, "run": []}, b"{cut\n", note, resume, final))
    found = reader.load(str(tmp_path))
    assert found.events == [note, {**resume, "limits": {"patience": 2}}]
    assert found.current.config == config(max_runs=3)


def test_limits_are_stated_and_kept(tmp_path):
    found = history(config(), result(1, 5, description="x" * reader.MAX_LINE), result(2, 4))
    assert found.flaws == [(2, "the line cannot be read: it is over 1,000,000 characters long")]
    log = write(tmp_path, b"\n" * (reader.MAX_LINES + 1))
    with pytest.raises(Refused, match="50 MB and 100,000 lines"):
        reader.load(str(tmp_path))
    log.write_bytes(b"")
    os.truncate(log, reader.MAX_BYTES + 1)
    with pytest.raises(Refused, match="too large"):
        reader.load(str(tmp_path))
    log.unlink()
    os.mkfifo(log)
    with pytest.raises(Refused, match="not a regular file"):
        reader.load(str(tmp_path))


@pytest.fixture
def long_log(tmp_path):
    odd = [b"junk\n", without(result(0, 7), "run"), config(), result(302, 0, "crash", segment=1)]
    log = write(tmp_path, config(), *(measured(n, 1000 - n) for n in range(1, 301)), *odd)
    reader.load(str(tmp_path), remember=True)
    return log


def test_the_index_spares_decoding_and_changes_nothing(long_log, monkeypatch):
    long_log.write_bytes(long_log.read_bytes() + encode(result(303, 1, segment=1)))
    plain, decoded, decode = reader.parse(long_log.read_bytes()), [], reader.DECODER.raw_decode
    monkeypatch.setattr(reader.DECODER, "raw_decode", lambda line: decoded.append(line) or decode(line))
    quick = reader.load(str(long_log.parent))
    assert len(decoded) == 4
    assert (essence(quick), quick.flaws) == (essence(plain), plain.flaws)


@pytest.mark.parametrize("name", ["autoresearch.jsonl", ".autoresearch/index-1"])
def test_the_index_is_ignored_once_either_file_is_edited(long_log, name):
    edited = long_log.parent / name
    edited.write_bytes(edited.read_bytes().replace(b"999", b"111"))
    assert essence(reader.load(str(long_log.parent))) == essence(reader.parse(long_log.read_bytes()))


def test_the_reader_imports_nothing_slow():
    code = "import sys; before = set(sys.modules); import arstate.log.reader; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"typing", "dataclasses", "pathlib", "subprocess", "jsonschema", "datetime"} & set(loaded)
