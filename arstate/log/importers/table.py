"""The `results.tsv` family, as programs write it, as models type it, and as spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator

from arstate import text
from arstate.errors import Refused
from arstate.importers import Sheet
from arstate.log import reader, spellings

Rows = list[tuple[int, list[str]]]

_HEADER_WITHIN = 50
_STATUS_COLUMNS = (*spellings.STATUS_KEYS, "correctness")


def read(content: str) -> list[Sheet]:
    if "\0" in content:
        raise Refused("the file is not text: it holds NUL bytes.", "Save it as TSV or CSV, in UTF-8.")
    csv.field_size_limit(reader.MAX_LINE)
    delimiter, start, header = _header(content)
    names = [spellings.fold(cell) or f"column{n}" for n, cell in enumerate(header, 1)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Refused(f"the header has the column {text.plain(twice[0], 40)!r} twice.", "Rename one of them.")
    stated = re.search(r"(?im)^\W*(?:metric[_ ])?direction *[:=] *(\w+)", content)
    status = next(name for name in _STATUS_COLUMNS if name in names)
    sheet = Sheet(direction=spellings.direction(stated and stated[1]), status_column=status)
    described = next((name for name in spellings.DESCRIPTION_KEYS if name in names), None)
    width = max(n for n, cell in enumerate(header, 1) if cell.strip())
    for line, cells in _rows(content, delimiter, width):
        if line < start or not "".join(cells).strip() or list(map(spellings.fold, cells)) == names:
            continue
        if cells[0].startswith(("#", "```")) and not "".join(cells[1:]).strip():
            continue
        if len(cells) <= min(names.index(status), 1) and sheet.rows and described == names[width - 1]:
            above = sheet.rows[-1][1]  # a description with a raw newline in it spills onto lines of its own
            above[described] = f"{above.get(described, '')}\n{cells[0]}"
            sheet.remarks.append((line, "taken as more of the description above"))
            continue
        if "".join(cells[width:]).strip() and (described == names[width - 1] or len(cells) > len(names)):
            if described != names[width - 1]:
                raise Refused(f"line {line} has {len(cells)} cells, but the header has {width}.", "Mend that line.")
            cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
        row = {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
        if row.get(status) or row.get(described or ""):
            sheet.rows.append((line, row))
        else:  # totals, or units
            sheet.remarks.append((line, "left out, for want of a status and a description"))
    return [sheet] if sheet.rows else []


def _header(content: str) -> tuple[str, int, list[str]]:
    """The delimiter, the first line of data and the column names: from the first row that names a status column."""
    for line, raw in enumerate(io.StringIO(content, newline=None).readlines()[:_HEADER_WITHIN], 1):
        for delimiter in "\t;,":
            cells = next(csv.reader([raw[:10_000].rstrip("\n")], delimiter=delimiter, skipinitialspace=True))
            words = [spellings.fold(cell) for cell in cells]
            if sum(map(bool, words)) < 2:
                continue
            statuses = [n for n, word in enumerate(words) if spellings.status(word)]
            if statuses and any(spellings.number(word) is not None for word in words):
                # A row of data, so there is no header. `baseline` is also a description, or a stand-in for a commit.
                status = next((n for n in statuses if words[n] != "baseline"), statuses[0])
                named = {len(cells) - 1: "description", status: "status"}
                return delimiter, line, [named.get(n, f"column{n + 1}") for n in range(len(cells))]
            if not set(words).isdisjoint(_STATUS_COLUMNS):
                return delimiter, line + 1, cells
    raise Refused(
        "the file is neither JSON lines nor a table with a status column.",
        f"Separate cells by tabs, commas or semicolons, and name that column one of: {', '.join(_STATUS_COLUMNS)}.",
    )


def _rows(content: str, delimiter: str, width: int) -> Rows:
    """Programs and spreadsheets quote cells. In a typed file a quote is just a character, and must swallow no rows."""

    def split(quoted: bool) -> Iterator[tuple[int, list[str]]]:
        lines, line = io.StringIO(content, newline=None), 1
        rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
        for cells in rows if quoted else (raw.rstrip("\n").split(delimiter) for raw in lines):
            yield line, cells
            line = rows.line_num + 1 if quoted else line + 1

    def swallows(cell: str) -> bool:
        rows = [line.split(delimiter) for line in cell.split("\n")[1:]]
        return any(len(row) >= width and any(map(spellings.status, row)) for row in rows)

    try:
        rows = list(split(quoted=True))
        if not any(swallows(cell) for _, cells in rows for cell in cells):
            return rows
    except csv.Error:
        pass
    return list(split(quoted=False))
