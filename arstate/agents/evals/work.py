"""Have a round done and graded by fresh agents."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arstate import files, text
from arstate.agents.evals import rounds
from arstate.agents.evals.cases import Case
from arstate.agents.turns import Turns
from arstate.errors import Refused


def carry_out(this_round: rounds.Round, cases: list[Case], turns: Turns, workers: int, per_grader: int) -> None:
    def ask(about: list[Case], prompt: str, folder: Path, undo: bool = False) -> str:
        def drop_outputs() -> None:
            if undo:  # a failed try's files must not earn the next one's marks
                shutil.rmtree(folder / "outputs", ignore_errors=True)
                (folder / "outputs").mkdir(exist_ok=True)

        reply = turns.take(prompt, folder, lambda line: print(line, file=sys.stderr), drop_outputs)
        if reply.failure:
            problem = f"the agent failed on case {text.listed(case.id for case in about)}: {reply.detail}."
            advice = "If this shell cannot start agents, use --tasks and --collect with the host's sub-agents."
            raise Refused(problem, advice, "There is no score.")
        return reply.text

    def do(case: Case) -> None:
        work = this_round.work(case)
        answer = ask([case], files.read_text(this_round.results(case) / "task.md"), work, undo=True)
        files.write(work / rounds.TRANSCRIPT, answer, sync=False)
        shutil.rmtree(work / "skill", ignore_errors=True)  # the skill's own words are no evidence

    def grade(group: list[Case]) -> None:
        folder = Path(os.path.commonpath([this_round.work(case) for case in group]))
        expectations = [said for case in group for said in case.expectations]
        for _ in range(2):
            if grades := rounds.read_grades(ask(group, this_round.grader_prompt(group), folder), expectations):
                break
        else:
            problem = f"the grading of case {text.listed(case.id for case in group)} is unreadable, twice."
            raise Refused(problem, "Try a stronger model, or a lower --cases-per-grader.", "There is no score.")
        for case in group:
            rounds.write_grading(this_round.results(case) / rounds.GRADING, grades[: len(case.expectations)])
            del grades[: len(case.expectations)]

    graded = [case for case in cases if case.expectations]
    with ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(do, cases))
            list(pool.map(grade, (graded[start : start + per_grader] for start in range(0, len(graded), per_grader))))
        except BaseException:
            turns.cancel.set()
            pool.shutdown(cancel_futures=True)
            for case in cases:
                this_round.remove_work(case)
            raise
