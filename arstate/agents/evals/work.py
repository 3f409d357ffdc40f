"""Have a round done and graded: two fresh agents for each case."""

from __future__ import annotations

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from arstate import files
from arstate.errors import Refused
from arstate.evals import rounds
from arstate.evals.cases import Case
from arstate.turns import Turns


def carry_out(found: rounds.Round, chosen: list[Case], turns: Turns, workers: int) -> None:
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

    with ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(do, chosen))
        except BaseException:
            turns.cancel.set()
            pool.shutdown(cancel_futures=True)
            for case in chosen:
                shutil.rmtree(found.desk(case), ignore_errors=True)
            raise
