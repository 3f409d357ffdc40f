"""`arstate loop`: set a session up if there is none, drive it until a limit, and report."""

import math
import os
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.agents.hosts.agents import Agent
from arstate.agents.loop import setup
from arstate.agents.loop.driver import Driver, driving, say
from arstate.agents.loop.judge import Judge, Slot
from arstate.agents.turns import Turns
from arstate.cli import session as session_commands
from arstate.cli import settings as flags
from arstate.cli.options import COUNT, Parser, add_agent, positive, typed
from arstate.errors import Refused, Stopped
from arstate.experiment import finalize, pausing
from arstate.experiment.settings import Chosen
from arstate.log import progress, reader
from arstate.log.config import DEFAULT_BUDGET, Group
from arstate.measure import process
from arstate.session import access, audit, recording
from arstate.tree.git import Repo
from arstate.views import html, report
from arstate.views.summary import Summary

MAX_WORKERS = 64


def _devices(value: str) -> list[str]:
    devices = [device.strip() for device in value.split(",")]
    if not all(re.fullmatch(r"[\w/-]+", device) for device in devices) or len(set(devices)) < len(devices):
        raise ValueError("name each device once, like 0,1")
    return devices


def loop_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("goal", nargs="?", help="what to improve; in a session that exists, more guidance for the agents")
    add_agent(parser, required=True)
    flags.add_flags(parser, Group.LIMIT)
    add("--max-cost", type=typed(positive(text.parse_number)), metavar="DOLLARS", help="stop when this is spent")
    add("--fix-attempts", type=typed(text.parse_count), default=3, metavar="N", help="repair turns after a crash (3)")
    add("--workers", type=COUNT, metavar="N", help="agents at once (default: 1, or one for each GPU)")
    add("--launcher", metavar="PREFIX", help="measure through it, such as 'srun -n1 --gpus 1'")
    slots = parser.add_mutually_exclusive_group()
    slots.add_argument("--gpus", type=typed(_devices), metavar="0,1", help="one measurement at a time on each")
    slots.add_argument("--slots", type=COUNT, metavar="N", help="measurements at once (with a launcher: --workers)")


def loop_command(args: Namespace) -> None:
    args.workers = args.workers or len(args.gpus or ()) or args.slots or 1
    if args.workers > MAX_WORKERS:
        raise Refused(f"--workers is at most {MAX_WORKERS}.", "Name fewer.")
    if args.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = args.gpus[0]  # for the baseline and the final measurement
    process.interrupt_on_signals()
    process.stay_awake()
    turns = Turns(Agent(args.agent, args.model, args.agent_command), args.turn_timeout, args.max_cost, args.workers)
    folder = layout.find() or Path.cwd()
    repo = access.repository(folder)
    locks.refuse_if_driven(folder)

    limits = flags.chosen(args, Group.LIMIT)
    fixed = limits if args.launcher is None else limits | {"launcher": args.launcher}
    guidance = args.goal or ""
    segment = reader.load(folder).current
    if not segment.config.measured:
        _set_up(folder, args.goal or segment.goal, turns, dict(fixed))
        guidance = ""  # it is the objective now
    with driving(repo):
        config = recording.read(folder, repo).current.config
        if args.launcher not in (None, config.launcher):  # other machines need a baseline of their own
            session_commands.begin(folder, config.goal, fixed)
        now = _drive(repo, turns, limits, guidance, args)
        say(f"{now.state}: {now.why}" if now.state != "active" else "finished: --max-cost is spent")
        try:
            if now.state != "paused":
                _finalize(repo)
        finally:
            say(f"{turns.cost()}. Report: {text.plain(_write_page(repo))}")


def _slots(args: Namespace, launcher: str) -> list[Slot]:
    if args.gpus:
        return [{"CUDA_VISIBLE_DEVICES": device} for device in args.gpus]
    return [{}] * (args.slots or (args.workers if launcher else 1))


def _drive(repo: Repo, turns: Turns, limits: Chosen, guidance: str, args: Namespace) -> progress.Progress:
    try:
        for line in pausing.on(repo.folder, limits):
            say(line)
    except Stopped:
        history = recording.read(repo.folder, repo)
        if history.events and history.events[-1]["type"] == "final":
            raise
        return progress.of(repo.folder, history, pausing.extension(repo.folder, history, limits))  # the report is owed
    judge = Judge(repo, _slots(args, reader.load(repo.folder).current.config.launcher))
    return Driver(judge, turns, args.workers, args.fix_attempts, guidance).drive()


def _finalize(repo: Repo) -> None:
    with Judge(repo, []).main() as (session, _):
        review = finalize.finalize(session)
        say("\n" + report.render(session.history, review, text.plain))


def _write_page(repo: Repo) -> Path:
    history = recording.read(repo.folder, repo)
    page = layout.private(repo.folder, "report.html")
    files.write(page, html.render(Summary(history), audit.diffs(repo.folder, html.wants_diffs(history))))
    return page


def _set_up(folder: Path, goal: str, turns: Turns, fixed: Chosen) -> None:
    if found := setup.other_tools_files(folder):
        goal = goal or f"Carry on with the goal in {found}."
    goal = goal or _interview(fixed)

    def begin(words: list[str]) -> None:
        parser = Parser("arstate init", "")
        session_commands.init_arguments(parser)
        proposed = parser.parse([word for word in words if word not in ("-h", "--help")])
        if not (proposed.scope and (proposed.command or proposed.no_metric or (folder / layout.BENCHMARK).exists())):
            raise Refused("the line has no benchmark or no scope.", "Give --command and --scope.")
        session_commands.begin(folder, proposed.goal, session_commands.init_settings(proposed) | fixed)

    turns.deadline = time.time() + fixed.get("budget", DEFAULT_BUDGET)
    setup.set_up(folder, goal, turns, begin)
    turns.deadline = math.inf  # from here on the driver ends the turns, when the session's budget is spent
    if not (folder / layout.OBJECTIVE).exists():
        files.write(folder / layout.OBJECTIVE, f"# Objective\n\n{goal}\n")


def _interview(fixed: Chosen) -> str:
    """Ask for the goal, and put the times into `fixed`."""
    if not sys.stdin.isatty():
        raise Refused("there is no session here, and no goal.", "Name one: `arstate loop 'make the tests faster' ...`.")
    questions = {"timeout": "Time per run (Enter: from the baseline)? ", "budget": "Total time (8h)? "}
    try:
        goal = ""
        while not goal:
            goal = input("What should be improved (a file or folder, and by what measure)? ").strip()
        for name, question in questions.items():
            while name not in fixed and (answer := input(question).strip()):
                try:
                    fixed[name] = positive(text.parse_duration)(answer)
                except ValueError as error:
                    print(error)
        notes = input("Any notes on strategy? ").strip()
    except EOFError:
        raise Refused("the questions were not answered.", "Name the goal on the command line.") from None
    return f"{goal}\n\nStrategy: {notes}" if notes else goal
