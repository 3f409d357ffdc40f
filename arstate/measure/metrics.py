"""Read the metrics from a benchmark's output, in constant memory. What is not plainly a number is no value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from arstate import text
from arstate.measure.process import Finished, tail

MAX_METRICS = 200
_CHUNK = 1 << 20
_LINE = r"(?m)^[ \t\ufeff]*(?:\[\w{1,20}\] )?METRIC[ \t]+([^\s=]{1,100})[ \t]*=(.*)$"
_VALUE = rf"({text.NUMBER}) ?((?:[^\W\d]|[%/]){{0,12}})"

# How each metric was printed: [by what means, how many times, with what unit glued on].
Shape = dict[str, list[Any]]


class Unreadable(Exception):
    pass


class Reading(NamedTuple):
    values: dict[str, float]
    shape: Shape


def _chunks(path: str, needle: bytes = b"") -> Iterator[str]:
    """The file in pieces that end at line ends. Pieces without the needle are skipped undecoded."""
    with open(path, "rb") as file:
        while piece := file.read(_CHUNK) + file.readline(_CHUNK):
            if needle in piece:
                yield re.sub(text.COLOUR, "", piece.decode(errors="replace")).replace("\r", "\n")


def _printed(done: Finished, primary: str, pattern: str | None) -> dict[str, tuple[str, int, str]]:
    """For each name: the means, the count and the last value as text."""
    found: dict[str, tuple[str, int, str]] = {}

    def add(name: str, means: str, value: str) -> None:
        if name in found or name == primary or len(found) < MAX_METRICS:
            found[name] = (means, found.get(name, ("", 0))[1] + 1, value.strip())

    for path in (done.stdout, done.stderr):
        for chunk in _chunks(path, b"" if pattern else b"METRIC"):
            for match in re.finditer(_LINE, chunk) if "METRIC" in chunk else ():
                if not (pattern and match[1] == primary):
                    add(match[1], "line", match[2])
            for match in re.finditer(pattern, chunk, re.MULTILINE) if pattern else ():
                add(primary, "pattern", match[1] or "")
    if primary not in found and not pattern:
        last = re.sub(text.COLOUR, "", tail(done.stdout, 4096)).strip().splitlines()[-2:]
        numbers = [line for line in last if re.fullmatch(rf"(?i){text.NUMBER}|[-+]?(nan|inf)|n/a", line.strip())]
        for line in numbers if numbers and numbers[-1] == last[-1] else ():
            add(primary, "bare", line)
    return found


def read(done: Finished, primary: str, pattern: str | None = None, clock: str | None = None) -> Reading:
    printed = _printed(done, primary, pattern)
    reading = Reading({}, {})
    for name, (means, times, value) in printed.items():
        if (match := re.fullmatch(_VALUE, value[:200])) and abs(float(match[1])) < 1e150:
            reading.values[name], reading.shape[name] = float(match[1]), [means, times, match[2]]
    if clock:
        reading.values[primary], reading.shape[primary] = getattr(done, clock), ["clock", 1, ""]
    elif primary in printed and primary not in reading.values:
        raise Unreadable(f"printed '{text.plain(printed[primary][2], 40)}' for {primary}, which is not a finite number")
    elif pattern and primary not in printed:
        raise Unreadable("printed nothing that matches --pattern")
    elif primary not in printed:
        others = f" (it printed {text.listed(printed, 80)})" if printed else ""
        raise Unreadable(f"printed no `METRIC {primary}=NUMBER` line{others}, and did not end with a bare number")
    return reading


def compare(shape: Shape, baseline: Shape) -> None:
    """Make sure that these metrics came as the baseline's did: else the candidate may have printed its own."""
    for name, (means, times, unit) in baseline.items():
        if name not in shape:
            continue
        if shape[name][0] != means or (times == 1 and shape[name][1] > 1):
            raise Unreadable(f"printed {name} more often than the baseline did, or in another way")
        if shape[name][2] != unit:
            raise Unreadable(f"printed {name} in '{shape[name][2]}', where the baseline had '{unit}'")


def parse_pattern(typed: str) -> str:
    try:
        groups = re.compile(typed).groups
    except (re.error, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}); write it like 'took ([0-9.]+)s'") from None
    if not groups:
        raise ValueError("it has no group; put the number in parentheses, like 'took ([0-9.]+)s'")
    return typed


class Bound(NamedTuple):
    """A `--limit`, such as `memory_mb<=500`, or `size<=105%` of the baseline's."""

    name: str
    operator: str
    amount: float
    relative: bool

    @classmethod
    def parse(cls, typed: str) -> Bound:
        match = re.fullmatch(rf"\s*([^\s<>=]+)\s*(<=|>=|==|<|>)\s*({text.NUMBER})\s*(%?)\s*", typed)
        if not match:
            raise ValueError(f"'{text.plain(typed, 60)}' is no limit; write it, in quotes, like 'size<=105%'")
        return cls(match[1], match[2], text.parse_number(match[3]), bool(match[4]))

    def breach(self, values: dict[str, float], baseline: dict[str, float]) -> str | None:
        if self.name not in values or (self.relative and self.name not in baseline):
            return f"the benchmark printed no `METRIC {self.name}=NUMBER` line"
        value, edge = values[self.name], self.amount
        if self.relative:
            edge = baseline[self.name] + abs(baseline[self.name]) * (self.amount - 100) / 100
        side = "=" if math.isclose(value, edge, rel_tol=1e-12) else "<" if value < edge else ">"
        return None if side in self.operator else f"{self.name} is {value:.7g}, and must be {self.operator} {edge:.7g}"
