"""A metric without noise: one execution decides, and one more confirms a keep."""

from .state import State
from .trial import Finding, Trial


def judge(trial: Trial, state: State, no_worse: bool, screen: bool) -> Finding | None:
    """None if the candidate does not repeat its value: the metric is not exact after all."""
    value = trial.measure("candidate")
    gain = trial.gain(state.anchor if no_worse else state.value, value)
    if gain > 0:
        reason = "better"
    elif no_worse and gain >= -state.margin:
        reason = "no_worse"
    else:
        reason = "worse" if gain else "tie"
    if reason in ("better", "no_worse") and not screen and trial.measure("candidate") != value:
        return None
    best_ever = value if trial.gain(state.anchor, value) > 0 else state.anchor
    return Finding(reason, value, gain, gain, gain, State("exact", value, best_ever), state)
