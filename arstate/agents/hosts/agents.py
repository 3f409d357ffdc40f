"""One headless turn of a host: how to start it, and what its output means. Nothing here starts a process."""

from __future__ import annotations

import json
import os
import re
import shutil
from contextlib import suppress
from typing import Any, NamedTuple

from arstate import text
from arstate.hosts import claim

HOSTS = ("claude", "codex", "opencode")
_READING = ("arstate status", "arstate show", "git status", "git diff", "git log", "git show", "ls", "wc")
# The first that matches: a rate limit may mention the key, and an empty account may answer 429.
_FAILURES = (
    ("auth", r"credit balance|insufficient.(quota|balance|credit)|quota.*check your plan"),
    ("transient", r"status:? (408|429|5\d\d)\b|(rate|usage).limit|hit your .*limit"),
    ("auth", r"status:? 40[123]\b|unauthori[sz]ed|authenticat|api.?key|not logged in|/login|(log|sign) ?in again"),
    ("auth", r"missing environment variable"),
    ("transient", r"overloaded|high demand|at capacity|timed out|connect|network"),
)


class Agent(NamedTuple):
    host: str | None
    model: str | None = None
    command: str | None = None


class Reply(NamedTuple):
    """`failure` is None, "auth" (stop at once), "transient" (back off) or "error". An unknown `cost` is None."""

    text: str
    cost: float | None
    failure: str | None
    detail: str


def detect() -> Agent | None:
    """The host whose shell this is, else the first on PATH."""
    inside = claim.calling_host() or ("opencode" if os.environ.get("OPENCODE") else None)
    return next((Agent(host) for host in (inside, *HOSTS) if host and shutil.which(host)), None)


def reports_cost(agent: Agent) -> bool:
    """OpenCode does so only for a model whose prices it knows: for any other, `Reply.cost` is None."""
    return not agent.command and agent.host in ("claude", "opencode")


def invocation(agent: Agent, folder: str, *, max_cost: float | None = None) -> tuple[list[str], dict[str, str]]:
    """The argv and extra environment of a fresh turn, to be started in `folder` with the prompt on stdin."""
    folder = os.path.realpath(folder)
    env = {claim.LOOP: "1", "PWD": folder}  # OpenCode trusts PWD over the real working folder
    model = ["--model", agent.model] if agent.model else []
    if agent.command:
        return ["/bin/sh", "-c", agent.command], env
    if agent.host == "claude":
        argv = ["claude", "-p", "--output-format", "json", "--no-session-persistence", *model]
        argv += [] if max_cost is None else ["--max-budget-usd", f"{max(max_cost, 0.0001):.4f}"]
        argv += ["--permission-mode", "dontAsk", "--tools", "Read,Edit,Write,Glob,Grep,Bash"]
        # Claude Code knows the other reading commands itself. Its ten retries would sit on a bad key for minutes.
        allowed = ["Edit(./**)", *(f"Bash({command} *)" for command in _READING if command.startswith("arstate"))]
        return [*argv, "--allowedTools", *allowed], {**env, "CLAUDE_CODE_MAX_RETRIES": "2"}
    if agent.host == "codex":
        argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "workspace-write"]
        return [*argv, *model, "-"], env
    argv = ["opencode", "run", "--format", "json", "--title", "autoresearch", *model]
    return argv, {**env, "OPENCODE_PERMISSION": json.dumps(_opencode_permission(folder))}


def repository(folder: str) -> str | None:
    """The top of the checkout that holds this absolute path, as the hosts find it."""
    # An empty .git is no repository; Codex's sandbox can leave one in /tmp.
    if any(os.path.isfile(os.path.join(folder, name)) for name in (".git", ".git/HEAD")):
        return folder
    return None if folder == "/" else repository(os.path.dirname(folder))


def _opencode_permission(folder: str) -> dict[str, Any]:
    """The last rule that matches wins. None says "ask", which would end a headless turn."""
    root = repository(folder) or "/"
    inside = os.path.normpath(os.path.join(os.path.relpath(folder, root), "*"))  # as OpenCode spells an edited path
    reading = {f"{command} *": "allow" for command in _READING}
    return {
        "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
        "edit": {"*": "deny", inside: "allow", ".git": "deny", ".git/*": "deny"},
        "bash": {"*": "deny", **reading, "*>*": "deny", "*--output*": "deny"},
        **dict.fromkeys(("external_directory", "doom_loop", "task", "webfetch", "websearch", "question"), "deny"),
    }


def parse(agent: Agent, exit_code: int, stdout: str, stderr: str) -> Reply:
    if agent.command:
        said = stdout.strip()
        detail = f"exit {exit_code}: {_tail(stderr.strip() or stdout)}" if exit_code else ""
        return Reply(said, None, "error" if exit_code else None, detail)
    read = {"claude": _claude, "codex": _codex, "opencode": _opencode}[str(agent.host)]
    said, cost, error = read(_events(stdout))
    if not error and not exit_code:
        return Reply(said.strip(), cost, None, "")
    error = error or _tail(stderr) or f"exit {exit_code}"
    failure = next((kind for kind, signs in _FAILURES if re.search(signs, error, re.IGNORECASE)), "error")
    return Reply("", cost, failure, text.plain(error, 400))


def _tail(output: str) -> str:
    return text.plain(text.block(output.strip()[-300:]))


def _events(stdout: str) -> list[dict[str, Any]]:
    found = []
    for line in stdout.split("\n"):
        with suppress(ValueError):
            value = json.loads(line)
            found += value if isinstance(value, list) else [value]  # Claude Code prints a list when set to verbose
    return [event for event in found if isinstance(event, dict)]


def _of(events: list[dict[str, Any]], kind: str, key: str) -> list[dict[str, Any]]:
    return [event[key] for event in events if event.get("type") == kind and isinstance(event.get(key), dict)]


def _with_status(status: object, message: object) -> str:
    return f"status {status}: {message}" if status else str(message)


def _claude(events: list[dict[str, Any]]) -> tuple[str, float | None, str]:
    result: dict[str, Any] = next((event for event in reversed(events) if event.get("type") == "result"), {})
    said = result.get("result") or ""
    error = _with_status(result.get("api_error_status"), said or result.get("subtype"))
    return said, result.get("total_cost_usd"), error if result.get("is_error") else ""


def _codex(events: list[dict[str, Any]]) -> tuple[str, float | None, str]:
    said = [item["text"] for item in _of(events, "item.completed", "item") if item.get("type") == "agent_message"]
    errors = [str(error.get("message")) for error in _of(events, "turn.failed", "error")]
    return "".join(said[-1:]), None, "".join(errors[-1:])


def _opencode(events: list[dict[str, Any]]) -> tuple[str, float | None, str]:
    said = [part["text"] for part in _of(events, "text", "part")]
    cost = sum(part.get("cost", 0) for part in _of(events, "step_finish", "part"))
    errors = [error.get("data") or {"message": error.get("name")} for error in _of(events, "error", "error")]
    error = _with_status(errors[-1].get("statusCode"), errors[-1].get("message")) if errors else ""
    return "".join(said[-1:]), cost or None, error
