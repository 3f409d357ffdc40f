"""The rules of a segment in words, as `init` prints them and the brief repeats them."""

from arstate import layout, text
from arstate.log import spellings
from arstate.log.config import Config
from arstate.log.model import Segment


def measure(segment: Segment) -> str:
    if segment.config.no_metric:
        return "no metric: the checks alone decide"
    unit = f" in {text.plain(segment.unit, 16)}" if segment.unit else ""
    way = f"{segment.direction} is better" if segment.direction else "direction unknown"
    return f"{text.plain(segment.metric or 'an unnamed metric', 50)}{unit}, {way}"


def protected(config: Config, limit: int) -> str:
    names = [*config.protect, *config.named_files]
    names += [name for name in layout.SCRIPTS if name in config.command + config.checks and name not in names]
    if config.no_metric:
        names.append("tests (they may only gain lines)")
    return f"{text.listed(names, limit)}, and all outside the scope" if names else "all outside the scope"


def shell_timeout(segment: Segment) -> str:
    """What the baseline that was measured last says that one `arstate run` may take."""
    baselines = [run for run in segment.keeps if not run.is_experiment]
    seconds = spellings.count(baselines[-1].record.get("shell_timeout")) if baselines else None
    return f"Shell timeout for `arstate run`: at least {seconds} s ({seconds * 1000} ms)." if seconds else ""
