"""Agents' turns: each in a fresh process, ended if it hangs, tried again after a failure, and paid for."""

import itertools
import math
import os
import shlex
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from arstate import files, text
from arstate.agents.hosts import agents, failures
from arstate.agents.hosts.agents import Agent, Reply
from arstate.errors import Refused
from arstate.measure import process

COMMITTER = "agent@autoresearch.invalid"  # tells an agent's own commits from the user's
FIRST_BACKOFF = "30"
MAX_BACKOFF = 900
MAX_REPLY = 8 << 20
ENDED = "ended"  # a failure that another try would not help: cancelled, too slow, or unable to start
_PERMANENT = {
    failures.KEY: ("cannot authenticate", "Fix the key or log in, then start again."),
    failures.USAGE: ("cannot run", "Fix that, then start again."),
}
_NO_COST_ADVICE = "Bound the work with --budget or --max-runs instead."


class Turns:
    def __init__(self, agent: Agent, timeout: float, max_cost: float | None = None, sharers: int = 1) -> None:
        if agent.host and not shutil.which(agent.host):
            raise Refused(f"{agent.host} is not on the PATH.", "Install it, or name another --agent.")
        if max_cost is not None and not agent.reports_cost:
            raise Refused(f"--max-cost cannot be enforced: {agent.name} reports no cost.", _NO_COST_ADVICE)
        try:
            self.backoff = text.parse_duration(os.environ.get("AUTORESEARCH_BACKOFF") or FIRST_BACKOFF)
        except ValueError as error:
            raise Refused(f"AUTORESEARCH_BACKOFF: {error}.", "Fix it, or unset it.") from None
        self.agent = agent
        self.timeout = timeout
        self.max_cost = max_cost
        self.sharers = sharers  # how many turns may run at once
        self.costs: list[float | None] = []
        self.cancel = threading.Event()
        self.deadline = math.inf  # by time.time(); no turn or wait goes past it
        self.retry_until = math.inf  # no wait goes past this either, but a turn may
        self.most_errors = math.inf  # tries for a failure that does not look like an outage
        self._has_worked = False

    @property
    def spent(self) -> float:
        return sum(filter(None, self.costs))

    @property
    def affordable(self) -> bool:
        return self.max_cost is None or self.spent < self.max_cost

    def cost(self) -> str:
        if None not in self.costs:
            return f"cost ${self.spent:.2f}"
        return f"cost at least ${self.spent:.2f}" if self.spent else "cost unknown"

    def take(self, prompt: str, folder: Path, say: Callable[[str], None], undo: Callable[[], object]) -> Reply:
        """One turn, however many tries it needs. `undo` drops what a failed try has left."""
        delay = self.backoff
        for tries in itertools.count(1):
            reply = self._once(prompt, folder)
            if reply.failure in (None, ENDED, agents.SPENT):
                break
            # A key that has worked gets a second try: hosts also say "unauthorized" while they renew a login.
            if reply.failure in _PERMANENT and (tries > 1 or not self._has_worked):
                problem, advice = _PERMANENT[reply.failure]
                raise Refused(f"{self.agent.name} {problem}: {reply.detail}", advice, "Nothing is lost.")
            if not self.affordable or (reply.failure == failures.OTHER and tries >= self.most_errors):
                break
            wait = max(delay, failures.seconds_to_reset(reply.detail))
            say(f"the model is not answering ({reply.detail}); trying again in {text.duration(wait)}")
            undo()
            if not self._wait(wait):
                break
            delay = min(MAX_BACKOFF, 2 * delay)
        if not reply.failure:
            self._has_worked = True
            if self.max_cost is not None and reply.cost is None:
                problem = f"--max-cost cannot be enforced: {self.agent.name} reports no cost for this model."
                raise Refused(problem, _NO_COST_ADVICE, "Nothing is lost.")
        return reply

    def _wait(self, seconds: float) -> bool:
        """Whether to try again. It goes by the wall clock, since a limit also resets while the machine sleeps."""
        end = time.time() + seconds
        while time.time() < min(self.deadline, self.retry_until) and not self.cancel.is_set():
            if time.time() >= end:
                return True
            self.cancel.wait(min(0.2, end - time.time()))
        return False

    def _once(self, prompt: str, folder: Path) -> Reply:
        timeout = min(self.timeout, self.deadline - time.time())
        if timeout <= 0:
            return Reply(failure=ENDED, detail="the time is up")
        share = None if self.max_cost is None else (self.max_cost - self.spent) / self.sharers
        argv, env = agents.invocation(self.agent, folder, self.timeout, share)
        env["GIT_COMMITTER_EMAIL"] = COMMITTER
        try:
            with tempfile.TemporaryDirectory(prefix="arstate-") as scratch:
                path = Path(scratch, "prompt")
                files.write(path, prompt, sync=False)
                done = process.execute(shlex.join(argv), folder, path, timeout, env, path, self.cancel)
                stdout = process.tail(done.stdout, MAX_REPLY)
                reply = agents.parse(self.agent, done.code, stdout, process.tail(done.stderr, MAX_REPLY))
                silent_for = time.time() - done.stdout.stat().st_mtime
        except OSError as error:
            return Reply(failure=ENDED, detail=f"it could not start ({error})")

        # Hosts wait in silence for the network, or for as long as a server's Retry-After says.
        unanswered = not reply.worked or (silent_for > timeout / 2 and agents.awaits_model(stdout))
        if done.cut == "timeout" and unanswered and time.time() < self.deadline:
            reply = replace(reply, failure=failures.OUTAGE, detail=f"it {done.failure} with no answer, and was ended")
        elif done.cut:
            detail = "it was stopped" if done.cut == "cancel" else f"it {done.failure}, and was ended"
            reply = replace(reply, failure=ENDED, detail=detail)
        if reply.cost is not None or reply.worked or not reply.failure:
            self.costs.append(reply.cost)
        return reply
