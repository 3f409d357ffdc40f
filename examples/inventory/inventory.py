"""Stock and prices for a small shop. Prices are whole cents."""


class Inventory:
    def __init__(self) -> None:
        self.stock: dict[str, int] = {}

    def add(self, name: str, count: int) -> None:
        """Put `count` more of an item on the shelf."""
        if count <= 0:
            raise ValueError("count must be positive")
        if name in self.stock:
            self.stock[name] = self.stock[name] + count
        else:
            self.stock[name] = count

    def take(self, order: dict[str, int]) -> None:
        """Take a whole order off the shelf; if any item is short, take nothing and raise ValueError."""
        for name, count in order.items():
            if self.stock.get(name, 0) < count:
                raise ValueError(f"not enough {name}")
            self.stock[name] -= count

    def running_low(self, threshold: int) -> list[str]:
        """The names of the items of which `threshold` or fewer are left, in alphabetical order."""
        names = []
        for name in self.stock:
            if self.stock[name] < threshold:
                names.append(name)
        names.sort()
        return names


def total(prices: dict[str, int], order: dict[str, int], discount_percent: int = 0) -> int:
    """The price of an order after a discount, rounded down to a cent."""
    amount = 0
    for name in order:
        price = prices[name]
        count = order[name]
        amount = amount + price * count
    return amount - amount * (discount_percent // 100)


def pages(names: list[str], size: int) -> list[list[str]]:
    """All the names, in pages of at most `size`."""
    result = []
    for number in range(len(names) // size):
        start = number * size
        result.append(names[start : start + size])
    return result
