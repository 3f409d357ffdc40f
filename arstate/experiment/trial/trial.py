"""What all kinds of trial share: the places, the checks, the profile, and leaving the tree in order."""

import random
import shutil
from contextlib import suppress

from arstate import text
from arstate.experiment.trial.bench import Bench
from arstate.experiment.trial.flaky import Retries
from arstate.experiment.trial.job import Failed, Job, Outcome, void
from arstate.experiment.trial.places import InPlace, Place, Shell
from arstate.measure.process import Children
from arstate.session import journal
from arstate.tree import changes, disk
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree
from arstate.tree.sides import Disturbed
from arstate.verdict import Verdict

PROFILE_LINES = 25


class Trial:
    """A kind of trial is a subclass with its own `decide`."""

    def __init__(self, job: Job, children: Children) -> None:
        self.job = job
        self.config = job.config
        self.known = job.known
        self.rng = random.Random()
        self.outcome = Outcome()
        self.tree = WorkTree(job.repo, job.config)
        self.status = job.status or job.repo.status()
        watched = [path for path in self.tree.ownership.users if not changes.is_own_report(job.folder, path)]
        self.users_files = disk.fingerprints(job.folder, watched)
        self.shell = Shell(job, children)
        self.retries = Retries(job.known.flaky)
        shutil.rmtree(journal.scratch(job.folder), ignore_errors=True)
        self.in_place = InPlace(job, self.tree, self.shell, self.status)
        self.outputs = self.in_place.outputs

    def decide(self) -> None:
        """Fill in `self.outcome`, or raise `Failed`."""
        raise NotImplementedError

    def conduct(self) -> Outcome:
        try:
            try:
                self.decide()
            except Failed as failure:
                self.outcome = self.outcome.failed(failure)
            self.outcome.output = self.shell.shown
            self._leave()
        except Disturbed as path:
            self.outcome = self.outcome.failed(void(f"{path} changed during the measurement"))
            self.outputs.collect()
            self.outputs.switch(self.job.outputs_side, set())
        self.in_place.stop()
        self.outcome.set_aside = str(self.outputs.finish() or "")
        if self.retries.failures.total():
            self.outcome.flaky = self.retries.of_best()
        if doubtful := self.outputs.doubtful:
            self.outcome.notes.append(f"{text.listed(sorted(doubtful))} appeared meanwhile, and is left in place.")
            self.tree.ownership.users |= disk.fingerprints(self.job.folder, doubtful & self.outputs.status.new)
        self.tree.ownership.beyond_git = self._beyond_git_now()
        self.tree.save()
        self.shell.output_file.with_suffix(".out").unlink(missing_ok=True)
        self.shell.output_file.with_suffix(".err").unlink(missing_ok=True)
        return self.outcome

    def staying_side(self) -> str:
        """The side whose build and outputs stay. `finalize` and `try` change nothing."""
        return self.job.outputs_side

    def _leave(self) -> None:
        """Leave one side in the tree, built, with its own outputs and dependencies."""
        self.in_place.verify()
        status = self.tree.repo.status()
        self.outputs.collect(status)
        self.outputs.status = status
        self.in_place.put_back_locks()
        self.require_undisturbed(status)
        stays = self.staying_side()
        if self.in_place.side != stays or self.outputs.side != stays:
            with suppress(Failed):  # the next trial builds it again, and reports what is wrong
                self.in_place.show(stays)
            self.outputs.collect()
            self.in_place.put_back_locks()
            with suppress(Disturbed):  # the journal leaves such a file as it is
                self.in_place.verify()

    def require_undisturbed(self, after: Status) -> None:
        before = self.status
        if (after.head, after.branch) != (before.head, before.branch):
            raise Disturbed("HEAD")
        changed = self.tree.without_outputs(after.changed - before.changed - set(self.job.paths))
        changed |= disk.changed(self.job.folder, self.users_files) - after.nested
        changed |= changes.changed_protected(self.tree) - set(self.job.paths)
        if changed:
            raise Disturbed(text.listed(sorted(changed), 80))

    def _beyond_git_now(self) -> disk.Fingerprints:
        """What the commands themselves write there, such as a submodule's build, is no edit."""
        then = self.tree.ownership.beyond_git
        paths = self.tree.files_beyond_git(self.status)
        changed = disk.changed(self.job.folder, then) | (paths - then.keys())
        return then | disk.fingerprints(self.job.folder, changed, hashed=True)

    def note(self, verdict: Verdict, bench: Bench) -> None:
        """Put a verdict into the outcome, with no more digits than mean anything."""
        outcome = self.outcome
        outcome.status = "keep" if verdict.keep else "discard"
        outcome.reason = verdict.reason
        outcome.metric = verdict.value if verdict.method == "exact" else _rounded(verdict.value, 9)
        outcome.metrics = bench.secondary()
        outcome.change = _rounded(verdict.change)
        outcome.interval = verdict.interval and [_rounded(end) for end in verdict.interval]
        outcome.absolute = not verdict.relative
        outcome.method = verdict.method
        outcome.samples = {side: list(map(_rounded, values)) for side, values in verdict.samples.items()}

    def check(self, place: Place, once: bool = False) -> None:
        """Run the checks on the side that is measured."""
        if self.config.checks:
            place.show(self.job.measured_side)
            self.retries.run(place, "checks", once=once)

    def bench(self, what: str = "command", place: Place | None = None) -> Bench:
        return Bench(place or self.in_place, self.retries, what)

    def fresh_seed(self) -> int:
        return self.rng.getrandbits(31)

    def profile(self) -> None:
        if self.config.profile:
            shown = self.shell.shown
            self.in_place.show(self.job.measured_side)
            done = self.retries.run(self.in_place, "profile", self.fresh_seed(), once=True)
            with (done.stdout if done.stdout.stat().st_size else done.stderr).open(errors="replace") as output:
                lines = [line for line in text.block(output.read(8000)).splitlines() if line.strip()]
            self.outcome.profile = "\n".join(line[:160] for line in lines[:PROFILE_LINES])
            self.shell.shown = shown


def _rounded(value: float, digits: int = 6) -> float:
    return float(f"{value:.{digits}g}")
