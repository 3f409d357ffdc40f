"""A fresh checkout as the place of a trial's commands: for the proof of a winner, and for the baseline's try of it."""

import os
import time
from functools import cached_property
from pathlib import Path

from arstate import text
from arstate.experiment.trial.job import ProofPlan, void
from arstate.experiment.trial.places import InPlace, Place
from arstate.tree import checkout, disk, inputs, names, outputs
from arstate.tree.git import GitError, Repo
from arstate.tree.ownership import WorkTree


class InCheckout(Place):
    """A fresh checkout, which has none of the leftovers of the project's folder."""

    def __init__(self, in_place: InPlace, plan: ProofPlan, deadline: float | None = None) -> None:
        super().__init__(in_place.job, in_place.tree, in_place.shell)
        self.in_place = in_place
        self.plan = plan
        self.deadline = deadline
        self.copy = self.tree  # of the checkout, once a side is shown
        self.furnished: disk.Fingerprints = {}
        self.dated_back: set[str] = set()
        self.long_ago_ns = self.in_place.begun_ns - 3600 * outputs.SECOND
        self.earlier: dict[str, Path | None] = {}
        if plan.with_ignored and self.job.kind == "judge" and self.job.in_tree == "candidate":  # the agent works here
            self.earlier = inputs.changed(
                self.tree, checkout.ignored_inputs(self.tree) - self.tree.ownership.guarded.keys()
            )

    def show(self, side: str) -> None:
        if self.side == side:
            return
        # An absolute path in a build file, or an installed package, may still lead to the project's folder.
        self.in_place.show(side)
        self.in_place.stop()
        self.side = side
        self.is_cold = True
        try:
            top = checkout.make_temporary(self.tree.repo, self.job.commits[side])
            self.env = checkout.furnish(self.tree, top, self.plan.with_ignored, self.plan.with_users, self.earlier)
        except (GitError, OSError) as error:
            raise void(f"no checkout could be made ({text.plain(error, 200)})") from None
        self.folder = top / self.tree.repo.prefix
        self.folder.mkdir(parents=True, exist_ok=True)
        self.copy = WorkTree(Repo(self.folder), self.job.config)
        self.dated_back = {path for path in self.outdated() if disk.present(self.folder, path)}
        for path in self.dated_back:
            os.utime(self.folder / path, ns=(self.long_ago_ns, self.long_ago_ns), follow_symlinks=False)
        self.furnished = outputs.listing(self.copy)
        self.run_build_step("prepare")

    @property
    def has_older_inputs(self) -> bool:
        """A new file among outputs is no input, but a leftover."""
        with_outputs = names.folders_of(self.tree.ownership.outputs)
        return any(copy or not names.is_under(path, with_outputs) for path, copy in self.earlier.items())

    def outdated(self) -> set[str]:
        """The tracked files that a build must make again. A commit has them as some earlier code made them."""
        return {path for path in self.tree.ownership.outputs if not names.LOCK_FILE.search(path)}

    def limit(self, what: str) -> float | None:
        if self.deadline:
            return max(1, self.deadline - time.monotonic())
        usual = super().limit(what)
        return usual and usual + 3 * self.job.known.observed.seconds.get("checkout", 300)  # it builds from nothing

    def written(self) -> set[str]:
        """The files that the commands have made or rewritten here."""
        return outputs.written(self.furnished, outputs.listing(self.copy, whole=True), 0)

    def require_unchanged(self) -> set[str]:
        """What passed is the commit only if no command has rewritten its files, as a formatter would.

        Returns the tracked outputs, which they may rewrite.
        """
        changed = self.copy.repo.quick_status().changed - self.furnished.keys()
        if edited := {path for path in self.tree.without_outputs(changed) if not names.LOCK_FILE.search(path)}:
            raise void(f"{text.listed(sorted(edited), 80)} was rewritten")
        return changed & self.tree.ownership.outputs

    def close(self) -> None:
        self.shell.children.end()
        checkout.remove_temporary(self.tree.repo)
        self.side = ""


class Probe(InCheckout):
    """The baseline's checkout, which also shows the tracked files that a build generates from the editable ones."""

    @cached_property
    def _fixed(self) -> set[str]:
        """The tracked files that no experiment edits, and that are no yardstick: a command at most names them."""
        tree = self.tree
        repo = self.copy.repo
        named = set(tree.config.named_files)
        protected = repo.tracked([spec for spec in tree.protected_specs() if spec in tree.config.protect])
        fixed = set(repo.tracked(["."])) - (set(repo.tracked(tree.config.scope)) - named) - set(protected)
        return {path for path in fixed if not (names.is_test_or_benchmark(path) or names.LOCK_FILE.search(path))}

    def outdated(self) -> set[str]:
        return super().outdated() | self._fixed

    def generated(self) -> set[str]:
        """Those that the commands have written, and make again when they are gone. A formatter does only the first."""
        seen = disk.fingerprints(self.folder, self.tree.without_outputs(self._fixed & self.dated_back))
        written = [path for path, now in seen.items() if now and now.mtime_ns > self.long_ago_ns]
        aside = {path: self.folder / f"{path}.arstate-draft" for path in written}
        for path in written:
            os.replace(self.folder / path, aside[path])
        missing = set(written)
        for what in ("prepare", "command", "checks"):
            if missing and getattr(self.job.config, what) and not (what == "command" and self.job.is_slow):
                if self.run(what).failure:
                    break
                missing -= {path for path, now in disk.fingerprints(self.folder, missing).items() if now and now.size}
        for path in written:
            os.replace(aside[path], self.folder / path)
        return set(written) - missing
