"""The trial of `init` and `on`: measure the best, learn which files are outputs, and find how a keep can be proven."""

import shlex
import time
from contextlib import closing
from dataclasses import replace

from arstate import text, verdict
from arstate.experiment import named
from arstate.experiment.trial import same
from arstate.experiment.trial.fresh import Probe
from arstate.experiment.trial.job import BENCHMARKS, Failed, Outcome, ProofPlan
from arstate.experiment.trial.trial import Trial
from arstate.tree import checkout, dependencies, disk, names, outputs, patches, products
from arstate.tree.git import Status

PROOF_SECONDS = 120  # a fresh checkout may take this much longer than three times the same commands in place


class Baseline(Trial):
    """A job of the kind "settings" keeps the stored value, and only tries the other commands."""

    def decide(self) -> None:
        self.outcome = Outcome("keep", "baseline", method="checks")
        self.in_place.switch("best")
        self.in_place.install()
        self.started_ns = disk.now(self.tree.repo.store)
        self.before = outputs.listing(self.tree, whole=True)
        self.in_place.show("best")
        self.prepared: set[str] = set()
        self._find_rebuilt()
        self._check_first()
        if self.job.kind == "baseline":
            for what in BENCHMARKS:
                if getattr(self.config, what):
                    self._calibrate(what)
        self.known.observed.seconds |= self.shell.seconds
        if self.config.same:
            same.try_on_baseline(self)
        self.profile()
        self._learn_outputs()
        self.known.observed.seconds |= self.shell.seconds
        self.known.tests = self.outcome.tests = self.shell.tests
        self.known.plan = self._plan_proof()
        ownership = self.tree.ownership
        ownership.rebuilt = products.without_databases(self.tree.folder, ownership.rebuilt)
        if self.known.plan.in_checkout:  # it has shown which of them can be made from nothing
            ownership.rebuilt &= ownership.products
        patches.accept(self.tree.repo)
        is_proven = self.known.plan.in_checkout and self.job.has_something_to_prove
        self.outcome.proof = "checkout" if is_proven else "in place"
        self.outcome.known = self.known

    def require_undisturbed(self, after: Status) -> None:
        """`_learn_outputs` has looked at all that changed."""

    def _find_rebuilt(self) -> None:
        """A build that is not incremental needs none of its earlier products, and one of them may be stale."""
        if not self.config.prepare:
            return
        built = outputs.listing(self.tree, whole=True)
        self.prepared = outputs.written(self.before, built, self.started_ns)
        if self.shell.seconds["prepare"] < PROOF_SECONDS:
            time.sleep(0.02)  # so that a file written again gets a later time
            self.in_place.run_build_step("prepare")
            is_incremental = not self.prepared <= disk.changed(self.tree.folder, built)
            self.tree.ownership.rebuilt = set() if is_incremental else self.prepared

    def _check_first(self) -> None:
        """They fail sooner than a calibration ends. But they may test what only the benchmark builds."""
        if self.job.checks_are_the_benchmark and self.job.kind == "baseline":
            return
        try:
            self.check(self.in_place)
        except Failed as failure:
            if not self.config.command or "timed out" in failure.detail:
                raise
            self.retries.run(self.in_place, "command")
            self.check(self.in_place, once=True)

    def _calibrate(self, what: str) -> None:
        bench = self.bench(what)
        found = verdict.calibrate(bench, self.rng, self.job.rules)
        self.known.memories[what] = found.if_kept
        if what != "command":
            return
        self.note(found, bench)
        self.outcome.change = None
        self.outcome.notes += bench.readings[0].notes
        if bench.last:
            self.outcome.cpu_share = bench.last.cpu / bench.last.wall
        for bound in bench.bounds:
            if bound.name not in self.outcome.metrics:
                raise Failed("crash", "limit", f"--limit names {bound.name}, which is no secondary metric")
            self.known.observed.spreads[bound.name] = max(bench.series(bound.name)) - min(bench.series(bound.name))

    def _learn_outputs(self) -> None:
        """What the commands wrote is output. An editable or protected file cannot be: no guard would hold for it."""
        tree = self.tree
        ownership = tree.ownership
        status = tree.repo.status()
        self.outputs.collect(status)
        self.outputs.doubtful.clear()
        if status.head != self.status.head:
            raise Failed("crash", "moved", "HEAD moved meanwhile")
        self._learn_stale_locks(status)
        written = outputs.written(self.before, outputs.listing(tree, status, whole=True), self.started_ns)
        written = (written | (status.changed - self.status.changed)) - status.nested - set(self.job.paths)
        written = {path for path in tree.without_harmless(written) if not names.is_secret_name(path)}

        tracked = {path for path in written & status.changed if not names.LOCK_FILE.search(path)}
        rewritten = tree.in_scope(tracked) | tree.protected(tracked)
        rewritten |= set(filter(names.is_test_or_benchmark, tracked))
        built = self._named_products(written)
        rewritten |= disk.changed(tree.folder, ownership.guarded) - built
        if rewritten:
            advice = f"if it is generated, add --scope {shlex.quote(':!' + min(rewritten))}"
            raise Failed("crash", "rewritten", f"{text.listed(sorted(rewritten))} was rewritten ({advice})")

        self._add_outputs(written, {path for path in written if not self.before.get(path)} - status.changed, built)
        ownership.ignored |= tree.without_harmless(status.ignored)
        ownership.packages = dependencies.package_names(tree.repo, status)

    def _learn_stale_locks(self, status: Status) -> None:
        """A lock file in the scope is no output: a keep must have it, with its manifest."""
        locks = self.tree.in_scope(filter(names.LOCK_FILE.search, status.changed)) - set(self.job.paths)
        locks -= self.tree.protected(locks)
        self.known.observed.stale_locks |= locks
        self.tree.ownership.outputs -= locks
        self.outputs.status = status
        self.in_place.put_back_locks()

    def _named_products(self, written: set[str]) -> set[str]:
        """The files that are protected only because a command names them, and are plainly built, as `./main` is."""
        untracked = set(self.config.named_files) & written - self.tree.untracked_matches(self.config.protect)
        untracked -= set(self.tree.repo.tracked([f":(literal){path}" for path in untracked]))
        is_ignored = untracked - self.status.new
        return is_ignored | {path for path in untracked if b"\0" in names.first_bytes(self.tree.folder / path)}

    def _add_outputs(self, written: set[str], made: set[str], built: set[str]) -> None:
        ownership = self.tree.ownership
        still_named = tuple(path for path in self.tree.config.named_files if path not in built)
        self.tree.config = replace(self.tree.config, named_files=still_named)
        ownership.guarded = {path: seen for path, seen in ownership.guarded.items() if path not in built}
        protected = self.tree.untracked_protected()
        ownership.snapshots |= protected - ownership.guarded.keys()
        ownership.guarded |= disk.fingerprints(self.tree.folder, protected - ownership.guarded.keys(), hashed=True)
        ownership.outputs |= written
        ownership.products |= products.without_databases(self.tree.folder, made)
        ownership.forget_outputs(protected)
        ownership.users = {path: seen for path, seen in ownership.users.items() if path not in ownership.outputs}

    def _plan_proof(self) -> ProofPlan:
        """The strictest proof that the baseline passes: first with none of the files that are in no commit."""
        if named.reaches_code_in(self.tree, self.tree.repo.top):
            return ProofPlan(in_checkout=False, why_not="a command names the project's folder by its full path")
        installed = dependencies.digest(self.tree.repo, self.status, ())
        has_ignored = bool(self.tree.without_harmless(self.status.ignored) or checkout.ignored_inputs(self.tree))
        plans = [
            ProofPlan(with_ignored=with_ignored, with_users=with_users)
            for with_users in self._with_users_or_not()
            for with_ignored in ([False, True] if has_ignored else [False])
        ]
        plan = self._try_checkout(plans[0])
        for laxer in plans[1:]:
            if (plan.in_checkout and plan.same_value) or "timed out" in plan.why_not:
                break
            other = self._try_checkout(laxer)
            if not plan.in_checkout or (other.in_checkout and other.same_value):
                plan = other
        if dependencies.digest(self.tree.repo, self.status, ()) != installed:
            self.in_place.show("best")  # its commands have pointed the installed packages at the checkout
            self.retries.run(self.in_place, "checks" if self.config.checks else "command")
            return ProofPlan(in_checkout=False, why_not="the commands install packages")
        return plan

    def _with_users_or_not(self) -> list[bool]:
        if self.config.command and self.job.is_slow and (self.known.is_exact() or self.job.checks_are_the_benchmark):
            return [True]  # a proof runs the benchmark, which is too dear to try here
        return [False, True] if self.tree.ownership.users.keys() & self.status.new else [False]

    def _try_checkout(self, plan: ProofPlan) -> ProofPlan:
        in_place = sum(self.known.observed.seconds.get(what, 0) for what in ("prepare", "command", "checks"))
        started = time.monotonic()
        shown = self.shell.shown
        with closing(Probe(self.in_place, plan, started + PROOF_SECONDS + 3 * in_place)) as probe:
            try:
                probe.show("best")
                if self.config.command and not self.job.is_slow:
                    plan = self._try_benchmark(probe, plan)
                built = probe.written()
                if not self.job.checks_are_the_benchmark:
                    self.check(probe)
                # A build that was up to date wrote nothing in place. Here it has shown all that it makes.
                made = {path for path in probe.written() if disk.present(self.tree.folder, path)}
                if generated := probe.generated():
                    self._add_outputs(generated, set(), generated)
                probe.require_unchanged()
            except Failed as failure:
                return ProofPlan(in_checkout=False, why_not=f"in a fresh checkout, {failure.detail}")
            finally:
                self.shell.shown = shown
            made -= probe.copy.repo.quick_status().changed
            named_products = self._named_products(made)
            made = {path for path in made if not names.is_secret_name(path)}
            made -= self.tree.ownership.guarded.keys() - named_products
            remade = products.remade(self.tree, probe.folder, made, built, self.prepared)
        self._add_outputs(made, remade, named_products)
        self.known.observed.seconds["checkout"] = round(time.monotonic() - started, 3)
        return plan

    def _try_benchmark(self, probe: Probe, plan: ProofPlan) -> ProofPlan:
        bench = self.bench(place=probe)
        expected = self.known.memories["command"].value
        if bench.measure("best", 1) == expected or not self.known.is_exact():
            return plan
        if bench.measure("best", 2) == expected:
            return replace(plan, cold=True)
        return replace(plan, same_value=False)
