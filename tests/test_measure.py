"""Running a command, ending what it leaves, and reading its numbers."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time

import pytest
from support import alive, wait_for

from arstate.measure import metrics, process
from arstate.measure.bounds import Bound

PYTHON = shlex.join([sys.executable, "-S"])
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
BURN = "import time\nwhile time.process_time() < 0.3: pass\n"


def daemon(pid_file, env="os.environ"):
    """A command that leaves a process with a session of its own and no parent, as a server that detaches does."""
    sleep = "[sys.executable, '-S', '-c', 'import time; time.sleep(600)']"
    code = f"import os, subprocess, sys; print(subprocess.Popen({sleep}, start_new_session=True, env={env}).pid)"
    return f"{PYTHON} -c {shlex.quote(code)} >{pid_file}"


@pytest.fixture(params=["proc", "ps"])
def system(request, monkeypatch):
    """With "ps" the watchdog sees no /proc, as on macOS."""
    if request.param == "ps":
        load = f"sys.path.append({os.path.dirname(process.watchdog.__file__)!r}); import watchdog as w"
        code = f"import sys; {load}; w.PROC /= 'none'; w.main()"
        monkeypatch.setattr(process, "WATCHDOG", [sys.executable, "-IBS", "-c", code])
    return request.param


def test_a_command_gets_its_folder_input_and_environment(tmp_path):
    (tmp_path / "in").write_text("given")
    command = 'cat; echo " $WORD $PWD"; echo oops >&2; exit 3'
    done = process.execute(command, tmp_path, tmp_path / "o", 60, {"WORD": "é" * 50_000}, tmp_path / "in")
    assert done.stdout.read_text() == f"given {'é' * 50_000} {tmp_path}\n"
    assert done.failure == "exited with 3" and done.tail().endswith("oops")
    assert process.execute("kill -9 $$", tmp_path, tmp_path / "o", 60).failure == "got signal 9"
    with pytest.raises(OSError, match="cannot start"):
        process.execute("true", tmp_path / "gone", tmp_path / "o", 60)


def test_a_daemon_serves_later_commands_until_the_end_but_a_background_job_does_not(tmp_path, system):
    with process.Children() as children:
        for _ in range(2):
            children.run(f"{daemon('daemon')}; sleep 600 & echo $! >job", tmp_path, tmp_path / "o", 60)
            assert not alive((tmp_path / "job").read_text())
            assert children.run("kill -0 $(cat daemon)", tmp_path, tmp_path / "o", 60).code == 0
            children.end()
            assert not alive((tmp_path / "daemon").read_text())
        children.run(daemon("daemon"), tmp_path, tmp_path / "o", 60)
    assert not alive((tmp_path / "daemon").read_text())


@linux
def test_a_daemon_that_hides_its_environment_is_ended_too(tmp_path):
    process.execute(daemon("daemon", env="{}"), tmp_path, tmp_path / "o", 60)
    assert not alive((tmp_path / "daemon").read_text())


def cancel_once(path):
    cancel = threading.Event()
    threading.Thread(target=lambda: (wait_for(path.exists), cancel.set())).start()
    return cancel


def test_a_command_that_is_cut_short_is_ended_with_all_that_it_started(tmp_path, system):
    command = f"{daemon('daemon')}; set -m; env -i sleep 600 & echo $! >job; touch ready; wait"
    done = process.execute(command, tmp_path, tmp_path / "o", None, cancel=cancel_once(tmp_path / "ready"))
    assert done.cut == "cancel"
    assert not alive((tmp_path / "daemon").read_text()) and not alive((tmp_path / "job").read_text())
    assert process.execute("sleep 600", tmp_path, tmp_path / "o", 0.1).failure.startswith("timed out")


@pytest.mark.parametrize("system", ["ps"], indirect=True)
def test_where_ps_is_forbidden_the_process_group_is_still_ended(tmp_path, system, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ps").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bin/ps").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
        command = "sleep 600 & echo $! >job; touch ready; wait"
        process.execute(command, tmp_path, tmp_path / "o", None, cancel=cancel_once(tmp_path / "ready"))
    assert not alive((tmp_path / "job").read_text())


def start_arstate(tmp_path, command, timeout=None):
    code = "from pathlib import Path; from arstate.measure import process; import sys"
    code += f"; print(process.execute(sys.argv[1], Path(), Path('o'), {timeout}).failure)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-c", code, command], cwd=tmp_path, text=True, **pipes)


@pytest.mark.parametrize("victim", ["arstate", "watchdog"])
def test_a_kill_leaves_nothing_running(tmp_path, victim):
    with start_arstate(tmp_path, f"{daemon('daemon')}; echo $PPID >watchdog; touch ready; sleep 600") as running:
        wait_for((tmp_path / "ready").exists)
        os.kill(running.pid if victim == "arstate" else int((tmp_path / "watchdog").read_text()), signal.SIGKILL)
        assert running.stdout.read() == ""
    wait_for(lambda: not alive((tmp_path / "daemon").read_text()))


def test_time_asleep_is_no_timeout(tmp_path, monkeypatch):
    """Here the clock jumps by an hour when the command starts."""
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + (3600 if (tmp_path / "asleep").exists() else 0))
    assert not process.execute("sleep 0.2; touch asleep; sleep 0.3", tmp_path, tmp_path / "o", 60).failure


def test_a_mac_is_kept_awake_once_for_as_long_as_arstate_lives(tmp_path, monkeypatch):
    (tmp_path / "caffeinate").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n')
    (tmp_path / "caffeinate").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    process.stay_awake.cache_clear()
    process.stay_awake()
    process.stay_awake()
    wait_for(lambda: (tmp_path / "calls").exists() and (tmp_path / "calls").read_text())
    assert (tmp_path / "calls").read_text() == f"-i -w {os.getpid()}\n"


@linux
@pytest.mark.parametrize("afterwards", ["", "time.sleep(600)"])
@pytest.mark.parametrize("detach", ["", "import os; os.setsid()"])
def test_cpu_time_counts_children_that_nobody_waits_for_and_counts_them_once(tmp_path, detach, afterwards):
    (tmp_path / "burn.py").write_text(f"{detach}\n{BURN}open('done', 'w').close()\n{afterwards}")
    with process.Children() as children:
        done = children.run(
            f"({PYTHON} burn.py &); until [ -e done ]; do sleep 0.1; done", tmp_path, tmp_path / "o", 60
        )
        assert done.cpu > 0.27
        assert children.run("true", tmp_path, tmp_path / "o", 60).cpu < 0.2


@pytest.fixture
def read(tmp_path):
    def read(stdout, pattern="", like=None, expected=None, stderr="", clock=""):
        """`like` is the baseline's output."""
        if like is not None:
            expected = read(like, pattern).shape
        (tmp_path / "out").write_text(stdout)
        (tmp_path / "err").write_text(stderr)
        done = process.Finished(0, None, 2.5, 1.5, tmp_path / "out", tmp_path / "err")
        return metrics.read(done, "m", pattern, clock, expected)

    return read


