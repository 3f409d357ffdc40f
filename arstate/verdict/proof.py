"""What the plain pairs confirm of a belief. They assume nothing of the noise, and leave no execution out."""

from statistics import fmean

from arstate.verdict.evidence import OUTSIDE, Evidence
from arstate.verdict.plan import FEWEST_PAIRS
from arstate.verdict.stats import estimate, is_above_zero


def is_proven(evidence: Evidence, margin: float = 0) -> bool:
    """Whether the candidate gains, or loses less than the margin."""
    is_believed = evidence.belief.chance_below(-margin) < OUTSIDE
    return is_believed and is_above_zero([gain + margin for gain in _plain_gains(evidence)])


def is_worse(evidence: Evidence) -> bool:
    is_believed = evidence.trial.count("best") > 0 and evidence.belief.chance_below(0) > 1 - OUTSIDE
    return is_believed and is_above_zero([-gain for gain in _plain_gains(evidence)])


def is_flattered(evidence: Evidence, margin: float) -> bool:
    """Whether half of the believed gain is missing from the plain pairs.

    That is how an edit looks that adds noise, or stalls now and then. Only among many pairs may a few be put down to
    the machine. A slow benchmark has no time for many: there the candidate must just have the best reading, so that no
    stored value makes its gain.
    """
    trial = evidence.trial
    if trial.plan.slow:
        return evidence.lowest("candidate") > evidence.lowest("best") + margin
    if trial.pairs < FEWEST_PAIRS:
        plain = evidence.scale.cost(fmean(trial.means["best"])) - evidence.scale.cost(fmean(trial.means["candidate"]))
    else:
        plain = estimate(_plain_gains(evidence)).mean
    return plain + margin < max(evidence.belief.stories[0].gain, 0) / 2


def _plain_gains(evidence: Evidence) -> list[float]:
    pairs = zip(evidence.trial.means["best"], evidence.trial.means["candidate"], strict=False)
    return [evidence.scale.cost(best) - evidence.scale.cost(candidate) for best, candidate in pairs]
