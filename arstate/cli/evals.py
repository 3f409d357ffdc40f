"""`arstate evals`: score a skill, in a form that a session can use as its benchmark."""

import os
import statistics
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from arstate import layout, text
from arstate.agents.evals import cases, rounds, work
from arstate.agents.hosts import agents
from arstate.agents.turns import Turns
from arstate.cli.options import COUNT, DURATION, add_agent, typed
from arstate.errors import Refused
from arstate.measure import process

LONGEST_OUTAGE = 3600  # seconds, where no budget is given
MOST_ERRORS = 3


def evals_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("skill", type=Path, metavar="SKILL_DIR", help="a folder with SKILL.md and evals/evals.json")
    add("--evals", type=Path, metavar="PATH", help="the evals.json, if it lies elsewhere")
    add_agent(parser, required=False)
    add("--split", choices=("all", "visible", "holdout"), default="all", help="from 6 cases on, a third is held out")
    add("--out", metavar="DIR", help="for rounds (default: AUTORESEARCH_OUT, else SKILL_DIR-workspace)")
    add("--workers", type=COUNT, default=4, metavar="N", help="agents at once (4)")
    add("--cases-per-grader", type=COUNT, default=1, metavar="N", help="how many one agent grades (1)")
    add("--budget", type=DURATION, metavar="TIME", help="give up after this long")
    add("--tasks", action="store_true", help="start no agent: lay out a round for the host's own sub-agents")
    add("--collect", action="store_true", help="start no agent: add up the latest round")
    add("--wait", type=typed(text.parse_duration), default=0, metavar="TIME", help="for the gradings, with --collect")


def evals_command(args: Namespace) -> None:
    process.interrupt_on_signals()
    skill = cases.locate(args.skill, args.evals)
    chosen = cases.load(skill, args.split)
    out = Path(args.out or os.environ.get("AUTORESEARCH_OUT") or f"{args.skill.resolve()}-workspace").resolve()
    if out.is_relative_to(skill.folder) and not layout.is_session_file(f"{out.relative_to(skill.folder)}/"):
        raise Refused("--out is inside the skill, where the next agent would see the gradings.", "Name another folder.")
    if args.tasks:
        this_round = rounds.Round.lay_out(out, skill, chosen)
        print(f"tasks for sub-agents: {text.plain(this_round.folder)}/eval-*/task.md", flush=True)
        if not args.collect:
            return
    elif args.collect:
        this_round = rounds.Round.latest(out, skill, chosen)
    else:
        turns = _turns(args)
        this_round = rounds.Round.lay_out(out, skill, chosen)
        work.carry_out(this_round, chosen, turns, args.workers, args.cases_per_grader)

    deadline = time.monotonic() + args.wait
    while time.monotonic() < deadline and any(map(this_round.awaited, chosen)):
        time.sleep(0.5)
    time.sleep(min(args.wait, 0.5))  # the last grading may be half written
    _report(this_round, chosen)


def _turns(args: Namespace) -> Turns:
    host = None if args.agent_command else args.agent or agents.detect()
    if not host and not args.agent_command:
        raise Refused("there is no agent to start.", "Name --agent or --agent-command, or use --tasks and --collect.")
    turns = Turns(agents.Agent(host, args.model, args.agent_command), args.turn_timeout)
    turns.most_errors = MOST_ERRORS
    if args.budget:
        turns.deadline = time.time() + args.budget
    else:
        # A session's experiment may run past the budget's end, but it must not wait past it.
        turns.retry_until = float(os.environ.get("AUTORESEARCH_DEADLINE") or time.time() + LONGEST_OUTAGE)
    return turns


def _report(this_round: rounds.Round, chosen: list[cases.Case]) -> None:
    graded = {case.id: this_round.add_up(case) for case in chosen}
    for name, grades in graded.items():
        for grade in grades:
            if not grade.passed:
                print(f"case {name} failed: {text.plain(grade.text, 200)} ({text.plain(grade.evidence, 200)})")
    for name, grades in graded.items():
        print(f"METRIC eval_{name}={rounds.pass_rate(grades):.6g}")
    print(f"METRIC pass_rate={statistics.fmean(map(rounds.pass_rate, graded.values())):.6g}")
