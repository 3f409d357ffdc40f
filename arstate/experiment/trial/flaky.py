"""A command that fails now and then. Such a failure is forgiven only if the best shows it about as often."""

import math
import random
import time
from collections import Counter

from arstate.experiment.trial.job import LONGEST_REPEATED, Failed
from arstate.experiment.trial.places import Place, label
from arstate.measure.process import Finished

MOST_ATTEMPTS = 4  # in a row, where the command is known to work
SEARCH_ATTEMPTS = 60  # of the best, to see it fail too
SEARCH_SECONDS = 90
BY_CHANCE = 0.02  # failures that chance would give the candidate less often than this are its own


class Retries:
    """Runs commands, tries again after a failure, and counts the failures that did not last."""

    def __init__(self, known: dict[str, list[int]]) -> None:
        self.known = known
        # By command, and by whether the side was the candidate.
        self.attempts: Counter[tuple[str, bool]] = Counter()
        self.failures: Counter[tuple[str, bool]] = Counter()
        self.failed_output = ""

    def run(self, place: Place, what: str, seed: int = 0, step: str = "", once: bool = False) -> Finished:
        """Run a command on the side that the place holds, until it succeeds or has clearly failed."""
        key = (what, place.side == "candidate")
        has_worked = what in self.known or self.attempts[key] > 0 or not place.is_measured
        for attempt in range(1, MOST_ATTEMPTS + 1):
            shown = place.shell.shown
            place.before_execution()
            done = place.run(what, seed, step)
            if not done.failure:
                self.attempts[key] += attempt
                self.failures[key] += attempt - 1
                if attempt > 1 and place.side == "candidate":
                    self.failed_output = shown
                return done
            is_worth_a_second = attempt == 1 and (what == "checks" or done.wall < LONGEST_REPEATED)
            if once or done.cut or not (has_worked or is_worth_a_second):
                break
        raise place.failure(what, done.cut or "exit", str(done.failure))

    def of_best(self) -> dict[str, list[int]]:
        """For each command that the best has failed: its failures and attempts, those of earlier runs included."""
        seen = {}
        for what in self.known.keys() | {what for what, _ in self.attempts}:
            failures, attempts = self.known.get(what, (0, 0))
            if failures := failures + self.failures[what, False]:
                seen[what] = [failures, attempts + self.attempts[what, False]]
        return seen

    def require_no_new_failure(self, place: Place) -> None:
        for what in [what for what, is_candidate in +self.failures if is_candidate]:
            deadline = time.monotonic() + SEARCH_SECONDS
            for attempt in range(SEARCH_ATTEMPTS):
                if what in self.of_best() or (attempt > 1 and time.monotonic() > deadline):
                    break
                place.show(place.job.reference)
                self.run(place, what, random.getrandbits(31), f"{label(what)} on the best, to see if it fails too")
            failures = self.failures[what, True]
            attempts = self.attempts[what, True]
            best = self.of_best().get(what)
            if not best or _chance_of(failures, attempts, *best) < BY_CHANCE:
                place.shell.shown = self.failed_output
                detail = f"{label(what)} failed {failures} of {attempts} times, and the best does not fail so"
                raise Failed("checks_failed" if what == "checks" else "crash", "flaky", detail)


def _chance_of(failures: int, attempts: int, best_failures: int, best_attempts: int) -> float:
    """How likely the candidate is to get this many of all the failures, if both fail alike (Fisher's exact test)."""
    total = failures + best_failures
    ways = sum(math.comb(attempts, own) * math.comb(best_attempts, total - own) for own in range(failures, total + 1))
    return ways / math.comb(attempts + best_attempts, total)
