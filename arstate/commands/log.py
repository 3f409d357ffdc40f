from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from arstate import git, layout, session, text
from arstate.commands import session_folder, typed, words
from arstate.errors import Refused
from arstate.log import progress, writer
from arstate.log.model import STATUSES, Segment
from arstate.views import verdict


def _pair(typed: str) -> tuple[str, float]:
    name, equals, value = typed.partition("=")
    if not (name.strip() and equals):
        raise ValueError(f"'{text.plain(typed, 40)}' is not NAME=NUMBER")
    return name.strip(), text.parse_number(value)


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("description", help="what was tried; - reads it from stdin")
    add("--metric", type=typed(text.parse_number), metavar="X", help="the primary metric's value")
    add("--status", choices=STATUSES, help="default: keep if it beats the best, else discard")
    add("--metrics", type=typed(_pair), action="append", default=[], metavar="K=V", help="a secondary metric")
    add("--force", action="store_true", help="allow a keep that is worse than the best, or a missing secondary metric")


def _result(segment: Segment, args: Namespace) -> dict[str, Any]:
    metrics, status, best = dict(args.metrics), args.status, segment.best
    if status == "crash":
        return {"status": status, "metric": 0, "metrics": metrics}
    if args.metric is None:
        raise Refused("the result has no value.", "Add --metric X, or --status crash.")
    if status is None and segment.direction is None:
        raise Refused("the log does not say which direction is better.", "Add --status, or run `arstate init`.")
    gain = 1.0
    if best and best.metric is not None:
        gain = (args.metric - best.metric) * (1 if segment.direction == "higher" else -1)
    status = status or ("keep" if gain > 0 else "discard")
    if status == "keep" and segment.measured:
        raise Refused(
            "arstate measures this segment, so a keep cannot be typed.", "Make the edit and `arstate run` it."
        )
    if status == "keep" and gain < 0 and best and not args.force:
        problem = f"{args.metric:g} is worse than the best, {best.metric:g} in run {best.number}."
        raise Refused(problem, "Log it as a discard, or add --force.")
    last = next((run for run in reversed(segment.runs) if run.metric is not None), None)
    if last and not args.force and (missing := [name for name in last.metrics if name not in metrics]):
        raise Refused(f"this segment tracks {text.listed(missing)} too.", "Add --metrics NAME=X for each, or --force.")
    return {"status": status, "metric": args.metric, "metrics": metrics}


def main(args: Namespace) -> None:
    description, folder = words(args.description, "description"), session_folder()
    repo = git.find(folder)
    commit = (repo and repo.resolve("HEAD")) or writer.NO_COMMIT
    with session.writing(folder, repo=repo) as history:
        if not history.segments:
            raise Refused(f"{os.path.join(folder, layout.LOG)} has no config line.", "Run `arstate init` first.")
        record = {"commit": commit[:7], **_result(history.current, args), "description": description, "reported": True}
        writer.append(folder, history, [record])
    print(verdict.line(history.current, history.runs[-1]))
    print(verdict.standing(history.current, progress.of(folder, history)))
    if history.unreadable:
        print(f"note: line {text.listed(history.unreadable, 30)} of the log is unreadable; see `arstate check`.")
