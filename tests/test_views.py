import csv
import io
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from logs import HOSTILE, MEASURED, PLAIN, config, contents, encode, history, measured, result, write
from support import ARSTATE, arstate, wait_for

from arstate.views import chart, html, markdown, terminal, tsv
from arstate.views.summary import Summary, trend

UNRULY = (config(name=HOSTILE, metricName=HOSTILE, metricUnit="<b>$\\x$"), result(1, 5, metrics={HOSTILE: 1}))
UNRULY += tuple(result(n, 6 - n, description=HOSTILE, reason=HOSTILE, metrics={HOSTILE: 2}) for n in (2, 3))


def facts(*lines):
    return {label: (figure, remark) for label, figure, remark in Summary(history(*lines)).latest.facts}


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
        "Runs": ("4", "2 kept, 1 discarded, 1 crashed"),
        "Baseline": ("100 ms", "run 1"),
        "Best": ("90 ms", "run 2, -10.0% vs baseline"),
    }
    assert facts(result(1, 5))["Best"][0] == "unknown"
    assert list(facts({**MEASURED, "no_metric": True}, measured(1, 0))) == ["Runs"]


def test_digits_suffice_to_tell_keeps_apart():
    assert facts(config(), result(1, 146.61234), result(2, 0.00123456))["Best"][0] == "0.001235 ms"
    assert facts(config(), result(1, 0.997912), result(2, 0.997871))["Best"][0] == "0.99787 ms"


def test_a_final_measurement_is_shown_only_while_its_best_stands():
    found = history(MEASURED, measured(1, 100), measured(2, 90))
    found.events = [{"type": "final", "segment": 0, "change": -0.09, "interval": [-0.1, -0.08], "pairs": 9, "best": 2}]
    assert "-9.0%  [-10.0%, -8.0%] over 9 fresh pairs" in terminal.render(Summary(found), 100, 20, False)
    found.events[0]["best"] = 1
    assert "Final" not in terminal.render(Summary(found), 100, 20, False)


def test_a_measured_change_is_shown_as_measured_whatever_the_drift():
    row = Summary(history(MEASURED, measured(1, 100), measured(2, 103, change=-0.1))).latest.rows[1]
    assert row.change() == "-10.0% [-12.0%, -8.0%]"
    assert (row.best, row.span) == (103, pytest.approx([101, 105]))


def test_neither_a_crash_nor_an_outlier_flattens_the_trend():
    values = [result(n, 101 - n) for n in range(1, 9)]
    part = Summary(history(config(), *values, result(9, 0, "crash"), result(10, 1e6, "discard"))).latest
    assert trend(part, 60) == "█▇▆▅▄▃▂▁█"
    assert len(trend(part, 4)) == 4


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
    assert "\x1b" not in arstate(tmp_path, "dashboard").out


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_latest_runs_are_shown_with_a_way_to_see_all(tmp_path, form):
    write(tmp_path, *PLAIN, config(), *(result(n, 200 - n, segment=1) for n in range(4, 100)))
    short = arstate(tmp_path, "dashboard", "--format", form).out
    assert "idea 99" in short and "idea 10" not in short and "--all" in short and "Segment 0: 3 runs" in short
    assert len(re.findall(r"idea \d+", arstate(tmp_path, "dashboard", "--format", form, "--all").out)) == 99


@pytest.mark.parametrize("form", ["text", "markdown", "tsv", "html"])
def test_every_view_warns_of_damage_and_writes_nothing(tmp_path, form):
    write(tmp_path, *PLAIN, b"junk\n")
    before = contents(tmp_path)
    done = arstate(tmp_path, "dashboard", "--format", form)
    assert done.returncode == 0 and "line 5: the line cannot be read" in done.out
    assert contents(tmp_path) == before


def test_a_description_stays_text_in_markdown():
    shown = markdown.render(history(*UNRULY))
    bare = re.sub(r"\\.", "", shown)
    assert {line.count("|") for line in bare.splitlines() if line.startswith("|")} == {7}
    assert not re.search(r"[<\[$\x1b]|\*a", bare)
    assert markdown.escape("parse_ms __init__") == r"parse_ms \_\_init\_\_"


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


@pytest.mark.parametrize("lines", [UNRULY, (config(),), (MEASURED, measured(1, 5), measured(2, 0, "crash"))])
def test_a_png_is_drawn_of_any_log(lines):
    png = pytest.importorskip("arstate.views.png")
    assert png.render(Summary(history(*lines))).startswith(b"\x89PNG")


def test_without_matplotlib_the_message_says_how_to_get_it(tmp_path):
    write(tmp_path, *PLAIN)
    code = "import sys; sys.modules['matplotlib'] = None; from arstate.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "dashboard", "-o", "a.png"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and b"pip install matplotlib" in done.stderr


def test_output_goes_by_extension_and_never_over_the_log(tmp_path):
    log = write(tmp_path, *PLAIN)
    arstate(tmp_path, "dashboard", "-o", "page.html")
    assert (tmp_path / "page.html").read_text().startswith("<!doctype html>")
    assert arstate(tmp_path, "dashboard", "-o", "./autoresearch.jsonl").returncode == 2
    assert log.read_bytes() == encode(*PLAIN)


def test_watch_shows_the_experiment_in_flight_and_then_its_result(project, tmp_path):
    gate, screen = tmp_path / "gate", tmp_path / "screen.txt"
    project.commit({"bench.sh": f"while [ -e {gate} ]; do sleep 0.05; done\n" + project.read("bench.sh")})
    project.init("--timeout", "60s")
    gate.touch()
    project.write({"src/value": "90\n"})
    watcher, run = project.start("dashboard", "--watch", "-o", screen), project.start("run", "a slow idea")
    try:
        wait_for(lambda: screen.exists() and re.search("running for .*a slow idea", screen.read_text()))
        gate.unlink()
        wait_for(lambda: "2 kept" in screen.read_text() and "running" not in screen.read_text())
    finally:
        gate.unlink(missing_ok=True)
        run.communicate()
        watcher.send_signal(signal.SIGINT)
        watcher.communicate()
    assert watcher.returncode == 0
