"""What a verdict is given, and what it hands back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Protocol

Side = Literal["best", "candidate"]


class Bench(Protocol):
    def build(self, side: Side) -> None:
        """Put the side in the tree and build it. Free if it is there already."""

    def measure(self, side: Side, seed: int) -> float:
        """Build the side, and execute the benchmark once."""

    def now(self) -> float:
        """Seconds. This is the verdict's only clock."""


@dataclass(frozen=True)
class Rules:
    higher: bool
    measure_for: float | None = None  # seconds for one experiment; 0 asks for as few executions as possible
    proven_only: bool = False
    noisy: bool = False
    timed: bool = False  # the metric is the command's own time


@dataclass(frozen=True)
class Memory:
    """What one verdict hands to the next."""

    method: str  # "exact", "seeded" (a seed fixes the value) or "paired" (any other noise)
    value: float  # the best's; on `seed`, if the benchmark uses it
    margin: float = 0.01  # the loss that --no-worse accepts, as a fraction
    seconds: float = 0.0  # of one execution
    build: float = 0.0  # seconds to change sides
    spread: float = 0.0  # the standard deviation of the difference between two executions
    freedom: float = 0  # the degrees of freedom behind `spread`
    usual: float = 0.0  # the size of an edit's effect, be it a gain or a loss, as a fraction
    held_up: float = 0.0  # the share of the readings that a busy machine held up
    seed: int = 1  # on which a slow candidate is held against `value`
    uses_seed: bool = False
    age: int = 0  # experiments since the best was last executed

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Memory":
        known = {name: value for name, value in stored.items() if name in cls.__annotations__}
        # The first release had a method "slow". What it stored of the noise is learned again.
        if known["method"] == "slow":
            known["method"] = "paired"
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        """Rounded and without zeros, since every result holds it."""
        stored = {name: _short(value) for name, value in asdict(self).items() if value}
        return stored | {"value": self.value}


@dataclass(frozen=True)
class Verdict:
    keep: bool
    reason: str
    value: float  # the candidate's
    change: float  # signed as the metric moves: a fraction of the best if `relative`, else a difference
    interval: tuple[float, float] | None  # of `change`; None while too little is known of the noise
    relative: bool
    method: str
    samples: dict[str, list[float]]  # for each side, its readings in order
    if_kept: Memory
    if_dropped: Memory


def _short(value: object) -> object:
    return float(f"{value:.3g}") if isinstance(value, float) else value
