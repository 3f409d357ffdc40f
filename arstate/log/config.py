"""A segment's settings, as its config line holds them.

A setting is declared once, as a field of `Config`. Its flag, its help, its key in the log, the check of its type, and
whether it carries over to the next `init` all follow from that field.
"""

import dataclasses
import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from arstate.log import spellings

DEFAULT_BUDGET = 8 * 3600
DEFAULT_PATIENCE = 30


class Group(enum.Enum):
    """What a setting is about."""

    METRIC = enum.auto()  # what is measured
    BENCHMARK = enum.auto()  # how it is measured; `--no-metric` goes with neither of these two
    EXPERIMENT = enum.auto()  # any other setting of `run`
    LIMIT = enum.auto()  # when to stop; `on` and `loop` take these too
    INTERNAL = enum.auto()  # set by arstate, with no flag


class Setting(NamedTuple):
    group: Group
    kind: str  # a key of `_JSON_TYPES`, which also tells `cli/settings.py` how to read the flag
    help: str = ""
    key: str = ""  # in the log, if not the field's name
    remeasure: bool = False  # whether a change to it needs a new measurement of the baseline


_JSON_TYPES: dict[str, type] = {
    **dict.fromkeys(("text", "word", "command", "pattern", "direction", "clock"), str),
    **dict.fromkeys(("duration", "seconds", "count", "number"), float),
    **dict.fromkeys(("paths", "bounds"), list),
    "switch": bool,
}


def _field(group: Group, kind: str, help: str = "", key: str = "", remeasure: bool = False) -> Any:
    """An unset switch is False, an unset list empty, unset text "", and an unset number None."""
    default = {str: "", float: None, list: (), bool: False}[_JSON_TYPES[kind]]
    return dataclasses.field(default=default, metadata={"setting": Setting(group, kind, help, key, remeasure)})


@dataclass(frozen=True)
class Config:
    goal: str = _field(Group.INTERNAL, "text", key="name")
    metric: str = _field(Group.METRIC, "word", "the primary metric", "metricName", remeasure=True)
    unit: str = _field(Group.METRIC, "text", "such as ms", "metricUnit", remeasure=True)
    direction: str = _field(Group.METRIC, "direction", "which way is better", "bestDirection", remeasure=True)

    command: str = _field(Group.BENCHMARK, "command", "the benchmark; prints `METRIC name=number`", remeasure=True)
    pattern: str = _field(Group.BENCHMARK, "pattern", "instead: read group 1 of this regex", remeasure=True)
    clock: str = _field(Group.BENCHMARK, "clock", "instead: the command's own time", remeasure=True)
    limit: tuple[str, ...] = _field(Group.BENCHMARK, "bounds", "such as 'size<=105%%'", remeasure=True)
    holdout: str = _field(Group.BENCHMARK, "command", "the same metric on other inputs", remeasure=True)
    noisy: bool = _field(Group.BENCHMARK, "switch", "never take the metric for exact", remeasure=True)
    measure_for: float | None = _field(Group.BENCHMARK, "seconds", "for one experiment (default: by the benchmark)")
    proven_only: bool = _field(Group.BENCHMARK, "switch", "no `likely` keeps")

    no_metric: bool = _field(Group.EXPERIMENT, "switch", "the checks alone decide", remeasure=True)
    checks: str = _field(Group.EXPERIMENT, "command", "what must pass for a keep")
    scope: tuple[str, ...] = _field(Group.EXPERIMENT, "paths", "what may be edited: a git pathspec")
    protect: tuple[str, ...] = _field(Group.EXPERIMENT, "paths", "what may not, even if ignored or elsewhere")
    prepare: str = _field(Group.EXPERIMENT, "command", "a build step outside the metric", remeasure=True)
    install: str = _field(Group.EXPERIMENT, "command", "installs what the manifests name", remeasure=True)
    same: str = _field(Group.EXPERIMENT, "command", "prints results for inputs drawn from AUTORESEARCH_SEED")
    profile: str = _field(Group.EXPERIMENT, "command", "prints where the cost is")
    timeout: float | None = _field(Group.EXPERIMENT, "duration", "for one execution (default: from the baseline)")
    launcher: str = _field(Group.EXPERIMENT, "text", "measure through it: 'srun -n1 --gpus 1'", remeasure=True)

    budget: float | None = _field(Group.LIMIT, "duration", "stop after this long (default 8h)")
    max_runs: int | None = _field(Group.LIMIT, "count", "stop at this many experiments")
    patience: int | None = _field(Group.LIMIT, "count", "stop after this many runs without a keep (default 30)")
    target: float | None = _field(Group.LIMIT, "number", "stop when the best reaches this")

    session: str = _field(Group.INTERNAL, "text")  # the study's id, which names its private refs
    branch: str = _field(Group.INTERNAL, "text")
    base_branch: str = _field(Group.INTERNAL, "text")  # where the study began, and where `close` returns
    started: float | None = _field(Group.INTERNAL, "number")  # the budget counts from here
    earlier_runs: int | None = _field(Group.INTERNAL, "count")  # experiments of earlier segments that count here too
    named_files: tuple[str, ...] = _field(Group.INTERNAL, "paths")  # protected, because a command names them

    @property
    def measured(self) -> bool:
        """Whether `arstate run` decides here, as against results being reported."""
        return bool(self.session and self.scope)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Config":
        """A log is untrusted, so a setting of the wrong type is left unset."""
        values: dict[str, Any] = {}
        for name, setting in SETTINGS.items():
            value = record.get(setting.key or name)
            if _fits(setting, value):
                values[name] = tuple(value) if isinstance(value, list) else value
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        """The config line. Unset settings are left out, but for the unit, which other tools' readers need."""
        record: dict[str, Any] = {"type": "config"}
        for name, setting in SETTINGS.items():
            value = getattr(self, name)
            if name == "unit" or is_set(value):
                record[setting.key or name] = list(value) if isinstance(value, tuple) else value
        return record

    def differences(self, other: "Config") -> list[str]:
        """The names of the settings with a flag in which the two differ."""
        return [name for name in names_in(*FLAG_GROUPS) if getattr(self, name) != getattr(other, name)]

    def as_flags(self, names: list[str]) -> list[str]:
        """These settings as the words of an `init` line."""
        words = []
        for name in names:
            value = getattr(self, name)
            if value is True:
                words.append(flag(name))
            elif is_set(value):
                for item in value if isinstance(value, tuple) else [value]:
                    words += [flag(name), str(item)]
        return words


SETTINGS: dict[str, Setting] = {field.name: field.metadata["setting"] for field in dataclasses.fields(Config)}
FLAG_GROUPS = [group for group in Group if group is not Group.INTERNAL]


def names_in(*groups: Group) -> list[str]:
    return [name for name, setting in SETTINGS.items() if setting.group in groups]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def is_set(value: object) -> bool:
    return value is not False and value not in ("", (), None)


def mistyped(record: Mapping[str, Any]) -> list[str]:
    """The keys of a config line whose values have the wrong type."""
    keys = {setting.key or name: setting for name, setting in SETTINGS.items()}
    return [key for key, setting in keys.items() if key in record and not _fits(setting, record[key])]


def _fits(setting: Setting, value: object) -> bool:
    expected = _JSON_TYPES[setting.kind]
    if expected is float:
        return not isinstance(value, str) and spellings.number(value) is not None
    if isinstance(value, list):
        return expected is list and all(isinstance(item, str) for item in value)
    return isinstance(value, expected)
