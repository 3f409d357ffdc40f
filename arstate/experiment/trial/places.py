"""Where a trial's commands run: a place in general, and the project's own folder. `fresh.py` has the other one."""

import re
import shutil
import sys
from pathlib import Path

from arstate import files, layout
from arstate.experiment.trial.job import Failed, Job, time_limit, void
from arstate.measure.process import Children, Finished
from arstate.session import journal
from arstate.tree import dependencies, disk, held, inputs, names, patches, sides, strength
from arstate.tree.git import Status
from arstate.tree.outputs import Outputs
from arstate.tree.ownership import WorkTree
from arstate.tree.sides import Sides

LABELS = {"command": "the benchmark", "holdout": "the holdout", "checks": "the checks"}
_BUILD_MANIFEST = re.compile(r"(^|/)(Cargo\.toml|go\.mod)$")  # no `names.MANIFEST`, but each has a lock file


def label(what: str) -> str:
    return LABELS.get(what, f"--{what}")


class Shell:
    """Runs the session's commands, each named by its setting, and tells `status` which one is running."""

    def __init__(self, job: Job, children: Children) -> None:
        self.job = job
        self.children = children
        self.running = files.read_json(job.folder / layout.RUNNING)  # a `locks.Running`; none in a worker's folder
        self.output_file = job.repo.store / "command"
        self.seconds: dict[str, float] = {}  # the longest that each command took
        self.tests: int | None = None  # how many passed when the checks last succeeded on the measured side
        self.shown = ""  # the end of the output that is worth keeping with the result

    def run(self, what: str, folder: Path, env: dict[str, str], step: str, limit: float | None) -> Finished:
        if self.running:
            output = "" if what == "holdout" else f"{self.output_file}.out"
            now = self.running | {"step": step, "output": output}
            files.write_json(self.job.folder / layout.RUNNING, now, sync=False)
        _show_progress(f"{step}...")
        try:
            done = self.children.run(
                getattr(self.job.config, what), folder, self.output_file, limit, self.job.env | env
            )
        finally:
            _show_progress("")
        self.seconds[what] = round(max(self.seconds.get(what, 0), done.wall), 3)
        if done.failure and what != "holdout":
            self.shown = done.tail()
        return done


