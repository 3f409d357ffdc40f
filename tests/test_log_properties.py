"""Whatever a log or an imported file holds, nothing ends in a traceback, and a repair drops nothing."""

import json
from collections import Counter
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from logs import MEASURED, config, encode, measured, result, without

from arstate.errors import Refused
from arstate.importers import convert, jsonl, table
from arstate.log import faults, progress, reader, repair, writer
from arstate.views import brief, html, markdown, terminal, tsv
from arstate.views.summary import Summary

quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

scalars = st.sampled_from([None, True, 0, -1, 1e300, -1e300, 5e-324, 10**400, "", "keep", "\ud800"])
scalars |= st.floats() | st.integers(0, 9) | st.text(max_size=6)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars, max_size=2)
TEMPLATES = [config(), {**MEASURED, "started": 1, "budget": 9}, result(1, 5), measured(2, 4, metrics={"mb": 1})]
TEMPLATES += [without(result(3, 3), "run"), result(3, 6, "discard"), {"score": 1, "improved": False, "best_score": 2}]
KEYS = sorted({key for record in TEMPLATES for key in record} | {"asi", "diff", "absolute", "no_metric", "target"})
changes = st.dictionaries(st.sampled_from(KEYS), values, max_size=2) | st.fixed_dictionaries({"metric": scalars})
lines = st.builds(lambda record, changed: encode(record | changed), st.sampled_from(TEMPLATES), changes)
cut = st.builds(lambda line, end: line[:end], lines, st.integers(-3, 60))
junk = st.binary(max_size=12) | st.sampled_from([b"\n", b"\r\n", b"{\n", b' "run": 1\n', b"}\n", b"\xef\xbb\xbf"])
whole_logs = st.lists(lines, max_size=8).map(b"".join)
logs = st.lists(lines | cut | junk, max_size=8).map(b"".join)


def meaning(data):
    found = reader.parse(data)
    return [(s.metric, s.direction, [(r.number, r.status, r.metric) for r in s.runs]) for s in found.segments]


def marks(data):
    """Everything but white space and a leading byte-order mark."""
    return Counter("".join(data.decode("utf-8-sig", "surrogateescape").split()))


@quick
@given(whole_logs | logs)
def test_any_log_can_be_read_checked_and_shown(data):
    history = reader.parse(data)
    summary = Summary(history)
    assert {finding.line for finding in faults.find(history)} >= set(history.unreadable)
    assert all(doubt.kind == faults.DOUBT for doubt in faults.doubts(history))
    assert (now := progress.Progress(progress.tally(history))).state in ("active", "finished")
    assert len(brief.render(json.loads(json.dumps(brief.digest(history))), now).encode()) < 2000
    assert all(len(line) <= 60 and line.isprintable() for line in terminal.render(summary, 60, None, False).split("\n"))
    assert tsv.render(summary).count("\n") == len(history.runs) + 1
    assert html.render(history, {}).count("<details") == len(history.runs)
    assert markdown.render(history).encode()


@quick
@given(logs)
def test_repair_drops_no_byte_and_changes_no_meaning(data):
    mended = repair.mend(data)
    assert not marks(data) - marks(b"\n".join([mended.data, *(source for _, source in mended.aside)]))
    assert meaning(mended.data) == meaning(data)
    assert repair.mend(mended.data) == (mended.data, [], 0)


cells = st.sampled_from(["keep", "crash", "1", "1,5", "2.5 ms", "1e999", "-", "", '"', "\n", "#", "\0"]) | st.text(
    max_size=4
)
tables = st.lists(st.lists(cells, min_size=1, max_size=4).map("\t".join), max_size=4).map("\n".join)


@quick
@given(whole_logs | tables | tables.map("metric\tstatus\tdescription\n1\tkeep\ta\n".__add__))
def test_an_import_is_refused_or_makes_valid_lines(source):
    with suppress(Refused):
        for sheet in jsonl.read(source) if isinstance(source, bytes) else table.read(source):
            sheet.goal = "imported"
            header, *results = convert.records(sheet, convert.Choices(None, "lower", {}, None), "")
            for record in [header, *({"run": 1, "segment": 0, "commit": "0000000", **r} for r in results)]:
                assert writer.violation(json.loads(writer.encode(record))) is None
