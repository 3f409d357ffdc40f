"""Numbers as tools print them: with thousands separators, as minutes and seconds, and in units that change."""

import re
from dataclasses import dataclass

from arstate import text

_UNIT = r" ?((?:[^\W\d]|[%/]){0,12})"
_SEPARATORS = ",_'\u2019\u202f\xa0"
_GROUPED = rf"[-+]?[1-9][0-9]{{0,2}}(?:[{_SEPARATORS}][0-9]{{3}})+(?:\.[0-9]*)?"
# 1m2.5s, 1h 2min 3s, 1:02.5 or 1:02:03
_DURATION = r"(?:([0-9]+)(?:h ?|:))?([0-9]+)(?:m(?:in)? ?(?=[0-9.]+ ?s)|:(?=[0-5][0-9]))([0-9]+(?:\.[0-9]+)?)(?: ?s\b)?"

_SMALL = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "m": 1e-3}
_LARGE = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_LONG = {"min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600}
_SPELLINGS = {"milli": "m", "micro": "u", "nano": "n", r"sec(ond)?s?\b": "s", r"[Bb]ytes?\b": "B"}


@dataclass(frozen=True)
class Quantity:
    number: float
    unit: str


def parse(printed: str) -> Quantity | None:
    """None for what is not plainly a finite number, such as `1,5`."""
    if match := re.fullmatch(_DURATION, printed):
        return Quantity(3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3]), "s")
    if match := re.fullmatch(f"({_GROUPED}|{text.NUMBER}){_UNIT}", printed):
        number = float(re.sub(f"[{_SEPARATORS}]", "", match[1]))
        if abs(number) < 1e150:
            return Quantity(number, match[2])
    return None


def around_group(match: re.Match[str]) -> str:
    """The whole number that group 1 is a part of, with its unit: `([0-9.]+)` catches only the `1` of `1,052 ms`.

    A pattern that names a comma may be picking a column, so there a comma ends the number.
    """
    start, end = match.span(1)
    joiners = "." if "," in match.re.pattern else "." + _SEPARATORS
    number = rf"(?:(?<![\w-])[-+])?\.?[0-9]+(?:[{joiners}][0-9]+)*(?:[eE][-+]?[0-9]+)?"
    for whole in re.compile(f"{_DURATION}|{number}{_UNIT}").finditer(match.string, max(0, start - 40), end + 40):
        if whole.start() < end and whole.end() > start:
            return match.string[min(start, whole.start()) : max(end, whole.end())].rstrip(" .,")
    return match[1] or ""


def _meanings(unit: str) -> dict[str, float]:
    """Each plain unit that this one may be a multiple of: `ms/op` is a thousandth of `s/op`."""
    for spelling, short in _SPELLINGS.items():
        unit = re.sub(spelling, short, unit)
    if unit in _LONG:
        return {"s": _LONG[unit]}
    # A small prefix counts only before seconds: `m` alone may mean minutes.
    prefixes = {"": 1.0, **_LARGE, **(_SMALL if re.match(r".s\b", unit) else {})}
    return {unit.removeprefix(prefix): size for prefix, size in prefixes.items() if unit.startswith(prefix)}


def is_known(word: str) -> bool:
    """Whether a word after a number is surely a unit, unlike the `errors` of `3 errors`."""
    return "/" in word or word in ("m", *_LARGE) or bool(_meanings(word).keys() & {"s", "B", "%"})


def convert(quantity: Quantity, unit: str) -> float | None:
    """The number in another unit; None if the two do not measure the same thing."""
    if quantity.unit == unit:
        return quantity.number
    sizes = _meanings(unit)
    for plain, size in _meanings(quantity.unit).items():
        if plain in sizes:
            return float(f"{quantity.number * size / sizes[plain]:.15g}")  # so that 1.052 s ties with 1052 ms
    return None
