"""What an agent of `loop` is told, and what is read from its reply."""

import re
from pathlib import Path
from typing import NamedTuple

from arstate import files, layout, text
from arstate.agents import prompts
from arstate.experiment.run import Proposal
from arstate.log import progress
from arstate.log.model import History, Run
from arstate.views import brief

STUCK_AFTER = 5  # runs without a keep
MAX_LINE = 2000
_MARKED = re.compile(r"(?m)^\W*(WHY|IDEA|LESSON)(?: (?:OF )?#?(\d{1,6}))?:\W*(.+)$")


class Context(NamedTuple):
    """What the driver knows beyond the session's files. Each field is a key of the prompt."""

    guidance: str
    hooks: str  # what the user's hooks said
    feedback: str  # why the last turn's edit was not measured
    place: str  # such as "2 of 4"
    others: str  # what the other workers are doing


class Answer(NamedTuple):
    proposal: Proposal
    lessons: list[tuple[int, str]]  # on earlier runs, whose verdicts the agent has seen
    ideas: list[str]


def proposing(folder: Path, history: History, context: Context) -> str:
    now = progress.of(folder, history)
    config = history.current.config
    return prompts.fill(
        "propose",
        brief=brief.for_loop(history, now),
        goal=text.plain(config.goal, 2000),
        objective=files.read_text(folder / layout.OBJECTIVE).strip()[:6000],
        ideas=files.read_text(folder / layout.IDEAS).strip()[-3000:],
        profile=files.read_text(folder / layout.PROFILE),
        output=_output(folder, history.current.best),
        metric="" if config.no_metric else config.metric,
        checks=config.checks if config.no_metric else "",
        same=config.same,
        stuck=prompts.page("references/stuck.md") if now.since_keep >= STUCK_AFTER else "",
        **context._asdict(),
    )


def repairing(folder: Path, history: History, guidance: str, crashed: Run) -> str:
    return prompts.fill(
        "repair",
        brief=brief.for_loop(history, progress.of(folder, history)),
        guidance=guidance,
        objective=files.read_text(folder / layout.OBJECTIVE).strip()[:6000],
        description=crashed.description,
        error=f"{crashed.record['detail']}\n{_output(folder, crashed)}",
    )


def _output(folder: Path, run: Run | None) -> str:
    return text.tail(files.read_text(layout.saved_output(folder, run.record["attempt"])), 30) if run else ""


def read(reply: str) -> Answer:
    """The last line describes the edit. What is said of that edit is a claim until the verdict is in."""
    description = _MARKED.sub("", reply).strip().rpartition("\n")[2].strip()
    answer = Answer(Proposal(description[:MAX_LINE] or "no description"), [], [])
    for kind, number, said in _MARKED.findall(reply):
        if kind == "IDEA":
            answer.ideas.append(said[:500])
        elif number:
            answer.lessons.append((int(number), said[:MAX_LINE]))
        else:
            answer.proposal.lesson = said[:MAX_LINE]
    return answer
