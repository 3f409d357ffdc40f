"""The commands that work on the agent's edits."""

from argparse import ArgumentParser, Namespace

from arstate import files, layout, text
from arstate.agents.hosts import owner
from arstate.agents.loop import requests
from arstate.cli.options import prose
from arstate.errors import Refused
from arstate.experiment import edits, guard, hooks, trying
from arstate.experiment.run import Proposal, run
from arstate.log import progress
from arstate.session import access
from arstate.tree import names
from arstate.views import result


def run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("description", help="the idea, in a few words; - reads it from stdin")
    parser.add_argument("--lesson", metavar="TEXT", help="why it works: for the commit and the notes, if it is kept")
    parser.add_argument("--no-worse", action="store_true", help="keep a simplification that is within the margin")
    parser.add_argument("--proves", metavar="TEST_PATH", help="keep a fix only if this new test fails without it")


def run_command(args: Namespace) -> None:
    folder = layout.require()
    proposal = Proposal(prose(args.description, "description"), no_worse=args.no_worse)
    if args.lesson:
        proposal.lesson = prose(args.lesson, "lesson")
    with access.open_session(folder) as session:
        if args.proves and not session.config.no_metric:
            raise Refused("--proves is for sessions in which the checks alone decide.", "Use `init --no-metric`.")
        if args.proves:
            proposal.proves = guard.in_folder(folder, args.proves)
        owner.take_over(folder)
        recorded = run(session, proposal)

    history = session.history
    number = recorded.number
    print(result.line(history.current, recorded))
    if recorded.status in ("crash", "checks_failed"):
        print(text.tail(files.read_text(layout.saved_output(folder, recorded.record["attempt"]))) or "(no output)")
        print(f"Reverted. To fix it: `arstate retry {number}`; for more output: `arstate show {number}`.")
    elif recorded.reason == "void":
        print("No verdict; the edits are still in the tree.")
    for note in proposal.notes:
        print(f"note: {text.plain(note)}")
    if recorded.status == "keep" and (profile := files.read_text(folder / layout.PROFILE)):
        print(f"profile:\n{text.block(profile)}")
    print(result.next_step(history.current, progress.of(folder, history)))
    for line in hooks.around(folder, history, recorded):
        print(line)


def try_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=list(trying.SETTING_OF), default="checks", help="default: checks")


def try_command(args: Namespace) -> None:
    if worktree := layout.nearest(layout.SESSION_LINK):
        print(requests.ask(worktree, args.what))
        return
    with access.open_session(layout.require()) as session:
        print(trying.try_tree(session, args.what))


def retry_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="N", help="a run's number, or a commit that `discard` printed")
    parser.add_argument("--undo", action="store_true", help="put in the reverse of these keeps, for `run --no-worse`")


def retry_command(args: Namespace) -> None:
    with access.open_session(layout.require()) as session:
        changed = text.listed(edits.retry(session, args.runs, args.undo))
    if args.undo:
        print(f"{text.listed(args.runs)} undone in {changed}. `arstate run --no-worse` keeps that if nothing is lost.")
    else:
        print(f"{text.listed(args.runs)} back in the tree, in {changed}. Edit more, or `arstate run` it.")


def discard_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file or folder (default: every edit)")


def discard_command(args: Namespace) -> None:
    with access.open_session(layout.require()) as session:
        changes = edits.pending(session)
        chosen = set() if args.paths else changes.droppable
        for typed in args.paths:
            allowed = changes.droppable | changes.hidden
            # Refusals name paths from the session's folder, wherever the agent stands.
            spellings = (guard.in_folder(session.folder, typed), typed)
            matches = ({path for path in allowed if names.is_within(path, name)} for name in spellings)
            if not (within := next(filter(None, matches), None)):
                advice = "The user's own files and the benchmark's outputs are never dropped."
                raise Refused(f"{text.plain(typed)} has no edit to drop.", advice)
            chosen |= within
        way_back = edits.drop(session, changes, chosen)
    print(f"dropped {text.listed(sorted(chosen))}. {way_back}".rstrip() if chosen else "there are no edits to drop.")
