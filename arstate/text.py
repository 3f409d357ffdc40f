"""Numbers, durations and users' text, as they are typed and as they are shown."""

import math
import re
from collections.abc import Iterable

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
# Of @name, #12, GitLab's !12, GH-12, a web address and an :emoji:.
_LINK_START = r"(?i)@(?=\w)|(?:[#!]|\bGH-)(?=[0-9])|:(?=//)|\bwww(?=\.)|(?<![\w:]):(?=[\w+-]+:)"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_ROUNDING_ERROR = 1e-12  # a smaller fraction comes from floating point, not from the code


def parse_number(typed: str) -> float:
    if not re.fullmatch(NUMBER, typed.strip()) or not math.isfinite(float(typed)):
        raise ValueError(f"'{plain(typed, 40)}' is not a finite number; write it like 12.5")
    return float(typed)


def parse_count(typed: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", typed.strip()):
        raise ValueError(f"'{plain(typed, 40)}' is not a count; write a whole number, like 20")
    return int(typed)


def parse_duration(typed: str) -> float:
    """Seconds, from `90`, `90s`, `5m` or `2h30m`."""
    part = r"([0-9]{1,9}(?:\.[0-9]+)?) *(ms|[dhms]) *"
    spelled = typed.strip().lower()
    if re.fullmatch(r"[0-9.]+", spelled):
        spelled += "s"
    if not re.fullmatch(f"(?:{part})+", spelled):
        raise ValueError(f"'{plain(typed, 40)}' is not a duration; write it like 90s, 5m or 2h30m")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, spelled))


def plain(value: object, limit: int = 0) -> str:
    """One line without terminal codes, cut to `limit` bytes."""
    line = " ".join(str(value).split())
    if not line.isprintable():
        line = "".join(c if c.isprintable() or c in "\u200c\u200d" else "?" for c in line)
    if limit and len(line.encode()) > limit:
        return line.encode()[: limit - 3].decode(errors="ignore").rstrip() + "..."
    return line


def block(value: str) -> str:
    """Several lines without terminal codes: colour codes go, other controls show as `?`."""
    value = re.sub(COLOUR, "", value).replace("\r\n", "\n")
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "?", value)


def tail(output: str, lines: int = 12) -> str:
    """The last few lines of a command's output, each of a readable length."""
    return "\n".join(line[:160] for line in block(output).strip().splitlines()[-lines:])[-1000:]


def no_markup(value: str) -> str:
    """One line that Markdown shows as typed, also in a table. An underscore inside a word is no markup."""
    line = re.sub(r"&(?=[\w#]+;)", "&amp;", plain(value))
    line = re.sub(r"<(?=[^\s=])", "&lt;", line)
    return re.sub(r"[\\`*~$|]|\](?=[(:\[])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def markdown(value: str) -> str:
    """The same for text that is pasted into a pull request, where it mentions nobody and links to nothing.

    GitHub looks for those after it has read the Markdown, so a backslash does not stop it. A space of no width does.
    """
    return re.sub(_LINK_START, r"\g<0>&#8203;", no_markup(value))


def listed(items: Iterable[object], limit: int = 200) -> str:
    """As many of the items as fit in about `limit` bytes, and a count of the rest."""
    everything = list(items)
    shown: list[str] = []
    for item in everything:
        if shown and len(", ".join([*shown, plain(item)]).encode()) > limit:
            return f"{', '.join(shown)} and {len(everything) - len(shown)} more"
        shown.append(plain(item, limit))
    return ", ".join(shown)


def number(value: float, unit: str = "") -> str:
    """Four significant digits, or all the digits of a large or whole number."""
    shown = f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0:.4g}"
    return f"{shown} {plain(unit, 16)}".rstrip()


def percent(fraction: float) -> str:
    """One decimal, or as many as show two digits of a change below 0.1%."""
    if abs(fraction) < _ROUNDING_ERROR:
        return "+0.0%"
    if abs(fraction) >= 10_000:
        return f"{fraction * 100:+.1e}%"
    decimals = 1 if abs(fraction) >= 0.001 else -1 - math.floor(math.log10(abs(fraction)))
    return f"{fraction:+.{decimals}%}"


def change(amount: float, interval: Iterable[float] = (), relative: bool = True) -> str:
    """`-11.7% [-13.5%, -10.1%]`. An interval with no width to show is left out."""
    show = percent if relative else "{:+.4g}".format
    ends = [show(end) for end in interval]
    return f"{show(amount)} [{', '.join(ends)}]" if len(set(ends)) == 2 else show(amount)


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'' if amount == 1 else 's'}"
