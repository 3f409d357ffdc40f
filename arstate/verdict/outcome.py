"""From a noisy method's decision to a finding whose interval agrees with it."""

from .state import State
from .stats import steps
from .trial import Finding, Trial


def conclude(
    trial: Trial, passed: str | None, value: float, gain: float, error: float, before: State, after: State
) -> Finding:
    """`passed` is the reason to keep, if any; `gain` is known to within `error`; `after` is the state if dropped."""
    low, high = gain - error, gain + error
    if passed:
        # The test has ruled out what lies below the floor, even where the rougher interval has not.
        floor = 0.0 if passed == "better" else -before.margin
        low = min(gain, max(low, floor + (gain - floor) / 20))
    else:
        low = min(low, 0.0)
    reason = passed or ("worse" if high < 0 else "inconclusive")
    kept = after.moved_to(value, after.anchor if passed == "no_worse" else value)._replace(age=0)
    if kept.noise.weight < after.noise.weight / 2:
        # After a long move, only the candidate's own executions tell whether the noise moved too.
        kept = kept._replace(noise=kept.noise.pooled(steps(trial.candidate)))
    return Finding(reason, value, gain, low, high, kept, after)


def best_seen_at(state: State, level: float, no_worse: bool) -> State:
    """The machine has moved the side that was measured to `level`, and the other stored value with it."""
    shift = level - (state.anchor if no_worse else state.value)
    return state.moved_to(state.value + shift, state.anchor + shift)
