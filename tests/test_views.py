import csv
import io
import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from logs import (
    BASELINE,
    HOSTILE,
    MEASURED,
    PLAIN,
    call,
    config,
    contents,
    encode,
    event,
    history,
    measured,
    result,
    without,
    write,
    write_events,
)
from support import ARSTATE, wait_for

from arstate import text
from arstate.views import chart, html, markdown, terminal, tsv
from arstate.views.summary import Summary

UNRULY = (config(name=HOSTILE, metricName=HOSTILE, metricUnit="<b>$\\x$"), result(1, 5, metrics={HOSTILE: 1}))
UNRULY += tuple(result(n, 6 - n, description=HOSTILE, reason=HOSTILE, metrics={HOSTILE: 2}) for n in (2, 3))


# The machine gets faster as the runs go by, so the values fall by 50% where the changes come to 28%.
DRIFTING = (MEASURED, BASELINE, measured(2, 70, change=-0.2), measured(3, 50, reason="likely"))
FINAL = event("final", best=3, change=-0.25, interval=[-0.3, -0.2], values=[80, 60], pairs=9)


def summarised(*lines, events=()):
    found = history(*lines)
    found.events += events
    return Summary(found)


def facts(*lines, events=()):
    return {fact.label: (fact.figure, fact.remark) for fact in summarised(*lines, events=events).latest.facts()}


def on_a_terminal(folder, **env):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*ARSTATE, "dashboard"], cwd=folder, stdout=theirs, env=os.environ | {"TERM": "xterm"} | env, check=True
    )
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown


def test_the_headline_figures():
    assert facts(*PLAIN, result(4, 0, "crash")) == {
        "Total": ("-10.0%", "best against baseline"),
        "Runs": ("4", "1 baseline, 1 kept, 1 discarded, 1 crashed"),
        "Baseline": ("100 ms", "run 1"),
        "Best": ("90 ms", "run 2"),
    }
    assert facts(result(1, 5))["Best"][0] == "unknown"
    assert list(facts({**MEASURED, "no_metric": True}, measured(1, 0))) == ["Runs"]


def test_digits_suffice_to_tell_keeps_apart():
    assert facts(config(), result(1, 146.61234), result(2, 0.00123456))["Best"][0] == "0.001235 ms"
    assert facts(config(), result(1, 0.997912), result(2, 0.997871))["Best"][0] == "0.99787 ms"


@pytest.mark.parametrize(
    ("events", "total", "baseline", "best"),
    [
        ([], "-28.0%", "69.44 ms", "50 ms"),
        ([FINAL], "-25.0%", "80 ms", "60 ms"),
        ([without(FINAL, "values")], "-25.0%", "66.67 ms", "50 ms"),
        ([{**FINAL, "best": 2}], "-28.0%", "69.44 ms", "50 ms"),
    ],
    ids=["by the keeps", "measured afresh", "an older final event", "a keep after the final"],
)
def test_the_total_the_values_beside_it_and_the_chart_agree(events, total, baseline, best):
    shown = facts(*DRIFTING, events=events)
    assert [figure for figure, _ in shown.values()] == [total, baseline, best, "3"]
    plot = chart.of(summarised(*DRIFTING, events=events).latest)
    ends = [plot.axis.height(float(value.split()[0])) for value in (baseline, best)]
    assert [plot.steps[0][1], plot.steps[-1][1]] == pytest.approx(ends, abs=0.001)


@pytest.mark.parametrize("words", ["status", "dashboard", "dashboard --format markdown", "dashboard --format html"])
def test_a_view_gives_one_total_and_calls_a_likely_keep_so(tmp_path, words):
    write(tmp_path, *DRIFTING)
    write_events(tmp_path, FINAL)
    shown = call(tmp_path, *words.split())
    assert "-25.0%" in shown and "-28.0%" not in shown and "-50.0%" not in shown
    assert re.search(r"3\W+(keep \(|i><em>)?likely", shown)


def test_a_likely_keep_shows_in_a_narrow_terminal_the_spreadsheet_the_chart_and_the_worklog(tmp_path):
    summary = summarised(*DRIFTING)
    assert "3  likely" in terminal.render(summary, 30, 20, False)
    assert "\tkeep\tlikely\t" in tsv.render(summary)
    assert [mark.kind for mark in chart.of(summary.latest).marks] == ["baseline", "keep", "likely"]
    write(tmp_path, *DRIFTING)
    call(tmp_path, "note", "so that the worklog is written")
    assert "#3 keep (likely)" in (tmp_path / "experiments/worklog.md").read_text()


def test_the_total_spans_a_change_of_settings_and_credits_no_commit_of_the_user():
    took_in = {**BASELINE, "run": 3, "metric": 20, "reason": "took_in"}
    again = {**BASELINE, "run": 4, "metric": 20, "segment": 1}
    lines = (MEASURED, BASELINE, measured(2, 50, change=-0.5), took_in, MEASURED, again, measured(5, 18, segment=1))
    assert facts(*lines)["Total"][0] == "-55.0%"
    assert facts(*lines)["Runs"] == ("5", "3 baseline, 2 kept")


