from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from arstate import files, git, layout, locks, session, text
from arstate.commands import Parser, add_agent, add_limits, chosen_limits, init, positive, typed
from arstate.errors import Refused, Stopped
from arstate.experiment import audit, final, journal, pausing
from arstate.hosts import agents
from arstate.log import progress, reader
from arstate.loop import setup
from arstate.loop.driver import Driver, driving, say
from arstate.measure import process
from arstate.turns import Turns
from arstate.views import html

MAX_WORKERS = 64


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", nargs="?", help="what to improve; in a session that exists, more guidance for the agents")
    add_agent(parser, required=True)
    add_limits(parser)
    add("--max-cost", type=typed(positive(text.parse_number)), metavar="DOLLARS", help="stop when this is spent")
    add("--fix-attempts", type=typed(text.parse_count), default=3, metavar="N", help="repair turns after a crash (3)")
    add("--workers", type=typed(positive(text.parse_count)), default=1, metavar="N", help="agents at once (1)")
    add("--launcher", metavar="PREFIX", help="measure through it, such as 'srun --gpus 1'")


def main(args: Namespace) -> None:
    if args.workers > MAX_WORKERS:
        raise Refused(f"--workers is at most {MAX_WORKERS}.", "Name fewer.")
    process.interrupt_on_signals()
    turns = Turns(
        agents.Agent(args.agent, args.model, args.agent_command), args.turn_timeout, args.max_cost, args.workers
    )
    folder, limits = layout.find() or os.path.realpath("."), chosen_limits(args)
    repo = journal.repository(folder)
    locks.refuse_if_driven(folder)
    segment, guidance = reader.load(folder).current, args.goal or ""
    launcher = {} if args.launcher is None else {"launcher": args.launcher}
    if not segment.measured:
        _set_up(folder, args.goal or segment.goal, turns, {**limits, **launcher})
        guidance = ""  # it is the objective now
    with driving(repo):
        segment = session.read(folder, repo).current
        if launcher and args.launcher != segment.config.get("launcher", ""):
            say(init.begin(folder, segment.goal, {**limits, **launcher}))  # other machines need a baseline of their own
        now = _drive(repo, turns, limits, guidance, args)
        say(f"{now.state}: {now.why}" if now.state != "active" else "finished: --max-cost is spent")
        try:
            if now.state != "paused":
                with journal.opened(folder) as lab:
                    say("\n" + final.finalize(lab)[0])
        finally:
            history, path = session.read(folder, repo), final.report_path(folder, "html")
            page = html.render(history, audit.diffs(folder, html.wants_diffs(history)))
            files.write(path, page.encode(errors="replace"))
            say(f"{turns.cost()}. Report: {text.plain(path)}")


def _drive(repo: git.Repo, turns: Turns, limits: dict[str, Any], guidance: str, args: Namespace) -> progress.Progress:
    try:
        for line in pausing.on(repo.folder, limits):
            say(line)
    except Stopped:
        history = session.read(repo.folder, repo)
        if history.events and history.events[-1]["type"] == "final":
            raise
        return progress.Progress(progress.tally(history, limits))  # only the report is still owed
    return Driver(repo, turns, args.workers, args.fix_attempts, guidance).drive()


def _set_up(folder: str, goal: str, turns: Turns, fixed: dict[str, Any]) -> None:
    if not goal:
        goal = _interview(fixed)

    def begin(words: list[str]) -> str:
        parser = Parser("arstate init", "")
        init.arguments(parser)
        proposed = parser.parse_args([word for word in words if word not in ("-h", "--help")])
        if not (
            proposed.scope
            and (proposed.command or proposed.no_metric or os.path.exists(os.path.join(folder, layout.BENCHMARK)))
        ):
            raise Refused("the line has no benchmark or no scope.", "Give --command and --scope.")
        return init.begin(folder, proposed.goal, init.chosen(proposed) | fixed)

    setup.set_up(folder, goal, turns, say, begin)
    if not os.path.exists(objective := os.path.join(folder, layout.OBJECTIVE)):
        files.write(objective, f"# Objective\n\n{goal}\n".encode(errors="replace"))


def _interview(fixed: dict[str, Any]) -> str:
    """Ask for the goal, and put the times into `fixed`."""
    if not sys.stdin.isatty():
        raise Refused("there is no session here, and no goal.", "Name one: `arstate loop 'make the tests faster' ...`.")
    try:
        while not (goal := input("What should be improved (a file or folder, and by what measure)? ").strip()):
            pass
        for key, question in (
            ("timeout", "Time per run (Enter: from the baseline)? "),
            ("budget", "Total time (8h)? "),
        ):
            while key not in fixed and (answer := input(question).strip()):
                try:
                    fixed[key] = positive(text.parse_duration)(answer)
                except ValueError as error:
                    print(error)
        notes = input("Any notes on strategy? ").strip()
    except EOFError:
        raise Refused("the questions were not answered.", "Name the goal on the command line.") from None
    return goal + f"\n\nStrategy: {notes}" * bool(notes)
