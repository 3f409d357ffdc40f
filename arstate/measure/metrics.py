"""Read the metrics from a benchmark's output, in bounded memory. What is not plainly a number is no value."""

import re
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from arstate import text
from arstate.measure import units
from arstate.measure.process import Finished, tail

MAX_METRICS = 200
MAX_LABELS = 20
MAX_REPETITIONS = 10_000
_CHUNK = 1 << 20
_LINE = r"(?m)^[ \t\ufeff]*(?:\[\w{1,20}\] )?METRIC[ \t]+([^\s=]{1,100})[ \t]*=(.*)$"
_LABEL = r"(?m)^[ \t]*([A-Za-z_][\w./-]{0,39}):[ \t]+([-+.0-9].{0,40})$"

Shape = dict[str, list[Any]]  # each metric's `Form`, as the baseline's record stores it


class Unreadable(Exception):
    pass


@dataclass(frozen=True)
class Form:
    """How a metric was printed. A candidate must print it as the baseline did, or it may have printed its own."""

    means: str  # "line", "pattern", "bare", "label" or "clock"
    times: int
    unit: str
    # "median" or "last". The sessions of version 0.1.0 have none: they took the last, and only a pattern's group.
    rule: str = ""


@dataclass
class Reading:
    values: dict[str, float] = field(default_factory=dict)
    shape: Shape = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for `init` to print


@dataclass
class _Printed:
    means: str
    times: int = 0
    texts: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_REPETITIONS))


def read(done: Finished, primary: str, pattern: str = "", clock: str = "", expected: Shape | None = None) -> Reading:
    """Every metric, in the units of `expected`, which is the baseline's shape. A clock's value is in seconds."""
    forms = {name: Form(*stored) for name, stored in (expected or {}).items()}
    group_only = primary in forms and not forms[primary].rule
    found: dict[str, _Printed] = {}
    for name, means, value in _mentions(done, primary, pattern, group_only):
        if name in found or name == primary or len(found) < MAX_METRICS:
            printed = found.setdefault(name, _Printed(means))
            if printed.means == means:  # a METRIC line comes first, and wins
                printed.times += 1
                printed.texts.append(value.strip()[:200])

    reading = Reading()
    if clock:
        found.pop(primary, None)
        reading.values[primary] = getattr(done, clock)
        reading.shape[primary] = ["clock", 1, ""]
    elif primary not in found:
        if pattern:
            raise Unreadable("printed nothing that matches --pattern")
        others = f" (it printed {text.listed(found, 80)})" if found else ""
        raise Unreadable(f"printed no `METRIC {primary}=NUMBER` line{others}, and did not end with a bare number")

    for name, printed in found.items():
        try:
            reading.values[name], form = _value(name, printed, forms.get(name))
        except Unreadable:
            if name == primary or name in forms:
                raise
            continue
        reading.shape[name] = list(astuple(form))
        if name == primary and printed.times > 1:
            reading.notes.append(_note(name, form))
    return reading


def _mentions(done: Finished, primary: str, pattern: str, group_only: bool) -> Iterator[tuple[str, str, str]]:
    """The name, the means and the text of each value in the output."""
    for path in (done.stdout, done.stderr):
        for chunk in _chunks(path, b"" if pattern else b"METRIC"):
            if "METRIC" in chunk:
                for match in re.finditer(_LINE, chunk):
                    if not (pattern and match[1] == primary):
                        yield match[1], "line", match[2]
            if pattern:
                for match in re.finditer(pattern, chunk, re.MULTILINE):
                    yield primary, "pattern", (match[1] or "") if group_only else units.around_group(match)

    ends = [_clean(tail(path, 16_000)).strip() for path in (done.stdout, done.stderr)]
    last = [line.strip() for line in ends[0].splitlines()[-2:]]
    if last and not pattern and _is_bare(last[-1]):
        for line in filter(_is_bare, last):
            yield primary, "bare", line

    labels = [(name, value) for name, value in re.findall(_LABEL, "\n".join(ends)) if units.parse(value.strip())]
    names = list(dict.fromkeys(name for name, _ in labels if name != primary))[-MAX_LABELS:]
    for name, value in labels:
        if name in names:
            yield name, "label", value


def _chunks(path: Path, needle: bytes) -> Iterator[str]:
    """The file in pieces that end at line ends. Pieces without the needle are skipped undecoded."""
    with path.open("rb") as file:
        while piece := file.read(_CHUNK) + file.readline(_CHUNK):
            if needle in piece:
                yield _clean(piece.decode(errors="replace"))


def _clean(output: str) -> str:
    return re.sub(text.COLOUR, "", output).replace("\r\n", "\n").replace("\r", "\n")


def _is_bare(line: str) -> bool:
    return bool(re.fullmatch(rf"(?i){text.NUMBER}|[-+]?([0-9]+(,[0-9]{{3}})+[.0-9]*|nan|inf)|n/a", line))


def _value(name: str, printed: _Printed, form: Form | None) -> tuple[float, Form]:
    rule = "median" if printed.means == "line" else "last"
    if form:
        rule = form.rule
        if printed.means != form.means or (form.times == 1 and printed.times > 1):
            raise Unreadable(f"printed {name} more often than the baseline did, or in another way")
        if rule == "median" and printed.times != form.times:
            raise Unreadable(f"printed {name} {text.count(printed.times, 'time')}, where the baseline had {form.times}")

    numbers = []
    for shown in printed.texts if rule == "median" else [printed.texts[-1]]:
        quantity = units.parse(shown)
        if quantity is None:
            raise Unreadable(f"printed '{text.plain(shown, 40)}' for {name}, which is not a finite number")
        form = form or Form(printed.means, printed.times, quantity.unit, rule)
        number = units.convert(quantity, form.unit)
        if number is None:
            if printed.means != "pattern" or units.is_known(quantity.unit) or units.is_known(form.unit):
                raise Unreadable(f"printed {name} in '{quantity.unit}', where the baseline had '{form.unit}'")
            number = quantity.number  # the next word of a sentence, and no unit
        numbers.append(number)
    assert form
    return statistics.median(numbers), form


def _note(name: str, form: Form) -> str:
    if form.rule != "median":
        return f"{name} is printed more than once; the last value counts."
    return (
        f"{name} is printed {form.times} times; the median counts, and every execution must print it as often. "
        "If the lines show progress, as a loss in each epoch does, use --pattern, whose last match counts."
    )


def parse_pattern(typed: str) -> str:
    try:
        groups = re.compile(typed).groups
    except (re.error, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}); write it like 'took ([0-9.]+)s'") from None
    if not groups:
        raise ValueError("it has no group; put the number in parentheses, like 'took ([0-9.]+)s'")
    return typed