def test_a_carried_baseline_adds_no_point_to_a_secondary_metric():
    carried = {**BASELINE, "run": 3, "metric": 90, "metrics": {"mb": 1}, "carried": True, "segment": 1}
    lines = (MEASURED, {**BASELINE, "metrics": {"mb": 1}}, measured(2, 90, metrics={"mb": 7}), MEASURED, carried)
    assert "1 → 7" in html.render(summarised(*lines), {})


def test_where_ratios_mean_nothing_the_total_still_credits_only_the_keeps():
    took_in = {**BASELINE, "run": 3, "metric": -400, "reason": "took_in"}
    lines = (MEASURED, {**BASELINE, "metric": -100}, measured(2, -150, change=-0.5), took_in)
    assert [figure for figure, _ in facts(*lines).values()] == ["-14.3%", "-350 ms", "-400 ms", "3"]


def test_simplifications_count_against_the_last_gain_and_not_against_each_other():
    simpler = [measured(n, 91, change=0.01, reason="no_worse") for n in (3, 4)]
    assert facts(MEASURED, BASELINE, measured(2, 90), *simpler)["Total"][0] == "-9.1%"


@pytest.mark.parametrize(
    ("fraction", "shown"),
    [(5.6e-17, "+0.0%"), (-0.0, "+0.0%"), (-2e-7, "-0.000020%"), (0.00099, "+0.099%"), (0.5, "+50.0%")],
)
def test_a_percentage_has_no_exponent(fraction, shown):
    assert text.percent(fraction) == shown


def test_a_measured_change_is_shown_as_measured_whatever_the_drift():
    part = summarised(MEASURED, BASELINE, measured(2, 103, change=-0.1)).latest
    assert part.rows[1].change() == ("-10.0%", "[-12.0%, -8.0%]")
    assert part.rows[1].value == pytest.approx(0.9 * part.rows[0].value)


def test_neither_a_crash_nor_an_outlier_flattens_the_trend():
    values = [result(n, 101 - n) for n in range(1, 9)]
    part = Summary(history(config(), *values, result(9, 0, "crash"), result(10, 1e6, "discard"))).latest
    assert part.trend(60) == "█▇▆▅▄▃▂▁█"
    assert len(part.trend(4)) == 4


def test_a_range_of_many_magnitudes_gets_a_log_axis():
    assert [label for _, label in chart.Axis(0.002, 15.6).ticks(6)] == ["0.01", "0.1", "1", "10"]
    assert [label for _, label in chart.Axis(-1, 1).ticks(3)] == ["-1", "0", "1"]


@pytest.mark.parametrize("width", [20, 50, 80, 132])
def test_text_fits_the_terminal(width):
    found = history(*UNRULY, result(9, 1, description="速" * 200))
    lines = terminal.render(Summary(found), width, 20, False).splitlines()
    assert max(len(line) + line.count("速") for line in lines) <= width
    assert all(line.isprintable() for line in lines)


def test_colour_is_for_terminals_that_want_it(tmp_path):
    write(tmp_path, *PLAIN)
    assert b"\x1b[32m" in on_a_terminal(tmp_path)
    assert b"\x1b" not in on_a_terminal(tmp_path, NO_COLOR="1")
    assert "\x1b" not in call(tmp_path, "dashboard")


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_latest_runs_are_shown_with_a_way_to_see_all(tmp_path, form):
    write(tmp_path, *PLAIN, config(), *(result(n, 200 - n, segment=1) for n in range(4, 100)))
    short = call(tmp_path, "dashboard", "--format", form)
    assert "idea 99" in short and "idea 10" not in short and "--all" in short and "Segment 0: 3 runs" in short
    assert len(re.findall(r"idea \d+", call(tmp_path, "dashboard", "--format", form, "--all"))) == 99


@pytest.mark.parametrize("form", ["text", "markdown", "tsv", "html"])
def test_every_view_warns_of_damage_and_writes_only_the_dashboard_file(tmp_path, form):
    write(tmp_path, *PLAIN, b"junk\n")
    before = contents(tmp_path)
    assert "line 5: the line cannot be read" in call(tmp_path, "dashboard", "--format", form)
    after = contents(tmp_path)
    assert b"line 5: the line cannot be read" in after.pop(tmp_path / "autoresearch-dashboard.md")
    assert after == {**before, tmp_path / ".autoresearch/.gitignore": b"*\n"}


def test_the_brief_and_the_dashboard_file_warn_of_runs_that_only_the_worklog_has(tmp_path):
    write(tmp_path, *PLAIN)
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/worklog.md").write_text("".join(f"### Run {n}: a\n" for n in range(1, 6)))
    assert "DAMAGE: the log lacks run 4, 5 of the worklog" in call(tmp_path, "status")
    call(tmp_path, "dashboard")
    assert "the worklog has run 5" in (tmp_path / "autoresearch-dashboard.md").read_text()


