"""A metric's values as costs, of which the lowest is the best."""

import math


class Scale:
    """Most noise grows with the value, so a cost is a logarithm. Within the noise of zero it is a straight line."""

    def __init__(self, value: float, spread: float, higher: bool) -> None:
        self.sign = -1 if higher else 1
        near_zero = 3 * spread
        self.unit = near_zero * (near_zero / math.hypot(value, near_zero))

    def cost(self, value: float) -> float:
        return self.sign * math.asinh(value / self.unit)

    def value(self, cost: float) -> float:
        return self.unit * math.sinh(self.sign * cost)

    def slope(self, value: float) -> float:
        """What a small cost comes to in the metric's unit, near this value."""
        return math.hypot(value, self.unit)
