"""What one verdict hands to the next: the method, the best's value and the noise."""

from typing import Any, NamedTuple

from .stats import Noise

Memory = dict[str, Any]

DETECTABLE_SDS = {"exact": 0.0, "paired": 2.0, "slow": 3.0}
MARGIN_RANGE = (0.01, 0.05)
MOST_WEIGHT = 30  # Older evidence fades, so the estimate follows a machine that changes.


class State(NamedTuple):
    method: str
    value: float
    anchor: float  # The value that a no-worse keep is held against.
    noise: Noise = Noise()
    age: int = 0  # Experiments since the best was last executed.
    spikes: float = 0.0  # The share of recent differences that a spike disturbed.

    @classmethod
    def load(cls, memory: Memory) -> "State":
        value: float = memory["value"]
        noise = Noise(*memory.get("noise", ()))
        return cls(
            memory["method"], value, memory.get("anchor", value), noise, memory.get("age", 0), memory.get("spikes", 0)
        )

    def dump(self) -> Memory:
        exact = self.method == "exact"
        memory: Memory = {
            "method": self.method,
            "detectable": _rounded(self.detectable / abs(self.value), 3) if self.value else None,
            "margin": self.margin_fraction,
            "value": self.value if exact else _rounded(self.value, 10),
        }
        if self.anchor != self.value:
            memory["anchor"] = self.anchor if exact else _rounded(self.anchor, 10)
        if not exact:
            memory["noise"] = [
                _rounded(self.noise.sd, 4),
                round(min(self.noise.weight, MOST_WEIGHT), 1),
                self.noise.lull,
            ]
        if self.age:
            memory["age"] = self.age
        if self.spikes:
            memory["spikes"] = round(self.spikes, 3)
        return memory

    @property
    def detectable(self) -> float:
        return DETECTABLE_SDS[self.method] * self.noise.sd

    @property
    def margin_fraction(self) -> float:
        least, most = MARGIN_RANGE
        return round(min(max(self.detectable / abs(self.anchor), least), most), 3) if self.anchor else least

    @property
    def margin(self) -> float:
        """The loss that --no-worse accepts, in the metric's unit. Around zero only the noise gives a scale."""
        return self.margin_fraction * abs(self.anchor) if self.clear_of_zero(self.anchor) else self.detectable

    def clear_of_zero(self, value: float) -> bool:
        return abs(value) > 2 * self.noise.sd

    def moved_to(self, value: float, anchor: float) -> "State":
        """At a new level. Most noise scales with the value but some does not, so a long move costs confidence."""
        sd, weight, lull = self.noise
        if abs(self.value) > 6 * sd and value * self.value > 0:
            ratio = value / self.value
            sd, weight = sd * ratio, weight * min(1, 1.1 * ratio, 1.1 / ratio) ** 4
        return self._replace(value=value, anchor=anchor, noise=Noise(sd, weight, lull))


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
