import json

import pytest
from logs import MEASURED, call, config, encode, measured, result

from arstate.errors import Refused
from arstate.log import reader
from arstate.log.importers import convert, numbers, table

TSV = """commit\tval_bpb\tmemory_gb\tstatus\tdescription
a1b2c3d\t0.9979\t44.5\tkeep\tbaseline
-\t0.0000\t0.0\tcrash\twider
c3d4e5f\t0.9932\t44.2\tKept\tmore steps
"""


def converted(content, metric=None, **statuses):
    (records,) = convert.segments(table.read(content), convert.Choices(metric, "lower", statuses, None))
    return records


def imported(folder, name, content, *flags, code=0):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return call(folder, "import", name, *flags, code=code)


def test_a_table_becomes_a_sound_segment_once(tmp_path):
    assert "imported 3 runs" in imported(tmp_path, "results.tsv", TSV, "--direction", "lower")
    found = reader.load(tmp_path)
    assert (found.latest.metric, found.latest.best.metric, found.latest.best.reason) == ("val_bpb", 0.9932, "Kept")
    assert [run.record["commit"] for run in found.runs] == ["a1b2c3d", "0000000", "c3d4e5f"]
    assert found.runs[0].metrics == {"memory_gb": 44.5}
    assert call(tmp_path, "check") == "ok: 3 runs, no fault\n"
    assert "nothing to import" in imported(tmp_path, "copy.csv", TSV.replace("\t", ","), "--direction", "lower")
    assert "imported 1 run," in imported(tmp_path, "results.tsv", TSV + "-\t1\t1\tdiscard\tx\n", "--direction", "lower")
    assert [len(segment.runs) for segment in reader.load(tmp_path).segments] == [4]


@pytest.mark.parametrize(
    "content",
    [
        TSV.replace("\t", ",").replace("\n", "\r\n"),
        TSV.replace("\t", ";").replace(".", ","),
        "Results of March\t\t\n\n" + TSV.replace("status", " Status ").replace("val_bpb", "VAL_BPB") + "\t\t\t\t\n",
        TSV.replace("\n", "\t\n") + "Total\t1.9911\t88.7\t\t\n",
        "```\n" + TSV.replace("0.9979", "０.９９７９") + "```\n",
    ],
    ids=["commas", "semicolons", "title and case", "totals", "pasted"],
)
def test_a_spreadsheet_saves_the_same_results(content):
    assert converted(content) == converted(TSV)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('"two\nlines, ""quoted"""', 'two\nlines, "quoted"'),
        ('"fast" path', '"fast" path'),
        ('"""\nspilled', '"""\nspilled'),
        ("an extra\tcell", "an extra\tcell"),
        ('"opened', '"opened'),
    ],
)
def test_a_description_swallows_no_row(typed, meant):
    _, *results = converted(TSV.replace("wider", typed).replace("steps", 'steps of 5"'))
    assert [record["description"] for record in results] == ["baseline", meant, 'more steps of 5"']


