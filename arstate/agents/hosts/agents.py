"""One headless turn of a host: how to start it, and what its output means. Nothing here starts a process."""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from arstate import text
from arstate.agents.hosts import failures, owner

HOSTS = ("claude", "codex", "opencode")
SPENT = "spent"  # a failure: the turn has used up its share of --max-cost
_ARSTATE = ("arstate status", "arstate show", "arstate try")
_READING = ("git status", "git diff", "git log", "git show", "ls", "wc")

Event = dict[str, Any]  # one line of a host's JSON output


class Agent(NamedTuple):
    host: str | None
    model: str | None = None
    command: str | None = None

    @property
    def name(self) -> str:
        return self.host or "the agent command"

    @property
    def reports_cost(self) -> bool:
        """OpenCode does so only for a model whose prices it knows: for any other, `Reply.cost` is None."""
        return self.host in ("claude", "opencode")


@dataclass(frozen=True)
class Reply:
    text: str = ""
    cost: float | None = None  # None if unknown
    failure: str | None = None  # SPENT, or a kind from `failures`
    detail: str = ""  # the error's message
    worked: bool = False  # whether the model answered at all


def detect() -> str | None:
    """The host whose shell this is, else the first on PATH."""
    inside = owner.calling_host() or ("opencode" if os.environ.get("OPENCODE") else None)
    return next((host for host in (inside, *HOSTS) if host and shutil.which(host)), None)


def invocation(
    agent: Agent, folder: Path, timeout: float, max_cost: float | None = None
) -> tuple[list[str], dict[str, str]]:
    """The argv and extra environment of a fresh turn, to be started in `folder` with the prompt on stdin."""
    folder = folder.resolve()
    env = {owner.LOOP: "1", "PWD": str(folder)}  # OpenCode trusts PWD over the real working folder
    model = ["--model", agent.model] if agent.model else []
    shell_timeout = str(round(timeout * 1000))  # `arstate try` may take longer than a host's two minutes
    if agent.command:
        return ["/bin/sh", "-c", agent.command], env
    if agent.host == "claude":
        argv = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", *model]
        if max_cost is not None:
            argv += ["--max-budget-usd", f"{max(max_cost, 0.0001):.4f}"]
        argv += ["--permission-mode", "dontAsk", "--tools", "Read,Edit,Write,Glob,Grep,Bash"]
        # Claude Code knows the reading commands itself.
        argv += ["--allowedTools", "Edit(./**)", *(f"Bash({command} *)" for command in _ARSTATE)]
        env["CLAUDE_CODE_MAX_RETRIES"] = "2"  # its own ten would sit on a bad key for minutes
        env["BASH_DEFAULT_TIMEOUT_MS"] = env["BASH_MAX_TIMEOUT_MS"] = shell_timeout
        return argv, env
    if agent.host == "codex":
        argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "workspace-write"]
        return [*argv, *model, "-"], env
    env["OPENCODE_PERMISSION"] = json.dumps(_opencode_permission(folder))
    env["OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"] = shell_timeout
    return ["opencode", "run", "--format", "json", "--title", "autoresearch", *model], env


def repository(folder: Path) -> Path | None:
    """The top of the checkout that holds this absolute path, as the hosts find it."""
    for top in (folder, *folder.parents):
        # An empty .git is no repository; Codex's sandbox can leave one in /tmp.
        if (top / ".git").is_file() or (top / ".git/HEAD").is_file():
            return top
    return None


def _opencode_permission(folder: Path) -> dict[str, Any]:
    """The last rule that matches wins. None says "ask", which would end a headless turn."""
    inside = str(folder.relative_to(repository(folder) or "/") / "*")  # as OpenCode spells an edited path
    allowed = {f"{command} *": "allow" for command in (*_ARSTATE, *_READING)}
    tries = {f"arstate try {what}2>&1": "allow" for what in ("", "checks ", "benchmark ", "profile ")}
    return {
        "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
        "edit": {"*": "deny", inside: "allow", ".git": "deny", ".git/*": "deny"},
        "bash": {"*": "deny", **allowed, "*>*": "deny", "*--output*": "deny", **tries},
        **dict.fromkeys(("external_directory", "doom_loop", "task", "webfetch", "websearch", "question"), "deny"),
    }


def parse(agent: Agent, code: int, stdout: str, stderr: str) -> Reply:
    if agent.command:
        reply = Reply(stdout.strip(), worked=bool(stdout.strip()))
        if not code:
            return reply
        # Its stdout is the model's words, which may be about keys or models.
        failure = failures.USAGE if code in (126, 127) else failures.classify(_end(stderr))
        return replace(reply, failure=failure, detail=f"exit {code}: {_end(stderr) or _end(stdout)}")
    reply = {"claude": _claude, "codex": _codex, "opencode": _opencode}[agent.name](_events(stdout))
    if not reply.detail and not code:
        return replace(reply, text=reply.text.strip())
    detail = text.plain(reply.detail or _end(stderr) or f"exit {code}", 400)
    return replace(reply, text="", failure=reply.failure or failures.classify(detail), detail=detail)


def awaits_model(stdout: str) -> bool:
    """Whether the last thing that a host did was to finish a tool call."""
    return any(event.get("type") in ("user", "item.completed", "step_finish") for event in _events(stdout)[-1:])


def _end(output: str) -> str:
    return text.plain(text.block(output.strip()[-300:]))


def _events(stdout: str) -> list[Event]:
    found = []
    for line in stdout.split("\n"):
        with suppress(ValueError):
            found.append(json.loads(line))
    return [event for event in found if isinstance(event, dict)]


def _parts(events: list[Event], kind: str, key: str) -> list[Event]:
    return [event[key] for event in events if event.get("type") == kind and isinstance(event.get(key), dict)]


def _with_status(status: object, message: object) -> str:
    return f"status {status}: {message}" if status else str(message)


def _claude(events: list[Event]) -> Reply:
    result = next((event for event in reversed(events) if event.get("type") == "result"), {})
    said = result.get("result") or ""
    reply = Reply(said, result.get("total_cost_usd"), worked=bool(_parts(events, "assistant", "message")))
    if not result.get("is_error"):
        return reply
    detail = _with_status(result.get("api_error_status"), said or result.get("subtype"))
    return replace(reply, failure=SPENT if result.get("subtype") == "error_max_budget_usd" else None, detail=detail)


def _codex(events: list[Event]) -> Reply:
    items = _parts(events, "item.started", "item") + _parts(events, "item.completed", "item")
    said = [item.get("text", "") for item in items if item.get("type") == "agent_message"]
    errors = [str(error.get("message")) for error in _parts(events, "turn.failed", "error")]
    worked = any(item.get("type") != "error" for item in items)  # warnings come as items too
    return Reply("".join(said[-1:]), detail="".join(errors[-1:]), worked=worked)


def _opencode(events: list[Event]) -> Reply:
    said = [part.get("text", "") for part in _parts(events, "text", "part")]
    cost = sum(part.get("cost", 0) for part in _parts(events, "step_finish", "part"))
    detail = ""
    for error in _parts(events, "error", "error"):
        data = error.get("data") or {}
        detail = _with_status(data.get("statusCode"), data.get("message") or error.get("name"))
    return Reply(
        "".join(said[-1:]), cost or None, detail=detail, worked=bool(said or _parts(events, "tool_use", "part"))
    )
