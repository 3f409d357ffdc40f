from __future__ import annotations

import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor

from arstate import files, layout, text
from arstate.commands import add_agent, positive, typed
from arstate.errors import Refused
from arstate.evals import cases, rounds
from arstate.evals.cases import Case
from arstate.evals.rounds import Round
from arstate.hosts import agents
from arstate.loop.turns import Turns
from arstate.measure import process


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
        found = _with_agents(args, out, skill, chosen)
    if args.collect or not args.tasks:
        deadline = time.monotonic() + args.wait
        while time.monotonic() < deadline and any(found.awaited(case) for case in chosen):
            time.sleep(0.5)
        time.sleep(min(args.wait, 0.5))  # the last grading may be half written
        _report(found, chosen)


def _with_agents(args: Namespace, out: str, skill: str, chosen: list[Case]) -> Round:
    named = agents.Agent(args.agent, args.model, args.agent_command)
    agent = named if args.agent or args.agent_command else agents.detect()
    if agent is None:
        raise Refused("there is no agent to start.", "Name --agent or --agent-command, or use --tasks and --collect.")
    turns, found = Turns(agent._replace(model=args.model), args.turn_timeout), Round.lay_out(out, skill, chosen)

    def ask(case: Case, prompt: str) -> str:
        question = files.read(found.file(case, prompt)).decode()
        reply = turns.take(question, found.desk(case), lambda line: print(line, file=sys.stderr), lambda: None)
        if reply.failure:
            mend = "If this shell cannot start agents, use --tasks and --collect with the host's sub-agents."
            raise Refused(f"the agent failed on case {case.id}: {reply.detail}.", mend, "There is no score.")
        return reply.text

    def do(case: Case) -> None:
        files.write(found.desk(case, "transcript.md"), ask(case, "task.md").encode(errors="replace"), sync=False)
        shutil.rmtree(found.desk(case, "skill"), ignore_errors=True)  # the skill's own words are no evidence
        if case.expectations:
            reply = ask(case, "grade.md")
            reply = reply if rounds.verdicts(reply, case) else ask(case, "grade.md")
            files.write(found.file(case, "grading.json"), reply.encode(errors="replace"), sync=False)

    with ThreadPoolExecutor(args.workers) as pool:
        try:
            list(pool.map(do, chosen))
        except BaseException:
            turns.cancel.set()
            pool.shutdown(cancel_futures=True)
            for case in chosen:
                shutil.rmtree(found.desk(case), ignore_errors=True)
            raise
    return found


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