@pytest.mark.parametrize(
    "output, pattern, value",
    [
        ("chatter\n100\n", "", 100),
        ("1,234,567\n", "", 1234567),
        ("\x1b[1m[AR] METRIC m=+1.0e2ms\x1b[0m\r\n", "", 100),
        ("METRIC m=12,345.5 ms", "", 12345.5),
        ("METRIC m=1_000", "", 1000),
        ("METRIC m=1m30s", "", 90),
        ("METRIC m=5\n7\n", "", 5),
        ("took 1s\ntook 100s", r"took (\d+)s", 100),
        ("I refs: 1,234,567", r"refs: ([\d,]+)", 1234567),
        ("I refs: 1,234,567", r"refs: (\d+)", 1234567),
        ("bench: 1,052 ns/iter", r"([0-9.]+) ns/iter", 1052),
        ("Time 12.5 ms", r"Time.*([0-9.]+) ms", 12.5),
        ("row,3,100,200", r"row,\d+,(\d+)", 100),
        ("the loss is 0.25.", r"is ([0-9.]+)", 0.25),
        ("loss 1.5e-03", r"loss ([0-9.]+)", 0.0015),
        ("reward -3.5 at step-7", r"([0-9.]+) at", -3.5),
        ("reward -3.5 at step-7", r"step-(\d+)", 7),
        ("p95 3 ms, p99 12 ms", r"p99 (\d+)", 12),
    ],
)
def test_the_ways_in_which_benchmarks_print_are_read(read, output, pattern, value):
    assert read(output, pattern).values["m"] == value


@pytest.mark.parametrize("printed", ["nan", "inf", "N/A", "", "1,5", "0,052", "1,23,456", "1e999", "1 2"])
def test_what_is_not_plainly_a_number_is_no_value(read, printed):
    with pytest.raises(metrics.Unreadable, match="not a finite number"):
        read(f"METRIC m={printed}")


