"""A column of numbers as people and spreadsheets write them. What could be read in two ways is refused."""

from __future__ import annotations

import re
from unicodedata import normalize

from arstate import text
from arstate.errors import Refused
from arstate.log import spellings

_CELL = re.compile(
    r"([$€£]?) ?([-+]?[.,]?[0-9](?:[0-9.,]|[ '’](?=[0-9]{3}))*(?:[eE][-+]?[0-9]+)?) ?([^\d\s.,:/±+-].*)?"
)
_FORMS = {  # by decimal mark
    ".": re.compile(r"[-+]?(?:[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+|[0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?"),
    ",": re.compile(r"[-+]?(?:[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+|[0-9]*)(?:,[0-9]*)?(?:[eE][-+]?[0-9]+)?"),
}


def split(cell: object) -> tuple[str, str] | None:
    """The digits and the unit of a cell that holds a number."""
    typed = " ".join(spellings.string(cell)[:200].replace("−", "-").split())
    found = _CELL.fullmatch(typed) or _CELL.fullmatch(normalize("NFKC", typed))
    return (found[2], found[1] + (found[3] or "")) if found else None


def column(cells: list[tuple[int, object]], decimal: str | None) -> tuple[list[float | None], str]:
    """The values of (line, cell) pairs, and their unit. A cell without a digit, like `-` or `N/A`, has no value."""
    parts = [split(cell) for _, cell in cells]
    marks, unit, unsure = [decimal] if decimal else list(_FORMS), "", None
    for (line, cell), part in zip(cells, parts, strict=True):
        where = f"line {line}: {text.plain(cell, 40)!r}"
        marks = [mark for mark in marks if _FORMS[mark].fullmatch(part[0])] if part else marks
        if not marks or (not part and re.search(r"\d", spellings.string(cell))):
            raise Refused(f"{where} is not a number of the same form as the others.", "Write it like 1234.5.")
        if part and part[1] and unit not in ("", part[1]):
            raise Refused(f"{where} has another unit than {text.plain(unit, 20)!r} above.", "Use one unit.")
        unit = unit or (part[1] if part else "")
        if part and "," in part[0]:
            unsure = unsure or where
    if len(marks) > 1 and unsure:
        raise Refused(f"{unsure} may have a decimal comma or a thousands comma.", "Add --decimal comma or point.")
    digits = [part and re.sub(rf"[^-+0-9eE{marks[0]}]", "", part[0]).replace(",", ".") for part in parts]
    return [_value(found) for found in digits], unit


def _value(digits: object) -> float | None:
    value = spellings.number(digits)
    return int(value) if value is not None and value.is_integer() and abs(value) < 1e15 else value