def test_a_table_without_a_header_needs_only_its_metric_named():
    headless = TSV.partition("\n")[2]
    with pytest.raises(Refused, match="choices are column2, column3"):
        converted(headless)
    assert [record["metric"] for record in converted(headless, "column2")[1:]] == [0.9979, 0, 0.9932]


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        (TSV, (), "--direction lower or --direction higher"),
        ("# metric_direction: higher_is_better\n" + TSV, ("--direction", "lower"), "says that higher is better"),
        (TSV.replace("memory_gb", "loss"), ("--direction", "lower"), "choices are val_bpb, loss"),
        (TSV, ("--direction", "lower", "--metric", "speed"), "choices are val_bpb, memory_gb"),
        (TSV.replace("Kept", "pass"), ("--direction", "lower"), "'pass' (line 4)"),
        (TSV.replace("0.9932", "0.99-1.01"), ("--direction", "lower"), "line 4: '0.99-1.01'"),
        (TSV.encode("utf-16"), (), "Save the file as UTF-8"),
        ("cycle\tteam\tstatus\tdescription\n1\tred\tkeep\tx\n", (), "no column of numbers"),
        ("hello\n", (), "status column"),
    ],
)
def test_doubt_is_refused_with_the_choices_and_leaves_nothing(tmp_path, content, flags, said):
    assert said in imported(tmp_path, "results.tsv", content, *flags, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["results.tsv"]


def test_flags_settle_the_doubts(tmp_path):
    content = "# metric_direction: higher_is_better\nscore\tverdict\n1,200\tpass\n9\tpending\n-\tpass\n"
    flags = ("--status", "PASS=keep", "--status", "pending=skip", "--decimal", "point", "--metric", "speed")
    assert "line 5: a keep without a value" in imported(tmp_path, "a.tsv", content, *flags)
    segment = reader.load(tmp_path).latest
    assert (segment.metric, segment.direction) == ("speed", "higher")
    assert [(run.status, run.metric) for run in segment.runs] == [("keep", 1200), ("discard", None)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "5.5", "N/A"], ([1234, 5.5, None], "")),
        (["1,234", "0,5", "1.000,5"], ([1.234, 0.5, 1000.5], "")),
        (["12 ms", "−1e-3", "1 200ms"], ([12, -0.001, 1200], "ms")),
        (["1,234", "7"], "--decimal"),
        (["12 ms", "1 s"], "another unit"),
        (["0,5", "0.5"], "same form"),
    ],
)
def test_a_number_is_read_as_its_column_shows_or_refused(cells, expected):
    if isinstance(expected, str):
        with pytest.raises(Refused, match=expected):
            numbers.column(list(enumerate(cells)), None)
    else:
        assert numbers.column(list(enumerate(cells)), None) == expected


def test_a_pi_log_keeps_its_segments_and_lessons(tmp_path):
    first = result(1, 10, timestamp=1773444368123, asi={"learned": "the lexer dominates"}, metrics={"mb": 3, "x": "y"})
    second = config(metricName="tests", bestDirection="higher")
    data = encode(config(), encode(first).strip(), result(2, 9), {"type": "hook"}, b"{cut\n", second, result(1, 5))
    assert "line 4: unreadable" in imported(tmp_path, "log.jsonl", data)
    found = reader.load(tmp_path)
    assert [(segment.metric, segment.best.metric) for segment in found.segments] == [("ms", 9), ("tests", 5)]
    assert (found.runs[0].record["timestamp"], found.runs[0].record["metrics"]) == (1773444368, {"mb": 3})
    assert "the lexer dominates" in call(tmp_path, "dashboard", "--format", "html")
    assert "nothing to import" in imported(tmp_path, "log.jsonl", data)


def test_imported_dead_ends_and_notes_reach_the_brief_and_show_after_a_new_segment_begins(tmp_path):
    blind = result(2, 12, "discard", description="a trie", asi={"learned": "too few keys"}, diff="+trie = {}")
    imported(tmp_path, "log.jsonl", encode(config(), result(1, 10), blind))
    with (tmp_path / "autoresearch.jsonl").open("ab") as log:
        log.write(encode(MEASURED, *(measured(n, 20 - n, segment=1) for n in range(3, 9))))
    brief = call(tmp_path, "status")
    assert "dead end #2: a trie" in brief and "lesson of #2: learned: too few keys" in brief
    shown = call(tmp_path, "show", 2)
    assert "lesson: learned: too few keys" in shown and "+trie = {}" in shown


def test_a_column_of_notes_beside_the_description_becomes_a_lesson(tmp_path):
    content = "metric\tstatus\tdescription\tnotes\n5\tkeep\tstart\tthe lexer dominates\n"
    imported(tmp_path, "results.tsv", content, "--direction", "lower")
    assert "the lexer dominates" in call(tmp_path, "show", 1)


def test_an_overnight_log_shows_its_direction_only_by_improving(tmp_path):
    rows = [(5, 5, True), (None, 5, False), (float("nan"), 5, False), (6, 5, False), (4, 4, True)]
    keys = ("score", "best_score", "improved")
    lines = [json.dumps({"experiment_id": n, **dict(zip(keys, row, strict=True))}) for n, row in enumerate(rows)]
    assert "--direction" in imported(tmp_path, "experiments.jsonl", "\n".join(lines[:4]), code=2)
    assert "score, lower is better" in imported(tmp_path, "experiments.jsonl", "\n".join(lines))
    assert [run.status for run in reader.load(tmp_path).runs] == ["keep", "crash", "crash", "discard", "keep"]