def _show_progress(line: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


class Place:
    """A folder that holds one side at a time."""

    def __init__(self, job: Job, tree: WorkTree, shell: Shell) -> None:
        self.job = job
        self.tree = tree
        self.shell = shell
        self.folder = tree.folder
        self.side = ""
        self.env: dict[str, str] = {}
        self.is_cold = False  # whether the side has no outputs yet from an execution of the benchmark

    @property
    def is_measured(self) -> bool:
        return self.side == self.job.measured_side

    def show(self, side: str) -> None:
        """Put a side here and build it, unless it is here already."""
        raise NotImplementedError

    def before_execution(self) -> None:
        pass

    def limit(self, what: str) -> float | None:
        return time_limit(self.job.config, self.job.known.observed, what)

    def run(self, what: str, seed: int | None = None, step: str = "") -> Finished:
        out = journal.scratch(self.job.folder) / ("out" if what == "command" and self.is_measured else "other")
        shutil.rmtree(out, ignore_errors=True)
        layout.private(self.job.folder)
        out.mkdir(parents=True)
        env = self.env | {"AUTORESEARCH_OUT": str(out), "AUTORESEARCH_SEED": str(seed or 0)}
        done = self.shell.run(what, self.folder, env, step or what, self.limit(what))
        is_the_checks = what == "checks" or (what == "command" and self.job.checks_are_the_benchmark)
        if is_the_checks and self.is_measured and not done.failure:
            self.shell.tests = strength.passed_count(done.tail(strength.COUNTED_OUTPUT))
        return done

    def failure(self, what: str, reason: str, happened: str) -> Failed:
        if not self.is_measured:
            return void(f"{label(what)} {happened} on the code to beat")
        if what == "checks":
            return Failed("checks_failed", "checks", f"the checks {happened}")
        return Failed("crash", reason, f"{label(what)} {happened}")

    def run_build_step(self, what: str) -> None:
        """Run `--prepare` or `--install`. A quick failure gets a second try, since these often use the network."""
        if getattr(self.job.config, what):
            done = self.run(what)
            if done.failure and not done.cut and done.wall < 10:
                done = self.run(what)
            if done.failure:
                raise self.failure(what, done.cut or "exit", done.failure)


class InPlace(Place):
    """The project's own folder, in which editable installs and build folders keep working."""

    def __init__(self, job: Job, tree: WorkTree, shell: Shell, status: Status) -> None:
        super().__init__(job, tree, shell)
        self.sides = Sides(tree.repo, job.paths)
        self.side = job.in_tree
        self.built = ""
        self.outputs = Outputs(tree, job.paths, job.outputs_side)
        self.outputs.status = status
        self.contested = self.sides.differing("candidate", job.reference)
        self.manifests = set(filter(names.MANIFEST.search, tree.repo.tracked(["."]) if job.config.install else []))
        self.manifests.update(filter(names.MANIFEST.search, job.paths))
        if job.kind in ("judge", "try") and job.in_tree == "candidate":
            self.outputs.undo_build_by_hand()  # the candidate's own build makes them again
        self.outputs.copy_start()
        self.begun_ns = disk.now(tree.repo.store)

    def run(self, what: str, seed: int | None = None, step: str = "") -> Finished:
        if what != "install":
            self.outputs.look()
        done = super().run(what, seed, step)
        if what == "install":  # installed packages are no outputs: `install` brings them up to date for each side
            self.outputs.status = self.tree.repo.quick_status()
        return done

    def show(self, side: str) -> None:
        if self.built == side:
            return
        self.switch(side)
        self.install()
        self.run_build_step("prepare")
        self.built = side

    def switch(self, side: str, outputs_of: str = "") -> None:
        """Exchange the files, and end whatever the last side's commands left running."""
        self.stop()
        self.verify()
        self.outputs.collect()
        self.outputs.switch(outputs_of or side, self._not_inherited(outputs_of or side))
        self.outputs.age()
        self.sides.put(side, sorted({*self.sides.differing(self.side, side), *self.contested}))
        self.side = side

    def verify(self) -> None:
        """Only the candidate's commands must leave an edited lock file as it is."""
        if self.side != "candidate":
            locks = self.job.known.observed.stale_locks.intersection(self.sides.paths)
            rewritten = [path for path in locks if not self.sides.holds(self.side, path)]
            held.take(self.tree.repo, rewritten, leave=True)
            self.sides.put(self.side, rewritten)
        self.sides.verify(self.side)

    def put_back_locks(self) -> None:
        """A build rewrites a lock file that was committed stale. That is no edit, unless a manifest was edited."""
        job = self.job
        status = self.outputs.status
        locks = (job.known.observed.stale_locks & status.changed) - set(job.paths)
        edits_a_manifest = any(names.MANIFEST.search(path) or _BUILD_MANIFEST.search(path) for path in job.paths)
        if locks and not (edits_a_manifest and job.kind == "judge"):
            committed = Sides(job.repo, locks)
            committed.add_commit(job.outputs_side, status.head)
            held.take(job.repo, locks, leave=True)
            committed.put(job.outputs_side, committed.paths)
            status.changed -= locks

    def stop(self) -> None:
        self.shell.children.end()
        self.built = ""

    def _not_inherited(self, side: str) -> set[str]:
        """The outputs that a side must not start with. No build removes what a deleted source once made."""
        job = self.job
        if side in self.outputs.own or side == job.outputs_side:
            return set()
        built_from = [path for path in job.paths if self.sides.has(job.outputs_side, path)]
        lacks_a_file = not all(self.sides.has(side, path) for path in built_from)
        if lacks_a_file or (job.kind == "confirm" and job.known.is_exact()):
            self.outputs.cleaned.add(side)
            self.is_cold = True
            return self.tree.ownership.products
        return self.tree.ownership.rebuilt

    def install(self) -> None:
        """Make the installed packages those of the manifests in the tree."""
        if self.job.config.install and self._installed() != self.tree.ownership.installed:
            started_ns = disk.now(self.tree.repo.store)
            if "install" not in self.shell.seconds:  # its first run may overwrite somebody's edit
                held.take(self.tree.repo, self.patched_packages(), leave=True)
            self.run_build_step("install")
            patches.accept(self.tree.repo)
            if self.job.known.plan.with_ignored:
                inputs.note(self.tree, self.outputs.status.ignored, started_ns)
            self.put_back_locks()
            self.tree.ownership.installed = self._installed()
            self.tree.save()

    def patched_packages(self) -> list[str]:
        return patches.find(self.tree, self.outputs.status, self.begun_ns)

    def _installed(self) -> str:
        return dependencies.digest(self.tree.repo, self.outputs.status, self.manifests)

    def before_execution(self) -> None:
        """Neither side may find its caches warm because it happened to run twice in a row."""
        sides.drop_bytecode(self.folder, self.contested)
        if not self.job.config.prepare:
            self.verify()
            self.outputs.age()
            disk.touch(self.folder, self.contested)
