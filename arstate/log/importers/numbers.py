"""A column of numbers as people and spreadsheets write them. What could be read in two ways is refused."""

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


def has_digit(cell: object) -> bool:
    return bool(re.search(r"\d", spellings.string(cell)))


def split(cell: object) -> tuple[str, str]:
    """The digits and the unit of a cell. Both are empty if it holds no number."""
    typed = " ".join(spellings.string(cell)[:200].replace("−", "-").split())
    match = _CELL.fullmatch(typed) or _CELL.fullmatch(normalize("NFKC", typed))
    if not match:
        return "", ""
    currency, digits, unit = match.groups("")
    return digits, currency + unit


def column(cells: list[tuple[int, object]], decimal: str | None) -> tuple[list[float | None], str]:
    """The values of (line, cell) pairs, and their unit. A cell without a digit, like `-` or `N/A`, has no value."""
    marks = [decimal] if decimal else list(_FORMS)  # the decimal marks that fit every cell so far
    column_unit = ""
    first_comma = ""
    numbers = []
    for line, cell in cells:
        digits, unit = split(cell)
        numbers.append(digits)
        if not digits and not has_digit(cell):
            continue
        where = f"line {line}: {text.plain(cell, 40)!r}"
        marks = [mark for mark in marks if digits and _FORMS[mark].fullmatch(digits)]
        if not marks:
            raise Refused(f"{where} is not a number of the same form as the others.", "Write it like 1234.5.")
        if unit and column_unit and unit != column_unit:
            raise Refused(f"{where} has another unit than {text.plain(column_unit, 20)!r} above.", "Use one unit.")
        column_unit = column_unit or unit
        if "," in digits:
            first_comma = first_comma or where
    if first_comma and len(marks) > 1:
        raise Refused(f"{first_comma} may have a decimal comma or a thousands comma.", "Add --decimal comma or point.")
    return [_value(digits, marks[0]) for digits in numbers], column_unit


def _value(digits: str, decimal: str) -> float | None:
    value = spellings.number(re.sub(rf"[^-+0-9eE{decimal}]", "", digits).replace(",", "."))
    return int(value) if value is not None and value.is_integer() and abs(value) < 1e15 else value
