"""The flags of the settings that `log/config.py` declares."""

import re
from argparse import ArgumentParser, Namespace
from typing import Any

from arstate import text
from arstate.cli.options import COUNT, DURATION, typed
from arstate.errors import Refused
from arstate.log.config import SETTINGS, Group, flag, names_in
from arstate.measure import metrics
from arstate.measure.bounds import Bound


def _word(value: str) -> str:
    if not re.fullmatch(r"[^\s=]{1,100}", value):
        raise ValueError("a metric's name is one word, such as parse_ms")
    return value


def _pattern(value: str) -> str:
    return value and metrics.parse_pattern(value)


def _bound(value: str) -> str:
    if value:
        Bound.parse(value)
    return value


# How a flag of each kind is read. An empty value clears the setting.
_KINDS: dict[str, dict[str, Any]] = {
    "text": {"metavar": "TEXT"},
    "command": {"metavar": "CMD"},
    "word": {"metavar": "NAME", "type": typed(_word)},
    "pattern": {"metavar": "REGEX", "type": typed(_pattern)},
    "direction": {"choices": ("lower", "higher")},
    "clock": {"metavar": "wall|cpu", "choices": ("wall", "cpu", "")},
    "duration": {"metavar": "TIME", "type": DURATION},
    "seconds": {"metavar": "TIME", "type": typed(text.parse_duration)},
    "count": {"metavar": "N", "type": COUNT},
    "number": {"metavar": "X", "type": typed(text.parse_number)},
    "paths": {"metavar": "PATH", "action": "append"},
    "bounds": {"metavar": "EXPR", "action": "append", "type": typed(_bound)},
    "switch": {"action": "store_true", "default": None},
}


def add_flags(parser: ArgumentParser, *groups: Group) -> None:
    for name in names_in(*groups):
        parser.add_argument(flag(name), help=SETTINGS[name].help, **_KINDS[SETTINGS[name].kind])


def chosen(args: Namespace, *groups: Group) -> dict[str, Any]:
    """The settings that were named on the command line."""
    named = {}
    for name in names_in(*groups):
        value = getattr(args, name)
        if value is not None:
            named[name] = tuple(filter(None, value)) if isinstance(value, list) else value
    if named.get("pattern") and named.get("clock"):
        raise Refused("--pattern is not allowed with --clock.", "Leave one of them out.")
    return named
