"""The commands that begin, pause and end a study."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from arstate import layout, locks, text
from arstate.agents.hosts import owner
from arstate.cli import settings as flags
from arstate.cli.options import prose
from arstate.errors import Refused
from arstate.experiment import closing, finalize, hooks, pausing, settings, start, workspace
from arstate.log import progress, reader
from arstate.log.config import FLAG_GROUPS, Group, names_in
from arstate.session import access
from arstate.session.brief import brief
from arstate.views import opening, report

SHOWN_DIFF = 2000  # characters; the report's file has all of it


def init_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("goal", help="what the session is for, in a few words")
    flags.add_flags(parser, *FLAG_GROUPS)
    parser.add_argument("--no-checks", action="store_true", help="keep without checks")
    parser.epilog = "--scope, --protect and --limit may be repeated. An empty value clears a setting."


def init_settings(args: Namespace) -> settings.Chosen:
    chosen = flags.chosen(args, *FLAG_GROUPS)
    if args.no_checks and args.checks:
        raise Refused("--no-checks is not allowed with --checks.", "Leave one of them out.")
    return chosen | {"checks": ""} if args.no_checks else chosen


def begin(folder: Path, goal: str, chosen: settings.Chosen) -> None:
    locks.refuse_if_driven(folder)
    history = reader.load(folder)
    config = settings.resolve(folder, history, goal, chosen)
    inherited = config.as_flags([name for name in names_in(Group.BENCHMARK, Group.EXPERIMENT) if name not in chosen])
    if history.current.config.measured and inherited and goal != history.current.goal:
        print(f"carried over from the last goal: {text.plain(shlex.join(inherited), 600)}", flush=True)
    opened = start.start(folder, config)
    lines = opening.render(opened, progress.of(folder, opened.history))
    print("\n".join(lines + hooks.around(folder, opened.history)), flush=True)


def init_command(args: Namespace) -> None:
    folder = layout.find() or Path.cwd()
    begin(folder, prose(args.goal, "goal"), init_settings(args))
    owner.take_over(folder)


def on_arguments(parser: ArgumentParser) -> None:
    flags.add_flags(parser, Group.LIMIT)


def on_command(args: Namespace) -> None:
    for name, advice in layout.OTHER_TOOLS.items():
        if not layout.find() and layout.nearest(name):
            takeover = layout.skill("references/takeover.md")
            raise Refused("there is no session of arstate's here.", f"{advice}, as {takeover} says.")
    folder = layout.require()
    owner.take_over(folder)
    lines = pausing.on(folder, flags.chosen(args, Group.LIMIT))
    print("\n".join([*lines, brief(folder), *hooks.around(folder, reader.load(folder))]))


def off_command(args: Namespace) -> None:
    print(pausing.off(layout.require()))


def finalize_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="in a workspace: bring the best back to the original")


def finalize_command(args: Namespace) -> None:
    with access.open_session(layout.require()) as session:
        if args.apply:
            workspace.due(session)  # to refuse before measuring
        if not args.apply or finalize.objection(session):
            review = finalize.finalize(session)
            diff = review.diff
            if len(diff) > SHOWN_DIFF:
                diff = diff[:SHOWN_DIFF].rpartition("\n")[0] + "\n[the rest is in the file]"
            print(report.render(session.history, review, text.plain))
            print(f"## Diff\n\n{text.block(diff).rstrip() or 'None.'}")
            print(f"\nThe whole report: {text.plain(session.folder / layout.REPORT)}")
        if args.apply and (objection := finalize.objection(session)):
            raise Refused(f"{objection}, so it is not applied.", "See the report.", "The original is untouched.")
        if args.apply:
            print(workspace.apply(session))


def close_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--delete", action="store_true", help="remove the archive and the private refs too")


def close_command(args: Namespace) -> None:
    if layout.find() or not args.delete:
        folder = layout.require()
        locks.refuse_if_driven(folder)
        print(" ".join(closing.close(folder)).strip())
    if args.delete:
        print(closing.delete_latest(Path()))


def workspace_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="a repository or a plain folder")


def workspace_command(args: Namespace) -> None:
    print("\n".join(workspace.create(args.path)))
    print("Work there, from `arstate init` on. `arstate finalize --apply` brings the best back.")
