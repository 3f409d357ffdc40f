"""Whatever a log or an imported file holds, nothing ends in a traceback, and a repair drops nothing."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from logs import BASELINE, MEASURED, config, encode, event, measured, result, without

from arstate.errors import Refused
from arstate.log import faults, progress, reader, writer
from arstate.log.importers import convert, sources, table
from arstate.views import brief, html, markdown, terminal, tsv
from arstate.views.summary import Summary

quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)

scalars = st.sampled_from([None, True, 0, -1, 1e300, -1e300, 5e-324, 10**400, "", "keep", "\ud800"])
scalars |= st.floats() | st.integers(0, 9) | st.text(max_size=6)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars, max_size=2)
TEMPLATES = [config(), {**MEASURED, "started": 1, "budget": 9}, result(1, 5), measured(2, 4, metrics={"mb": 1})]
TEMPLATES += [BASELINE, measured(3, 7, reason="likely", retries=[2], samples={"best": [1, 2]})]
TEMPLATES += [without(result(3, 3), "run"), result(3, 6, "discard"), {"score": 1, "improved": False, "best_score": 2}]
KEYS = sorted({key for record in TEMPLATES for key in record} | {"asi", "diff", "absolute", "no_metric", "target"})
changes = st.dictionaries(st.sampled_from(KEYS), values, max_size=2) | st.fixed_dictionaries({"metric": scalars})
lines = st.builds(lambda record, changed: encode(record | changed), st.sampled_from(TEMPLATES), changes)
cut = st.builds(lambda line, end: line[:end], lines, st.integers(-3, 60))
junk = st.binary(max_size=12) | st.sampled_from([b"\n", b"\r\n", b"{\n", b' "run": 1\n', b"}\n", b"\xef\xbb\xbf"])
whole_logs = st.lists(lines, max_size=8).map(b"".join)
logs = st.lists(lines | cut | junk, max_size=8).map(b"".join)
studies = whole_logs.map(encode(MEASURED, BASELINE, measured(2, 90)).__add__)
FINAL = event("final", best=2, change=-0.1, interval=[-0.2, 0], values=[10, 9], pairs=3, since=None, absolute=False)
finals = st.dictionaries(st.sampled_from(sorted(FINAL.keys() - {"type"})), values, max_size=2).map(FINAL.__or__)


def meaning(data):
    found = reader.parse(data)
    return [(s.metric, s.direction, [(r.number, r.status, r.metric) for r in s.runs]) for s in found.segments]


def marks(data):
    """Everything but white space and a leading byte-order mark."""
    return Counter("".join(data.decode("utf-8-sig", "surrogateescape").split()))


@quick
@given(studies | whole_logs | logs, finals)
def test_any_log_can_be_read_checked_and_shown(data, final):
    history = reader.parse(data)
    history.events.append(final)
    summary = Summary(history)
    assert {finding.line for finding in faults.find(history)} >= set(history.unreadable)
    now = progress.of(Path(__file__).parent, history)
    assert len(brief.render(history, now, brief.Surroundings([], [])).encode()) < 2000
    assert len(brief.for_loop(history, now).encode()) < 6000
    assert json.dumps(brief.facts(history, now, None), allow_nan=False)
    assert all(len(line) <= 60 and line.isprintable() for line in terminal.render(summary, 60, None, False).split("\n"))
    assert tsv.render(summary).count("\n") == len(history.runs) + 1
    assert html.render(summary, {}).count("<details") == len(history.runs)
    table_rows = [line for line in markdown.render(summary, everything=True).split("\n") if line.startswith("|")]
    assert len(table_rows) == len(history.runs) + 2 * len(summary.parts)


@quick
@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from(["keep", "discard"])), max_size=8), st.booleans())
def test_exactly_the_keeps_that_are_worse_than_an_earlier_one_are_doubted(results, higher):
    header = config(bestDirection="higher" if higher else "lower")
    history = reader.parse(encode(header, *(result(n, *outcome) for n, outcome in enumerate(results, 1))))
    sign = 1 if higher else -1
    keeps = [(line, sign * value) for line, (value, status) in enumerate(results, 2) if status == "keep"]
    worse = [line for n, (line, score) in enumerate(keeps) if any(earlier > score for _, earlier in keeps[:n])]
    assert [doubt.line for doubt in faults.doubts(history)] == worse


@quick
@given(logs)
def test_repair_drops_no_byte_and_changes_no_meaning(data):
    repaired = faults.repair(data)
    assert not marks(data) - marks(b"\n".join([repaired.data, *(source for _, source in repaired.aside)]))
    assert meaning(repaired.data) == meaning(data)
    assert faults.repair(repaired.data) == faults.Repair(repaired.data, [], 0)


cells = st.sampled_from(["keep", "crash", "1", "1,5", "2.5 ms", "1e999", "-", "", '"', "\n", "#", "\0"]) | st.text(
    max_size=4
)
tables = st.lists(st.lists(cells, min_size=1, max_size=4).map("\t".join), max_size=4).map("\n".join)


def converted(source):
    """The config lines and results of an import, each of which must fit the schema."""
    sheets = sources.json_lines(source) if isinstance(source, bytes) else table.read(source)
    for sheet in sheets:
        sheet.goal = "imported"
        sheet.direction = "lower"
    records = [record for part in convert.segments(sheets, convert.Choices(None, None, {}, None)) for record in part]
    for record in records:
        line = record if "type" in record else {"run": 1, "segment": 0, "commit": "0000000", **record}
        assert writer.violation(json.loads(writer.encode(line))) is None
    return records


@quick
@given(whole_logs | tables | tables.map("metric\tstatus\tdescription\n1\tkeep\ta\n".__add__))
def test_any_file_is_refused_with_advice_or_makes_valid_lines(source):
    try:
        converted(source)
    except Refused as refusal:
        assert refusal.advice


sound_rows = st.tuples(st.floats(-1e9, 1e9), st.sampled_from(["keep", "discard"]), st.text(max_size=8))


@quick
@given(st.lists(sound_rows, min_size=1, max_size=5), st.sampled_from("\t,;"))
def test_a_sound_table_is_imported_with_every_value_and_word(rows, delimiter):
    rows = [(value, status, "".join(filter(str.isprintable, words)).strip()) for value, status, words in rows]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("metric", "status", "description"), *rows])
    _, *results = converted(file.getvalue())
    assert [(record["metric"], record["status"], record["description"]) for record in results] == rows
