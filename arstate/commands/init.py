from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from arstate import layout, text
from arstate.commands import add_limits, positive, typed, words
from arstate.experiment import hooks, settings, start
from arstate.hosts import claim
from arstate.measure import metrics
from arstate.views import rules


def _name(typed: str) -> str:
    if not re.fullmatch(r"[^\s=]{1,100}", typed):
        raise ValueError("a metric's name is one word, such as parse_ms")
    return typed


def _limit(typed: str) -> str:
    return typed and metrics.Bound.parse(typed) and typed


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", help="what the session is for, in a few words")
    add("--metric", dest="metricName", type=typed(_name), metavar="NAME", help="the primary metric")
    add("--direction", dest="bestDirection", choices=("lower", "higher"), help="which way is better")
    add("--unit", dest="metricUnit", metavar="U", help="such as ms")
    add("--no-metric", action="store_true", default=None, help="the checks alone decide")
    add("--command", metavar="CMD", help="the benchmark; it prints `METRIC name=number` or ends with a bare number")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--pattern", type=typed(lambda s: s and metrics.parse_pattern(s)), help="instead: group 1 of its last match")
    source("--clock", choices=("wall", "cpu", ""), metavar="wall|cpu", help="instead: the command's own time")
    checks = parser.add_mutually_exclusive_group().add_argument
    checks("--checks", metavar="CMD", help="what must pass for a keep")
    checks("--no-checks", dest="checks", action="store_const", const="", help="keep without checks")
    add("--scope", action="append", metavar="PATH", help="what may be edited (a git pathspec; repeatable)")
    add("--protect", action="append", metavar="PATH", help="what may not, ignored files too (repeatable)")
    add("--limit", action="append", type=typed(_limit), metavar="EXPR", help="such as 'size<=105%%' (repeatable)")
    add("--holdout", metavar="CMD", help="the same metric on other inputs; a keep must win there too")
    add("--prepare", metavar="CMD", help="a build step outside the metric")
    add("--noisy", action="store_true", default=None, help="never take the metric for exact")
    add("--timeout", type=typed(positive(text.parse_duration)), help="for one execution (default: from the baseline)")
    add("--measure-for", type=typed(text.parse_duration), metavar="TIME", help="for one experiment's repeats (90s)")
    add("--launcher", metavar="PREFIX", help="measure through it, such as 'srun --gpus 1'")
    add_limits(parser)


def chosen(args: Namespace) -> dict[str, Any]:
    keys = (*settings.OF_THE_METRIC, *settings.OF_EXPERIMENTS, *settings.LIMITS)
    named = {key: value for key in keys if (value := getattr(args, key)) is not None}
    return {key: list(filter(None, value)) if isinstance(value, list) else value for key, value in named.items()}


def begin(folder: str, goal: str, named: dict[str, Any]) -> str:
    history, editable, outputs = start.start(folder, goal, named)
    return "\n".join([*rules.opening(history, editable, outputs), *hooks.around(folder, history)])


def main(args: Namespace) -> None:
    folder = layout.find() or os.path.realpath(".")
    print(begin(folder, words(args.goal, "goal"), chosen(args)))
    claim.claim(folder)
