"""Other tools' logs. `sources` reads a file into sheets, and `convert` turns sheets into log records."""

from collections import defaultdict
from dataclasses import dataclass, field

from arstate.log.model import Record


@dataclass
class Sheet:
    """One segment as its file gives it. A row is a line number and its cells by column name."""

    rows: list[tuple[int, Record]] = field(default_factory=list)
    goal: str = ""
    metric: str | None = None
    unit: str = ""
    direction: str | None = None
    status_column: str | None = None  # None where each row may name its status in its own way
    # What the user should know of how lines were read, each with its lines.
    remarks: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
