"""Agents' turns: each in a fresh process, ended if it hangs, tried again after a rate limit, and paid for."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Callable

from arstate import files, text
from arstate.errors import Refused
from arstate.hosts import agents
from arstate.hosts.agents import Agent, Reply
from arstate.measure import process

COMMITTER = "agent@autoresearch.invalid"  # tells an agent's own commits from the user's
MAX_BACKOFF = 900
MAX_REPLY = 8 << 20


class Turns:
    def __init__(self, agent: Agent, timeout: float, max_cost: float | None = None, sharers: int = 1) -> None:
        if agent.host and not agent.command and not shutil.which(agent.host):
            raise Refused(f"{agent.host} is not on the PATH.", "Install it, or name another --agent.")
        if max_cost is not None and not agents.reports_cost(agent):
            mend = "Bound the work with --budget or --max-runs instead."
            raise Refused(f"--max-cost cannot be enforced: {agent.host or 'an agent command'} reports no cost.", mend)
        self.agent, self.timeout, self.max_cost, self.sharers = agent, timeout, max_cost, sharers
        self.costs: list[float | None] = []
        self.cancel = threading.Event()

    @property
    def spent(self) -> float:
        return sum(cost for cost in self.costs if cost)

    @property
    def affordable(self) -> bool:
        return self.max_cost is None or self.spent < self.max_cost

    def cost(self) -> str:
        if self.costs and all(cost is None for cost in self.costs):
            return "cost unknown"
        return f"cost {'at least ' * (None in self.costs)}${self.spent:.2f}"

    def take(self, prompt: str, folder: str, say: Callable[[str], None], undo: Callable[[], object]) -> Reply:
        """One turn, however many tries it needs. `undo` drops what a failed try has left."""
        delay = float(os.environ.get("AUTORESEARCH_BACKOFF", 30))
        while (reply := self._once(prompt, folder)).failure == "transient":
            say(f"the model is not answering ({reply.detail}); trying again in {text.duration(delay)}")
            undo()
            if self.cancel.wait(delay) or not self.affordable:
                break
            delay = min(MAX_BACKOFF, 2 * delay)
        if reply.failure == "auth":
            problem = f"{self.agent.host} cannot authenticate: {reply.detail}"
            raise Refused(problem, "Mend the key or log in, then start again.", "Nothing is lost.")
        if self.max_cost is not None and reply.cost is None and not reply.failure:
            problem = f"--max-cost cannot be enforced: {self.agent.host} reports no cost for this model."
            raise Refused(problem, "Bound the work with --budget or --max-runs instead.", "Nothing is lost.")
        return reply

    def _once(self, prompt: str, folder: str) -> Reply:
        share = None if self.max_cost is None else (self.max_cost - self.spent) / self.sharers
        argv, env = agents.invocation(self.agent, folder, max_cost=share)
        env["GIT_COMMITTER_EMAIL"] = COMMITTER
        with tempfile.TemporaryDirectory(prefix="arstate-") as scratch:
            path = os.path.join(scratch, "prompt")
            files.write(path, prompt.encode(errors="replace"), sync=False)
            done = process.execute(shlex.join(argv), folder, path, self.timeout, env, path, self.cancel)
            reply = agents.parse(
                self.agent, done.code, *(process.tail(p, MAX_REPLY) for p in (done.stdout, done.stderr))
            )
        if done.cut:
            reply = reply._replace(failure="error", detail=f"it {done.failure or 'was stopped'}, and was ended")
        if reply.cost is not None or reply.failure not in ("transient", "auth"):
            self.costs.append(reply.cost)
        return reply