@pytest.mark.parametrize(
    ("form", "encoding"), [("text", "gbk"), ("markdown", "gbk"), ("tsv", "gbk"), ("html", "utf-8")]
)
def test_the_console_gets_its_own_encoding_and_a_page_the_one_that_it_names(tmp_path, form, encoding):
    write(tmp_path, config(), result(1, 5, description="缓存 🙂"))
    env = os.environ | {"PYTHONIOENCODING": "gbk"}
    shown = subprocess.check_output([*ARSTATE, "dashboard", "--format", form], cwd=tmp_path, env=env)
    assert "缓存" in shown.decode(encoding)


def test_a_description_stays_text_in_markdown():
    shown = markdown.render(summarised(*UNRULY))
    bare = re.sub(r"\\.", "", shown)
    assert {line.count("|") for line in bare.splitlines() if line.startswith("|")} == {7}
    assert not re.search(r"[<$\x1b]|\*a|\]\(", bare)
    assert text.no_markup("parse_ms __init__") == r"parse_ms \_\_init\_\_"


def test_a_description_stays_text_in_a_spreadsheet():
    rows = list(csv.DictReader(io.StringIO(tsv.render(Summary(history(*UNRULY)))), delimiter="\t"))
    assert [row["metric"] for row in rows] == ["5", "4", "3"]
    assert rows[1]["description"].startswith("'=HYPERLINK") and rows[1]["change"] == "-0.2"
    assert not any(cell.startswith("=") for row in rows for cell in (*row, *row.values()))


def test_diffs_are_asked_for_keeps_first():
    discards = (measured(n, 9, "discard") for n in range(3, 400))
    wanted = html.wants_diffs(history(MEASURED, measured(1, 9, reason="baseline"), measured(2, 8), *discards))
    assert [run.number for run in wanted[:2]] == [2, 399] and len(wanted) == html.MAX_DIFFS


def test_the_page_of_a_real_session_has_diffs_and_lessons(session):
    session.attempt(90)
    session.call("note", "less <is> more")
    page = session.call("dashboard", "--format", "html")
    assert "<ins>+90" in page and "less &lt;is&gt; more" in page and "Inconsistent" not in page


@pytest.mark.parametrize("lines", [UNRULY, DRIFTING, (config(),), (MEASURED, measured(1, 5), measured(2, 0, "crash"))])
def test_a_png_is_drawn_of_any_log(lines):
    png = pytest.importorskip("arstate.views.png")
    assert png.render(summarised(*lines, events=[FINAL])).startswith(b"\x89PNG")


def test_without_matplotlib_the_message_says_how_to_get_it(tmp_path):
    write(tmp_path, *PLAIN)
    code = "import sys; sys.modules['matplotlib'] = None; from arstate.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "dashboard", "-o", "a.png"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and b"pip install matplotlib" in done.stderr


def test_output_goes_by_extension_and_never_over_the_log(tmp_path):
    log = write(tmp_path, *PLAIN)
    call(tmp_path, "dashboard", "-o", "page.html")
    assert (tmp_path / "page.html").read_text().startswith("<!doctype html>")
    call(tmp_path, "dashboard", "-o", "./autoresearch.jsonl", code=2)
    assert log.read_bytes() == encode(*PLAIN)


def test_exported_files_are_recorded_as_they_are_on_disk(tmp_path):
    write(tmp_path, *PLAIN)
    call(tmp_path, "dashboard", "-o", "out/page.html")
    with (tmp_path / "table.tsv").open("w") as table:
        subprocess.run([*ARSTATE, "dashboard", "--format", "tsv"], cwd=tmp_path, stdout=table, check=True)
    on_disk = [(tmp_path / name).stat() for name in ("out/page.html", "table.tsv")]
    exports = json.loads((tmp_path / ".autoresearch/exports.json").read_text())
    assert list(exports.values()) == [[stat.st_ino, stat.st_mtime_ns] for stat in on_disk]


def test_watch_shows_the_experiment_in_flight_and_then_its_result(project, tmp_path):
    gate = tmp_path / "gate"
    screen = project / "screen.txt"  # in the project, where its changes must not disturb the experiment
    project.commit(
        {"bench.sh": f"echo at the gate; while [ -e {gate} ]; do sleep 0.05; done\n" + project.read("bench.sh")}
    )
    project.init("--timeout", "60s")
    gate.touch()
    project.write({"src/value": "90\n"})
    watcher = project.start("dashboard", "--watch", "-o", screen)
    run = project.start("run", "a slow idea")
    try:
        wait_for(lambda: screen.exists() and re.search("running for .*a slow idea", screen.read_text()))
        wait_for(lambda: (output := project.status()["output"]) and "at the gate" in (project / output).read_text())
        assert project.status()["output"] in project.call("status")
        gate.unlink()
        wait_for(lambda: "1 kept" in screen.read_text() and "running" not in screen.read_text())
    finally:
        gate.unlink(missing_ok=True)
        run.communicate()
        watcher.send_signal(signal.SIGINT)
        watcher.communicate()
    assert watcher.returncode == 0
