"""The trials of `run`, `finalize` and `try`."""

import dataclasses
from contextlib import closing

from arstate import text, verdict
from arstate.experiment.trial import same
from arstate.experiment.trial.bench import Bench, LimitBroken, Measured
from arstate.experiment.trial.fresh import InCheckout
from arstate.experiment.trial.job import Failed, Outcome, void
from arstate.experiment.trial.places import Place, label
from arstate.experiment.trial.trial import Trial
from arstate.tree import strength
from arstate.verdict import Rules, Verdict
from arstate.verdict.plan import VERY_SLOW


class Noisy(Exception):
    """A metric that was taken for exact has varied."""


class Proving(Trial):
    """A trial in which the candidate's commit must work on its own."""

    def prove(self, exact: Verdict | None = None) -> Verdict | None:
        """Pass the checks, in a fresh checkout if possible. An `exact` verdict is returned as it holds there."""
        if self.known.plan.in_checkout and (exact or self.job.has_something_to_prove):
            with closing(InCheckout(self.in_place, self.known.plan)) as checkout:
                self._note_changed_inputs(checkout)
                passed_in_place = self.shell.tests
                try:
                    proven = self._prove_in_checkout(checkout, exact)
                except Failed as failure:
                    there = failure
                    output_there = self.shell.shown
                else:
                    if not self.known.plan.with_users and self.tree.ownership.users.keys() & self.status.new:
                        checkout.close()  # it lacked the user's files, and some of them may be tests
                        self.shell.tests = passed_in_place
                        self._prove_in_place(None)
                    return proven
            self._prove_in_place(exact, once=True)  # code that is simply broken fails here too
            if there.reason == "void":
                self.outcome.notes.append(f"checked in place only: in a fresh checkout, {there.detail}.")
            elif self._best_works_in_checkout():
                self.shell.shown = output_there
                detail = f"it needs a file that is in no commit: in a fresh checkout, {there.detail}"
                raise Failed("checks_failed", "incomplete", detail)
        else:
            self._prove_in_place(exact)
        self.outcome.proof = "in place"
        return exact

    def _note_changed_inputs(self, checkout: InCheckout) -> None:
        if changed := sorted(path for path, copy in checkout.earlier.items() if copy):
            said = f"the ignored {text.listed(changed)} has changed, and the proof has it as it was."
            self.outcome.notes.append(f"{said} If the change is the user's, `arstate on` takes it in.")

    def _prove_in_place(self, exact: Verdict | None, once: bool = False) -> None:
        if exact:
            self._repeat_in_place(exact)
        if not self.job.checks_are_the_benchmark:
            self.check(self.in_place, once)

    def _repeat_in_place(self, exact: Verdict) -> None:
        if self._value(self.in_place, "candidate") != exact.value:
            raise Noisy

    def _value(self, place: Place, side: str) -> float:
        return self.bench(place=place).measure(side, self.fresh_seed())

    def _prove_in_checkout(self, checkout: InCheckout, exact: Verdict | None) -> Verdict | None:
        has_value = bool(exact) and self.known.plan.same_value
        if exact and not has_value:
            self._repeat_in_place(exact)
        checkout.show("candidate")
        value = None
        # The checks may test what the benchmark builds.
        if self.config.command and (has_value or self.job.checks_are_the_benchmark or not self.job.is_slow):
            value = self._value(checkout, "candidate")
        if not self.job.checks_are_the_benchmark:
            self.check(checkout)
        if generated := checkout.require_unchanged():
            self.outcome.notes.append(
                f"{text.listed(sorted(generated))} is generated, and no keep has its new version."
            )
        self.outcome.proof = "checkout"
        if exact and has_value and value is not None and value != exact.value:
            return self._judge_commits(checkout, value, exact)
        return exact

    def _judge_commits(self, checkout: InCheckout, value: float, in_place: Verdict) -> Verdict:
        """Something in the project's folder has swayed an exact value. Those of the two commits are the true ones."""
        checkout.close()
        if self._value(checkout, "candidate") != value:
            raise Noisy
        self.outcome.detail = "by the values of fresh checkouts"
        found = self.compare(Measured({"candidate": value, "best": self._value(checkout, "best")}))
        if found.keep and checkout.has_older_inputs:  # it wins on the inputs as they were, and as they are now
            self.outcome.detail = ""
            return in_place
        # The next candidate is measured in place, where the same thing will sway it.
        return dataclasses.replace(found, if_kept=in_place.if_kept, if_dropped=in_place.if_dropped)

    def compare(self, values: Measured) -> Verdict:
        return verdict.judge(values, self.rng, self.known.memories["command"], self.job.rules, self.job.no_worse, True)

    def _best_works_in_checkout(self) -> bool:
        with closing(InCheckout(self.in_place, self.known.plan)) as checkout:
            try:
                checkout.show(self.job.reference)
                for what in dict.fromkeys(("command", "checks")):
                    if getattr(self.config, what):
                        self.retries.run(checkout, what)
            except Failed as failure:
                self.outcome.notes.append(f"checked in place only: in a fresh checkout, {failure.detail}.")
                return False
        return True


