"""From a goal to a session: an agent proposes the `init` line, and the baseline proves it."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from arstate import layout, text
from arstate.agents import prompts
from arstate.agents.loop.driver import say
from arstate.agents.turns import Turns
from arstate.errors import Refused
from arstate.log import reader

TRIES = 3


def other_tools_files(folder: Path) -> str:
    return ", ".join(name for name in layout.OTHER_TOOLS if (folder / name).is_file())


def set_up(folder: Path, goal: str, turns: Turns, init: Callable[[list[str]], None]) -> None:
    """`init` carries out the arguments of `arstate init`."""
    failure = ""
    for _ in range(TRIES):
        reply = turns.take(_prompt(folder, goal, failure), folder, say, lambda: None)
        if reader.load(folder).current.config.measured:
            return  # an agent that may run anything has run `init` itself
        try:
            if reply.failure:
                raise Refused(f"the agent failed: {reply.detail}.")
            words = _arguments(reply.text)
            say(f"set-up: {text.plain(shlex.join(['arstate', 'init', *words]))}")
            return init(words)
        except Refused as refusal:
            say(f"set-up failed: {text.block(refusal.problem)}")
            failure = f"{reply.text[-2000:]}\n\n{refusal}"
        if not turns.affordable:
            break
    raise Refused("the agent found no set-up that works.", "Run `arstate init` yourself, then `arstate loop`.", "")


def _prompt(folder: Path, goal: str, failure: str) -> str:
    """The agent cannot open the skill's pages, so they come with the prompt."""
    recipes = [Path("references/recipes.md"), *sorted(layout.skill().glob("references/recipes/*.md"))]
    return prompts.fill(
        "setup",
        goal=goal,
        guide=prompts.section("Set up"),
        recipes="\n".join(map(prompts.page, recipes)),
        found=other_tools_files(folder),
        takeover=prompts.page("references/takeover.md"),
        failure=failure,
    )


def _arguments(reply: str) -> list[str]:
    lines = re.findall(r"(?m)^[ \t`$]*arstate init (.*?)[ \t`]*$", reply.replace("\\\n", " "))
    if not lines:
        raise Refused("the reply has no line that starts with `arstate init`.")
    try:
        return shlex.split(lines[-1])
    except ValueError as error:
        raise Refused(f"the `arstate init` line cannot be read: {error}.") from None