@pytest.mark.parametrize(
    "baseline, candidate, value",
    [
        ("909.0 ms", "1.052 s", 1052),
        ("1.052 s", "909.0 ms", 0.909),
        ("1.2ms", "950µs", 0.95),
        ("990 ns/op", "1.01 us/op", 1010),
        ("59.5 seconds", "1.5 min", 90),
        ("2 seconds", "1 second", 1),
        ("59.5s", "1m2.5s", 62.5),
        ("0:59.50", "1:02.50", 62.5),
        ("999 bytes", "1.5 KiB", 1536),
        ("1.2 MB", "900 kB", 0.9),
        ("950 ops/s", "1.2 Kops/s", 1200),
        ("950", "1.2k", 1200),
        ("999 ms", "1,052 ms", 1052),
    ],
)
@pytest.mark.parametrize("line, pattern", [("METRIC m={}", ""), ("Time (mean):  {} ± 3 ms", r"mean\): +([0-9.]+)")])
def test_a_unit_that_changes_is_converted_to_the_baselines(read, line, pattern, baseline, candidate, value):
    assert read(line.format(candidate), pattern, like=line.format(baseline)).values["m"] == value


def test_minutes_before_a_patterns_group_count(read):
    assert read("real\t1m2.000s", r"([0-9.]+)s", like="real\t0m59.000s").values["m"] == 62


@pytest.mark.parametrize("baseline, candidate", [("9 ms", "1 MB"), ("9 ms", "1"), ("59 s", "1 m"), ("9", "1 m")])
@pytest.mark.parametrize("pattern", ["", "=([0-9]+)"])
def test_a_unit_that_cannot_be_converted_is_no_value(read, pattern, baseline, candidate):
    with pytest.raises(metrics.Unreadable, match="where the baseline had"):
        read(f"METRIC m={candidate}", pattern, like=f"METRIC m={baseline}")


def test_a_word_after_a_patterns_group_is_not_taken_for_a_unit(read):
    assert read("Found 1 error", r"Found (\d+)", like="Found 3 errors").values["m"] == 1


def repeated(*values):
    return "".join(f"METRIC m={value}\n" for value in values)


def test_of_repetitions_the_median_counts_and_init_is_told(read):
    baseline = read(repeated(100, 200, 600))
    assert baseline.values["m"] == 200 and "3 times; the median" in baseline.notes[0]
    assert read(repeated(900, 900, 500), expected=baseline.shape).values["m"] == 900
    assert read(repeated("900ms", "1.1s", "1.2s")).values["m"] == 1100
    assert read(repeated(1)).notes == []


@pytest.mark.parametrize(
    "baseline, candidate",
    [
        (repeated(5), repeated(5, 1)),
        (repeated(5, 6, 7), repeated(5, 6, 7, 1)),
        (repeated(5, 6, 7), repeated(5)),
        (repeated(5, 6, 7), repeated(5, "nan", 7)),
        ("5\n", "5\n1\n"),
        ("5\n", "METRIC m=1\n5\n"),
        ("METRIC m=5\nsize: 9", "METRIC m=5\nMETRIC size=1\nsize: 9"),
    ],
)
def test_a_candidate_that_prints_its_own_line_or_drops_one_has_no_value(read, baseline, candidate):
    with pytest.raises(metrics.Unreadable):
        read(candidate, like=baseline)


def test_of_a_patterns_matches_the_last_counts_however_many_epochs_there_are(read):
    baseline = read(repeated(9, 5, 3), r"m=(\d+)")
    assert baseline.values["m"] == 3 and "last value" in baseline.notes[0]
    assert read(repeated(9, 5, 3, 2), r"m=(\d+)", expected=baseline.shape).values["m"] == 2


def test_an_older_session_is_read_by_the_rule_of_its_stored_values(read):
    for output, pattern, shape in [
        (repeated(100, 200, 600), "", {"m": ["line", 3, ""]}),
        ("took 600 ms", r"took (\d+)", {"m": ["pattern", 1, ""]}),
    ]:
        reading = read(output, pattern, expected=shape)
        assert reading.values["m"] == read(output, pattern, expected=reading.shape).values["m"] == 600


def test_name_value_lines_are_secondary_metrics(read):
    output = "---\nm: 7\npeak_vram_mb:  45,060.2\nstep: 1\nstep: 2\nnote: 3 things went wrong\nsize: 1\nMETRIC size=4\n"
    assert read(output + "METRIC m=1").values == {"m": 1, "size": 4, "peak_vram_mb": 45060.2, "step": 2}
    assert read("", stderr="rss: 12 MB\n", clock="cpu").values == {"m": 1.5, "rss": 12}
    assert len(read("".join(f"n{n}: 1\n" for n in range(500)), clock="wall").values) == 1 + metrics.MAX_LABELS


@pytest.mark.parametrize("limit, held, broken", [("n<=5", 5, 6), ("n<5", 4, 5), ("n>=100%", 3, 2), ("n==3", 3, 4)])
def test_a_limit_holds_up_to_its_edge(limit, held, broken):
    bound = Bound.parse(limit)
    assert bound.breach({"n": held}, {"n": 3}) is None
    assert "must be" in bound.breach({"n": broken}, {"n": 3}) and "printed no" in bound.breach({}, {"n": 3})
