from __future__ import annotations

import os
import time
from argparse import ArgumentParser, Namespace

from arstate import layout, text
from arstate.commands import add_agent, positive, typed
from arstate.errors import Refused
from arstate.evals import cases, work
from arstate.evals.cases import Case
from arstate.evals.rounds import Round
from arstate.hosts import agents
from arstate.measure import process
from arstate.turns import Turns


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("skill", metavar="SKILL_DIR", help="a folder with SKILL.md and evals/evals.json")
    add_agent(parser, required=False)
    add("--split", choices=("all", "visible", "holdout"), default="all", help="from 6 cases on, a third is held out")
    add("--out", metavar="DIR", help="for rounds (default: AUTORESEARCH_OUT, else SKILL_DIR-workspace)")
    add("--workers", type=typed(positive(text.parse_count)), default=4, metavar="N", help="cases at once (4)")
    add("--tasks", action="store_true", help="start no agent: lay out a round for the host's own sub-agents")
    add("--collect", action="store_true", help="start no agent: add up the latest round")
    add("--wait", type=typed(text.parse_duration), default=0, metavar="TIME", help="for the gradings, with --collect")


def main(args: Namespace) -> None:
    process.interrupt_on_signals()
    skill = os.path.realpath(args.skill)
    chosen = cases.load(skill, args.split)
    out = os.path.abspath(args.out or os.environ.get("AUTORESEARCH_OUT") or skill + "-workspace")
    if os.path.commonpath([out, skill]) == skill and not layout.is_session_file(os.path.relpath(out, skill) + "/"):
        raise Refused("--out is inside the skill, where the next agent would see the gradings.", "Name another folder.")
    if args.tasks:
        found = Round.lay_out(out, skill, chosen)
        print(f"tasks for sub-agents: {text.plain(found.folder)}/eval-*/task.md", flush=True)
    elif args.collect:
        found = Round.latest(out, skill, chosen)
    else:
        turns, found = _turns(args), Round.lay_out(out, skill, chosen)
        work.carry_out(found, chosen, turns, args.workers)
    if args.collect or not args.tasks:
        deadline = time.monotonic() + args.wait
        while time.monotonic() < deadline and any(found.awaited(case) for case in chosen):
            time.sleep(0.5)
        time.sleep(min(args.wait, 0.5))  # the last grading may be half written
        _report(found, chosen)


def _turns(args: Namespace) -> Turns:
    named = agents.Agent(args.agent, args.model, args.agent_command)
    agent = named if args.agent or args.agent_command else agents.detect()
    if agent is None:
        raise Refused("there is no agent to start.", "Name --agent or --agent-command, or use --tasks and --collect.")
    return Turns(agent._replace(model=args.model), args.turn_timeout)


def _report(found: Round, chosen: list[Case]) -> None:
    gradings = {case.id: found.grading(case) for case in chosen}
    for name, grading in gradings.items():
        for item in grading["expectations"]:
            if not item["passed"]:
                print(f"case {name} failed: {text.plain(item['text'], 200)} ({text.plain(item['evidence'], 200)})")
    rates = {name: grading["summary"]["pass_rate"] for name, grading in gradings.items()}
    for name, rate in rates.items():
        print(f"METRIC eval_{name}={rate:.6g}")
    print(f"METRIC pass_rate={sum(rates.values()) / len(rates):.6g}")
