"""The `results.tsv` family, as programs write it, as models type it, and as spreadsheets save it."""

import csv
import io
import re

from arstate import text
from arstate.errors import Refused
from arstate.log import reader, spellings
from arstate.log.importers import Sheet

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
    description = next((name for name in spellings.DESCRIPTION_KEYS if name in names), "")
    width = max(n for n, cell in enumerate(header, 1) if cell.strip())
    ends_in_description = description == names[width - 1]
    for line, cells in _rows(content, delimiter, width):
        is_remark = not "".join(cells[1:]).strip() and "".join(cells).startswith(("#", "```"))
        repeats_header = list(map(spellings.fold, cells)) == names
        if line < start or not "".join(cells).strip() or is_remark or repeats_header:
            continue
        if ends_in_description and sheet.rows and len(cells) == 1 and names[0] != status:
            _, above = sheet.rows[-1]  # a description with a raw newline in it spills onto lines of its own
            above[description] = f"{above.get(description, '')}\n{cells[0]}"
            sheet.remarks["taken as more of the description above"].append(line)
            continue
        has_more = "".join(cells[width:]).strip()
        if has_more and ends_in_description:
            cells[width - 1 :] = [delimiter.join(cells[width - 1 :])]
        elif has_more and len(cells) > len(names):
            raise Refused(f"line {line} has {len(cells)} cells, but the header has {width}.", "Fix that line.")
        row = {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
        if row.get(status) or row.get(description):
            sheet.rows.append((line, row))
        else:  # totals, or units
            sheet.remarks["left out, since it has neither a status nor a description"].append(line)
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


def _rows(content: str, delimiter: str, width: int) -> list[tuple[int, list[str]]]:
    """Programs and spreadsheets quote cells. In a typed file a quote is just a character, and must swallow no rows."""
    lines = io.StringIO(content, newline=None).readlines()
    as_typed = [(number, line.rstrip("\n").split(delimiter)) for number, line in enumerate(lines, 1)]
    quoted = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    rows = []
    first_line = 1
    try:
        for cells in quoted:
            swallowed = as_typed[first_line : quoted.line_num]
            if any(len(row) >= width and any(map(spellings.status, row)) for _, row in swallowed):
                return as_typed
            rows.append((first_line, cells))
            first_line = quoted.line_num + 1
    except csv.Error:
        return as_typed
    return rows
