"""A user's machine in small: a scratch home, a project, the real hosts, and a scripted model on a private loopback."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from hosts.network import PATH, Network
from hosts.scripted import PORT, Model, Shell, Write

ROOT = Path(__file__).parents[2]
MODULES = Path(os.environ.get("AUTORESEARCH_TOOLS") or ROOT / ".tools").absolute() / "hosts/node_modules"
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex/bin/codex.js",
    "opencode": "opencode-linux-*/bin/opencode",
}
HOSTS = tuple(PROGRAMS)
PATIENCE = 300  # seconds; only a failing test waits this long
URL = f"http://127.0.0.1:{PORT}"

CODEX_CONFIG = f"""
model_provider = "scripted"
model_auto_compact_token_limit = 150000
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
OPENCODE_CONFIG = {
    "model": "scripted/model",
    "enabled_providers": ["scripted"],
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"model": {"limit": {"context": 150000, "output": 4000}, "cost": {"input": 2, "output": 10}}},
        }
    },
}
QUIET = """CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER OPENCODE_DISABLE_AUTOUPDATE
    OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_DEFAULT_PLUGINS"""


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class World:
    def __init__(self, root):
        self.root, self.home, self.project = root, root / "home", root / "project"
        tools = root / "bin"
        tools.mkdir()
        for name, pattern in PROGRAMS.items():
            found = sorted(MODULES.glob(pattern))
            assert found, f"{name} is not in {MODULES}: run scripts/fetch-hosts.sh"
            (tools / name).symlink_to(found[0])
        (tools / "node").symlink_to(shutil.which("node"))
        (tools / "arstate").symlink_to(Path(sys.executable).with_name("arstate"))
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{tools}:{PATH}",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "SCRIPTED_KEY": "dummy",
            "npm_config_offline": "true",
            **dict.fromkeys(QUIET.split(), "1"),
        }
        write(self.home / ".profile", f'export PATH="{tools}:$PATH"\n')
        write(self.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n")
        write(self.home / ".codex/config.toml", CODEX_CONFIG)
        write(self.home / ".config/opencode/opencode.json", json.dumps(OPENCODE_CONFIG))
        self.network = Network()
        self.model = Model(self.network.socket())
        self.servers = []
        self.make_project(self.project)

    def make_project(self, folder):
        """Its metric is the number in cost.txt."""
        write(folder / "cost.txt", "100\n")
        write(folder / "bench.sh", 'echo "METRIC cost=$(cat cost.txt)"\n')
        self.run("sh", "-c", "git init -qb main && git add . && git commit -qm start", cwd=folder)

    def start(self, *argv, cwd=None, env=(), **streams):
        argv = [*self.network.enter, *map(str, argv)]
        return subprocess.Popen(argv, cwd=cwd or self.project, env={**self.env, **dict(env)}, text=True, **streams)

    def run(self, *argv, stdin="", check=True, **where):
        pipe = subprocess.PIPE
        self.latest = process = self.start(*argv, stdin=pipe, stdout=pipe, stderr=pipe, **where)
        done = subprocess.CompletedProcess(argv, None, *process.communicate(stdin, timeout=PATIENCE))
        done.returncode = process.returncode
        assert not (check and done.returncode), f"{argv}: {done.stdout}{done.stderr}"
        return done

    def status(self, cwd=None):
        return json.loads(self.run("arstate", "status", "--json", cwd=cwd).stdout)

    def runs(self, folder=None):
        lines = ((folder or self.project) / "autoresearch.jsonl").read_text().splitlines()
        return [(r["description"], r["status"]) for r in map(json.loads, lines) if "run" in r]

    def chat(self, host, cwd=None):
        return {"claude": Claude, "codex": Codex, "opencode": OpenCode}[host](self, cwd or self.project)

    def processes(self):
        """Command lines by id, of what this test started: nothing else has its scratch home."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"HOME={self.home}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return found

    def close(self):
        while left := self.processes():
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.network.close()
        self.model.close()
        for server in self.servers:
            server.wait()


class Chat:
    """One conversation. Each message after the first resumes it."""

    trigger = "/autoresearch"

    def __init__(self, world, cwd):
        self.world, self.cwd, self.id = world, cwd, None

    def say(self, message, *steps):
        """The requests that the model got until the host came to rest."""
        self.world.model.play(steps)
        self.send(message)
        assert self.world.model.requests, "the host never called the model"
        return self.world.model.requests

    def autoresearch(self, arguments, *steps):
        return self.say(f"{self.trigger} {arguments}".strip(), *steps)

    def interrupt(self):
        """The headless counterpart of Esc."""
        self.world.latest.send_signal(signal.SIGINT)

    def reopen(self):
        """As when the user quits the host and comes back. Headless hosts do so with every message."""


class Claude(Chat):
    def send(self, message):
        flags = ["--resume", self.id] if self.id else []
        flags += ["--output-format", "json", "--autocompact", "150000", "--permission-mode", "dontAsk"]
        flags += ["--allowedTools", "Edit(./**)", "Bash(arstate *)"]
        done = self.world.run("claude", "-p", *flags, stdin=message, cwd=self.cwd, check=False)
        self.id = json.loads(done.stdout)["session_id"]


class Codex(Chat):
    trigger = "$autoresearch"
    sandbox = ("-p", "autoresearch")

    def send(self, message):
        # In the UI the user trusts the hooks. This is Codex's flag for automation, and the only hooks here are ours.
        flags = ["--json", *self.sandbox, "--dangerously-bypass-hook-trust", *(["resume", self.id] if self.id else [])]
        done = self.world.run("codex", "exec", *flags, "-", stdin=message, cwd=self.cwd, check=False)
        assert done.stdout, done.stderr
        self.id = json.loads(done.stdout.splitlines()[0])["thread_id"]


class OpenCode(Chat):
    """Through `opencode serve`, the server behind the UI: `opencode run` exits before a plugin can send it on."""

    QUIET_FOR = 5  # seconds of idleness, with no hook running, after which no continuation is on its way

    def __init__(self, world, cwd):
        super().__init__(world, cwd)
        self.server = None

    def interrupt(self):
        """The call that the UI makes on Esc."""
        self.api("POST", f"/session/{self.id}/abort")

    def reopen(self):
        self.server.kill()
        self.server.wait()
        self.server = None

    def api(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1")
        with self.world.network.socket() as connection.sock:
            connection.sock.settimeout(PATIENCE)
            connection.sock.connect(("127.0.0.1", self.port))
            connection.request(method, path, body and json.dumps(body), {"content-type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
        assert response.status < 300, answer
        return json.loads(answer or "null")

    def serve(self):
        self.port = PORT + 1 + len(self.world.servers)
        log = self.world.root / f"opencode-{self.port}.log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.server = self.world.start("opencode", "serve", "--port", self.port, cwd=self.cwd, **streams)
        self.world.servers.append(self.server)
        until(lambda: "listening" in log.read_text(), "opencode serve")

    def send(self, message):
        if not self.server:
            self.serve()
        self.id = self.id or self.api("POST", "/session", {"title": "a test"})["id"]
        if message.startswith(self.trigger):
            body = {"command": "autoresearch", "arguments": message.removeprefix(self.trigger).strip()}
            self.api("POST", f"/session/{self.id}/command", body)
        else:
            self.api("POST", f"/session/{self.id}/message", {"parts": [{"type": "text", "text": message}]})
        self.rest()

    def rest(self):
        seen, since = None, time.monotonic()

        def quiet():
            nonlocal seen, since
            hooks = any("arstate hook" in line for line in self.world.processes().values())
            if hooks or self.api("GET", "/session/status") or seen != len(self.world.model.requests):
                seen, since = len(self.world.model.requests), time.monotonic()
            return time.monotonic() - since > self.QUIET_FOR

        until(quiet, "OpenCode to come to rest")


def init(*more, command="sh bench.sh", prefix="arstate"):
    flags = f"--metric cost --direction lower --command '{command}' --no-checks --scope cost.txt"
    return Shell(" ".join([prefix, "init 'optimize test runtime'", flags, *more]))


def experiment(folder, cost, prefix="arstate", **options):
    return Write(folder / "cost.txt", f"{cost}\n"), Shell(f"{prefix} run 'cost {cost}'", **options)


def shows_skill(request):
    """Every line of the skill, unharmed by the host's templating."""
    body = (ROOT / "skills/autoresearch/SKILL.md").read_text().split("\n---\n", 1)[1]
    lines = [line.strip() for line in body.splitlines() if line.strip() and "$ARGUMENTS" not in line]
    return len(lines) > 10 and all(line in request.text for line in lines)
