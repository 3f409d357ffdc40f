"""`arstate log`, `note` and `show`: add a result or a lesson, and look at a run."""

from argparse import ArgumentParser, Namespace

from arstate import files, layout, text
from arstate.cli.options import COUNT, prose, typed
from arstate.errors import Refused
from arstate.log import progress, reader, spellings, writer
from arstate.log.model import STATUSES, Record, Segment
from arstate.session import audit, recording
from arstate.tree import git
from arstate.views import result


def log_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("description", help="what was tried; - reads it from stdin")
    add("--metric", type=typed(text.parse_number), metavar="X", help="the primary metric's value")
    add("--status", choices=STATUSES, help="default: keep if it beats the best, else discard")
    add("--metrics", type=typed(_named_number), action="append", default=[], metavar="K=V", help="a secondary metric")
    add("--force", action="store_true", help="allow a keep that is worse than the best, or a missing secondary metric")


def _named_number(argument: str) -> tuple[str, float]:
    name, equals, value = argument.partition("=")
    if not (name.strip() and equals):
        raise ValueError(f"'{text.plain(argument, 40)}' is not NAME=NUMBER")
    return name.strip(), text.parse_number(value)


def log_command(args: Namespace) -> None:
    record: Record = {"description": prose(args.description, "description"), "metrics": dict(args.metrics)}
    folder = layout.require()
    repo = git.find(folder)
    if head := repo and repo.resolve("HEAD"):
        record["commit"] = head[:7]
    with recording.writing(folder, repo=repo) as history:
        if not history.segments:
            raise Refused(f"{folder / layout.LOG} has no config line.", "Run `arstate init` first.")
        if args.status == "crash":
            record.update(status="crash", metric=0)
        else:
            record.update(status=_status(history.current, args), metric=args.metric)
        writer.append(folder, history, [{**record, "reported": True}])
    print(result.line(history.current, history.runs[-1]))
    print(result.next_step(history.current, progress.of(folder, history)))
    if history.unreadable:
        print(f"note: line {text.listed(history.unreadable, 30)} of the log is unreadable; see `arstate check`.")


def _status(segment: Segment, args: Namespace) -> str:
    """The status of a reported value, unless the report looks like a mistake."""
    if args.metric is None:
        raise Refused("the result has no value.", "Add --metric X, or --status crash.")
    if args.status is None and segment.direction is None:
        raise Refused("the log does not say which direction is better.", "Add --status, or run `arstate init`.")
    best = segment.best
    status = args.status or ("discard" if best and segment.gain(args.metric, best) <= 0 else "keep")
    if status == "keep" and segment.measured:
        raise Refused("arstate measures here, so a keep cannot be typed.", "Make the edit and `arstate run` it.")
    if args.force:
        return status
    if status == "keep" and best and segment.gain(args.metric, best) < 0:
        problem = f"{args.metric:g} is worse than the best, {best.metric:g} in run {best.number}."
        raise Refused(problem, "Log it as a discard, or add --force.")
    tracked = next((run.metrics for run in reversed(segment.runs) if run.metric is not None), {})
    if missing := [name for name in tracked if name not in dict(args.metrics)]:
        raise Refused(f"this segment tracks {text.listed(missing)} too.", "Add --metrics NAME=X for each, or --force.")
    return status


def note_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", help="what the last run taught; - reads it from stdin")
    parser.add_argument("--run", type=COUNT, metavar="N", help="an earlier run to put it on")


def note_command(args: Namespace) -> None:
    folder = layout.require()
    if args.run and not reader.load(folder).find(args.run):
        raise Refused(f"there is no run {args.run}.", "`arstate dashboard` lists the runs.")
    number = recording.note(folder, prose(args.text, "note"), run=args.run)
    print(f"noted on #{number}" if number else "noted")


def show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("number", type=typed(lambda n: text.parse_count(n.lstrip("#"))), metavar="N", help="the run")


def show_command(args: Namespace) -> None:
    folder = layout.require()
    history = reader.load(folder)
    run = history.find(args.number)
    if run is None:
        raise Refused(f"there is no run {args.number}.", "`arstate dashboard` lists the runs.")
    print(result.line(history.segments[run.segment], run))
    print(text.block(run.description))
    if run.metrics:
        print(", ".join(result.secondary(run)))
    for side, values in spellings.mapping(run.record.get("samples")).items():
        print(text.plain(f"samples of the {side}: {values}", 600))
    for lesson in history.notes().get(run.number, []):
        print(f"lesson: {text.block(lesson)}")
    sections = {
        "detail": run.detail,
        "files set aside in": spellings.string(run.record.get("set_aside")),
        "diff": audit.diffs(folder, [run], 1_000_000).get(run.number) or spellings.string(run.record.get("diff")),
        "end of the output": files.read_text(layout.saved_output(folder, run.record.get("attempt"))),
    }
    for title, body in sections.items():
        if body:
            print(f"\n{title}:\n{text.block(body).rstrip()}")
