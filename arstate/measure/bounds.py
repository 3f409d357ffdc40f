"""A `--limit` on a secondary metric."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from arstate import text


@dataclass(frozen=True)
class Bound:
    """Such as `memory_mb<=500`, or `size<=105%` of the baseline's."""

    name: str
    operator: str
    amount: float
    relative: bool

    @classmethod
    def parse(cls, typed: str) -> "Bound":
        match = re.fullmatch(rf"\s*([^\s<>=]+)\s*(<=|>=|==|<|>)\s*({text.NUMBER})\s*(%?)\s*", typed)
        if not match:
            raise ValueError(f"'{text.plain(typed, 60)}' is no limit; write it, in quotes, like 'size<=105%'")
        return cls(match[1], match[2], text.parse_number(match[3]), bool(match[4]))

    def breach(self, values: Mapping[str, float], baseline: Mapping[str, float]) -> str | None:
        """How these values break the limit, if they do."""
        if self.name not in values or (self.relative and self.name not in baseline):
            return f"the benchmark printed no `METRIC {self.name}=NUMBER` line"
        value = values[self.name]
        edge = self.amount
        if self.relative:
            edge = baseline[self.name] + abs(baseline[self.name]) * (self.amount - 100) / 100
        relation = "<" if value < edge else ">"
        if math.isclose(value, edge, rel_tol=1e-12):
            relation = "="
        if relation in self.operator:
            return None
        return f"{self.name} is {value:.7g}, and must be {self.operator} {edge:.7g}"
