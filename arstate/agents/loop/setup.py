"""From a goal to a session: an agent proposes the `init` line, and the baseline proves it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable

from arstate import layout, prompts, text
from arstate.errors import Refused
from arstate.log import reader
from arstate.turns import Turns

TRIES = 3


def set_up(folder: str, goal: str, turns: Turns, say: Callable[[str], None], init: Callable[[list[str]], str]) -> None:
    """`init` carries out the arguments of `arstate init`, and returns what that prints."""
    failure = ""
    guide = {"guide": prompts.section("Set up"), "recipes": prompts.page("references", "recipes.md")}
    for _ in range(TRIES):
        reply = turns.take(prompts.fill("setup", goal=goal, failure=failure, **guide), folder, say, lambda: None)
        if layout.find(folder) and reader.load(folder).current.measured:
            return  # an agent that may run anything has run `init` itself
        try:
            if reply.failure:
                raise Refused(f"the agent failed: {reply.detail}.")
            words = _arguments(reply.text)
            say(f"set-up: {text.plain(shlex.join(['arstate', 'init', *words]))}")
            return say(init(words))
        except Refused as refusal:
            say(f"set-up failed: {text.block(refusal.problem)}")
            failure = f"{reply.text[-2000:]}\n\n{refusal}"
        if not turns.affordable:
            break
    raise Refused("the agent found no set-up that works.", "Run `arstate init` yourself, then `arstate loop`.", "")


def _arguments(reply: str) -> list[str]:
    lines = re.findall(r"(?m)^[ \t`$]*arstate init (.*?)[ \t`]*$", reply.replace("\\\n", " "))
    if not lines:
        raise Refused("the reply has no line that starts with `arstate init`.")
    try:
        return shlex.split(lines[-1])
    except ValueError as error:
        raise Refused(f"the `arstate init` line cannot be read: {error}.") from None
