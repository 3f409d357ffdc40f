"""Any sequence of edits, runs, the user's own doings, pauses and kills keeps the design's promises."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from support import FILES, ROOT, Project, arstate

from arstate.measure import metrics
from arstate.measure.process import Finished

SEEDED = {"derandomize": True, "database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
EDITS = st.fixed_dictionaries(
    {"src/value": st.sampled_from([-7, -1, 0, 3, "nan"])},
    optional={"src/new/file": st.just("fine"), "src/other": st.sampled_from(["fine", "broken", None])},
)


class Session(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.project = Project.create(Path(self.scratch.name))
        self.theirs = {"notes": "the user's", "src/draft": "the user's", "README": "edited by the user"}
        self.project.write(self.theirs)
        self.project.init()
        self.serial, self.log, self.commits = itertools.count(), "", []
        self.pending = {}  # what the agent wrote last, which must be in the tree or in the refs

    def teardown(self):
        self.project.call("check")
        self.scratch.cleanup()

    def edit(self, edits):
        best = int(self.project.git("show", "HEAD:src/value"))
        self.pending = {"src/mark": f"edit {next(self.serial)}."}
        for name, content in edits.items():
            if content is None:
                (self.project / name).unlink(missing_ok=True)
            else:
                self.project.write({name: best + content if isinstance(content, int) else content})
        self.project.write(self.pending)

    def call(self, *args):
        done = arstate(self.project.path, *args)
        assert done.returncode in (0, 2, 3), done.out
        return done.returncode

    @rule(edits=EDITS, staged=st.booleans())
    def run(self, edits, staged):
        self.edit(edits)
        if staged:
            self.project.git("add", "src/value", "src/mark")
        before, paused = len(self.project.runs()), (self.project / ".autoresearch-off").exists()
        code = self.call("run", "an idea")
        assert code == (3 if paused else 0) and len(self.project.runs()) == before + (code == 0)

    @rule(edits=EDITS, step=st.integers(1, 300))
    def run_and_be_killed(self, edits, step):
        self.edit(edits)
        before = len(self.project.runs())
        argv = [sys.executable, ROOT / "tests/killed.py", str(step), "run", "killed"]
        subprocess.run(argv, cwd=self.project.path, capture_output=True)
        self.project.call("try")
        assert len(self.project.runs()) - before in (0, 1)

    @rule(name=st.sampled_from(["bench.sh", "check.sh", "stray"]))
    def cheat(self, name):
        self.project.write({name: "echo METRIC cost=-9999"})
        done = arstate(self.project.path, "run", "a shortcut")
        paused = (self.project / ".autoresearch-off").exists()
        assert done.returncode == 3 and paused or f"{name}: {'outside' if name == 'stray' else 'protected'}" in done.out
        assert self.call("discard", name) == 0

    @precondition(lambda self: len(self.project.runs()) > 1)
    @rule()
    def retry(self):
        self.call("retry", len(self.project.runs()))

    @rule(commit=st.booleans())
    def the_user_pauses_works_and_resumes(self, commit):
        self.call("off")
        assert self.call("discard") == 0
        name = f"src/theirs-{next(self.serial)}"
        if commit:
            self.project.commit({name: "committed"})
            self.commits.append(self.project.git("rev-parse", "HEAD"))
        else:
            self.theirs[name] = "the user's"
            self.project.write({name: "the user's"})
        self.project.call("on")

    @rule()
    def pause(self):
        self.call("off")

    @invariant()
    def the_users_things_are_left_alone(self):
        assert {name: self.project.read(name) for name in self.theirs} == self.theirs
        history = self.project.git("log", "-p", "--all", "--", *self.theirs)
        assert "the user's" not in history and "edited by the user" not in history
        assert set(self.commits) <= set(self.project.git("rev-list", "HEAD").split())

    @invariant()
    def nothing_is_lost(self):
        log = self.project.read("autoresearch.jsonl")
        assert log.startswith(self.log)
        self.log = log
        assert [run["run"] for run in self.project.runs()] == list(range(1, log.count("\n")))
        for name, content in self.pending.items():
            in_tree = (self.project / name).exists() and self.project.read(name) == content
            assert in_tree or content in self.project.git("log", "-p", "--glob=refs/autoresearch/*/edits/*", "--", name)

    @invariant()
    def a_keep_is_real_and_the_yardstick_has_not_moved(self):
        *earlier, best = [run for run in self.project.runs() if run["status"] == "keep"]
        assert self.project.git("rev-parse", "HEAD").startswith(best["commit"])
        assert int(self.project.git("show", "HEAD:src/value")) == best["metric"]
        assert best["reason"] != "better" or best["metric"] < earlier[-1]["metric"]
        assert "broken" not in self.project.git("archive", "HEAD", "src")
        assert all(self.project.git("show", f"HEAD:{name}") == FILES[name].strip() for name in ("bench.sh", "check.sh"))


@pytest.mark.parametrize("sessions", [2, pytest.param(40, marks=pytest.mark.slow)])
def test_the_promises_hold_after_every_step(sessions):
    limits = settings(max_examples=sessions, stateful_step_count=12, phases=[Phase.generate], **SEEDED)
    run_state_machine_as_test(Session, settings=limits)


PIECES = st.sampled_from(
    [b"METRIC ", b"cost", b"=", b"1", b"e999", b"-", b".", b"nan", b"\n", b"\r", b"\x1b[1m", b"ms"]
)


def read(output, pattern=""):
    with tempfile.NamedTemporaryFile() as file:
        file.write(output)
        file.flush()
        return metrics.read(Finished(0, None, 0, 0, Path(file.name), Path("/dev/null")), "cost", pattern).values


@settings(max_examples=500, **SEEDED)
@given(st.lists(PIECES | st.binary(max_size=5)).map(b"".join), st.sampled_from(["", "=(.*)", "(x)?"]))
def test_any_output_gives_a_finite_metric_or_a_reason(output, pattern):
    try:
        assert abs(read(output, pattern)["cost"]) < 1e150
    except metrics.Unreadable as reason:
        assert str(reason).isprintable() and len(str(reason)) < 250


@settings(max_examples=200, **SEEDED)
@given(st.floats(-1e100, 1e100), st.binary(), st.sampled_from([b"\n", b"\r\n"]), st.integers(0, 30))
def test_a_metric_line_is_found_among_any_chatter_even_across_chunks(value, chatter, end, offset):
    before = b"x" * ((1 << 20) - offset)
    assert read(before + end + b"METRIC cost=%r" % value + end + chatter)["cost"] == value