class Experiment(Proving):
    def decide(self) -> None:
        if self.config.no_metric:
            self.outcome = Outcome("keep", "passed", method="checks")
            self._require_unpatched_packages()
            self.prove()
            self._hold_to_the_rest()
            return
        try:
            found = self._judge(self.job.rules)
        except Noisy:
            found = self._judge(dataclasses.replace(self.job.rules, noisy=True))
        if found.keep:
            self._hold_to_the_rest()
            self.outcome.noise = found.if_kept.to_json()

    def staying_side(self) -> str:
        return "candidate" if self.outcome.status == "keep" and not self.job.disposable else "best"

    def _judge(self, rules: Rules) -> Verdict:
        bench = self.bench()
        memory = self.known.memories["command"]
        try:
            found = verdict.judge(bench, self.rng, memory, rules, self.job.no_worse, self.job.doubt_best)
        except LimitBroken as broken:
            self.outcome.metric = broken.metric
            self.outcome.metrics = broken.secondary
            raise
        self._note_verdict(found, bench)
        if found.method == "exact" and found.if_dropped.value != memory.value:
            moved = f"{text.number(found.if_dropped.value)}, not {text.number(memory.value)}"
            self.outcome.detail = f"the best now measures {moved}"
        bench.require_limits()
        if found.keep:
            self._require_unpatched_packages()
            # To repeat an execution of minutes would cost a tenth of the night. `finalize` does that for the best.
            is_repeated = found.method == "exact" and memory.seconds < VERY_SLOW
            found = self.prove(found if is_repeated else None) or found
            self._note_verdict(found, bench)
        return found

    def _require_unpatched_packages(self) -> None:
        if patched := self.in_place.patched_packages():
            self.tree.ownership.installed = ""  # --install runs before the next measurement
            advice = (
                "run again, or else install that package anew" if self.config.install else "install that package anew"
            )
            edited = f"{text.listed(patched, 80)} was edited after it was installed, and no commit would hold that"
            raise void(f"{edited}; {advice}. If the user did it, `arstate on` takes it in")

    def _note_verdict(self, found: Verdict, bench: Bench) -> None:
        self.note(found, bench)
        self.outcome.noise = found.if_dropped.to_json()

    def _hold_to_the_rest(self) -> None:
        """All else that a winner must pass."""
        self.outcome.tests = self.shell.tests
        passed_before = self.known.tests
        if passed_before and (self.outcome.tests or 0) < passed_before:
            detail = f"{self.outcome.tests or 'no'} tests passed, where {passed_before} did before"
            raise Failed("checks_failed", "fewer_tests", detail)
        if "unfixed" in self.job.commits:
            self._require_failure_without_the_fix()
        elif self.config.same:
            same.require_same(self)
        held = self._judge_holdout() if self.config.holdout else None
        self.retries.require_no_new_failure(self.in_place)
        if held:
            self.outcome.holdout_noise = held.if_kept.to_json()
        try:
            self.profile()
        except Failed as failure:
            self.outcome.notes.append(f"there is no profile: {failure.detail}.")

    def _judge_holdout(self) -> Verdict:
        bench = self.bench("holdout")
        memory = self.known.memories["holdout"]
        # Its data may have changed unseen, and it runs only for winners, so an exact value is never taken as stored.
        doubt_best = self.job.doubt_best or self.known.is_exact("holdout")
        held = verdict.judge(bench, self.rng, memory, self.job.rules, self.job.no_worse, doubt_best)
        if held.keep and held.method == "exact" and bench.measure("candidate", self.fresh_seed()) != held.value:
            noisy = dataclasses.replace(self.job.rules, noisy=True)
            held = verdict.judge(bench, self.rng, memory, noisy, self.job.no_worse, doubt_best)
        self.outcome.holdout_noise = held.if_dropped.to_json()
        if not held.keep:
            raise Failed("discard", "holdout", "no gain on the holdout's inputs")
        return held

    def _require_failure_without_the_fix(self) -> None:
        try:
            self.in_place.show("unfixed")
        except Failed:
            detail = "the new test does not even build without the fix, so it does not show the bug"
            raise Failed("discard", "unproven", detail) from None
        done = self.in_place.run("checks")
        if not done.failure:
            raise Failed("discard", "unproven", "the checks pass with just the new test, so it does not show the bug")
        if words := strength.failure_to_load(done.tail()):
            detail = f"without the fix the new test fails by '{words}', not by the bug; use only names that exist"
            raise Failed("discard", "unproven", detail)
        self.outcome.reason = "proven"


class Confirmation(Proving):
    """The best is the candidate here, and the code that the study began with is the side to beat."""

    def decide(self) -> None:
        self.outcome = Outcome("keep", "passed")
        bench = self.bench()
        exact = None
        if self.config.command:
            found = self.compare(bench)
            self.note(found, bench)
            plan = self.known.plan
            is_repeated = plan.in_checkout and plan.same_value and self.known.memories["command"].seconds < VERY_SLOW
            exact = found if is_repeated and found.method == "exact" else None
        if self.config.holdout:
            holdout = self.bench("holdout")
            held = verdict.confirm(holdout, self.rng, self.known.memories["holdout"], self.job.rules)
            self.outcome.holdout = held.reason
        if exact or (self.config.checks and not (self.job.checks_are_the_benchmark and self.job.is_slow)):
            try:
                proven = self.prove(exact)
            except Noisy:
                proven = self.prove()
            if proven:
                self.note(proven, bench)

    def compare(self, values: Bench | Measured) -> Verdict:
        return verdict.confirm(values, self.rng, self.known.memories["command"], self.job.rules)


class Try(Trial):
    def decide(self) -> None:
        if self.job.command == "profile":
            self.profile()
            self.shell.shown = self.outcome.profile
            took = self.shell.seconds["profile"]
        else:
            self.in_place.show("candidate")
            done = self.retries.run(self.in_place, self.job.command, self.fresh_seed(), once=True)
            self.shell.shown = done.tail()
            took = done.wall
        self.outcome.reason = "passed"
        self.outcome.detail = f"{label(self.job.command)} succeeded in {text.duration(took)}"
