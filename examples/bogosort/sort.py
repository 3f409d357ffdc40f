"""Sort by shuffling until the list happens to be in order."""

import random


def is_sorted(items: list[int]) -> bool:
    wrong = [(i, j) for i in range(len(items)) for j in range(len(items)) if i < j and items[i] > items[j]]
    return len(wrong) == 0


def sort(items: list[int]) -> list[int]:
    items = list(items)
    while not is_sorted(items):
        random.shuffle(items)
    return items
