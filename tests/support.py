"""Real repositories and the real command line, for the tests."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARSTATE = [sys.executable, "-P" if sys.version_info >= (3, 11) else "-s", "-m", "arstate"]
FILES = {
    "src/value": "100\n",
    "src/other": "fine\n",
    "bench.sh": 'echo "METRIC cost=$(cat src/value)"\n',
    "check.sh": "! grep -rq broken src\n",
    "README": "read me\n",
}


@functools.cache
def _warm_process():
    argv = [*ARSTATE[:2], str(ROOT / "tests/warm.py")]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env={"LC_ALL": "C.UTF-8"})


def _forked(cwd, args, stdin):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call").write_text(json.dumps([str(cwd), args, dict(os.environ)]))
        Path(folder, "stdin").write_text(stdin)
        _warm_process().stdin.write(os.fsencode(folder))
        code = int(_warm_process().stdout.readline())
        printed = (Path(folder, name).read_text() for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(args, code, *printed)


def arstate(cwd, *args, stdin=None, env=None):
    """A call with its own `env`, or from a thread, starts Python afresh. The others skip its imports, by a fork."""
    args = list(map(str, args))
    is_plain = env is None and not any(name.startswith(("PYTHON", "TMPDIR", "TZ")) for name in os.environ)
    if is_plain and threading.current_thread() is threading.main_thread():
        done = _forked(cwd, args, stdin or "")
    else:
        env = {**os.environ, **(env or {})}
        argv = [*ARSTATE, *args]
        done = subprocess.run(argv, cwd=cwd, env=env, input=stdin or "", capture_output=True, text=True, timeout=300)
    done.out = done.stdout + done.stderr
    assert "Traceback (most recent call last)" not in done.stderr or "cannot be measured" in done.stderr, done.out
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid).strip()], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


class Project:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, files=FILES):
        project = cls(path)
        project.write(files)
        project.git("init", "-q", "-b", "main")
        project.commit()
        return project

    def __truediv__(self, name):
        return self.path / name

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_text(str(content))

    def read(self, name):
        return (self / name).read_text()

    def git(self, *args):
        who = ["-c", "user.name=user", "-c", "user.email=user@example.invalid"]
        done = subprocess.run(["git", *who, *args], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, files=None, message="by the user"):
        self.write(files or {})
        self.git("add", "-A", "--", *(files or ["."]))
        self.git("commit", "-qm", message, "--no-verify")

    def call(self, *args, code=0, **options):
        done = arstate(self.path, *args, **options)
        assert done.returncode == code, done.out
        return done.out

    def start(self, *args, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*ARSTATE, *map(str, args)], cwd=self.path, **quiet, **options)

    def init(self, *more, code=0):
        """Start a session; a flag in `more` replaces its default."""
        flags = {"--metric": "cost", "--direction": "lower", "--command": "sh bench.sh", "--scope": "src"}
        flags |= {} if "--no-checks" in more else {"--checks": "sh check.sh"}
        defaults = [word for flag, value in flags.items() if flag not in more for word in (flag, value)]
        if "--scope" not in more:  # editable even where a command names them
            defaults += ["--scope", "src/value", "--scope", "src/code"]
        return self.call("init", "lower the cost", *defaults, *more, code=code)

    def attempt(self, files, *flags, description="an idea"):
        """Edit (a bare number goes into src/value), run, and return the record."""
        self.write(files if isinstance(files, dict) else {"src/value": f"{files}\n"})
        self.said = self.call("run", description, *flags)
        return self.runs()[-1]

    def verdict(self, files, *flags):
        record = self.attempt(files, *flags)
        return record["status"], record["reason"]

    def refusal(self, files, *flags):
        """Edit, see `run` refuse and change nothing, and return what it said."""
        self.write(files)
        before = self.snapshot()
        said = self.call("run", "an idea", *flags, code=2)
        assert self.snapshot() == before
        return said

    def clone(self):
        """A fresh clone of the branch."""
        clone = Project(tempfile.mkdtemp(dir=self.path.parent))
        self.git("clone", "-q", ".", str(clone.path))
        return clone

    def sh(self, command):
        done = subprocess.run(command, shell=True, cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def in_git(self, words):
        """Whether any object of the repository holds these words, be it reachable or not."""
        objects = subprocess.run(
            ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=self.path, capture_output=True
        )
        return words.encode() in objects.stdout

    def records(self):
        return [json.loads(line) for line in self.read("autoresearch.jsonl").splitlines()]

    def runs(self):
        return [record for record in self.records() if "run" in record]

    def status(self):
        return json.loads(arstate(self.path, "status", "--json").stdout)

    def snapshot(self):
        """Every file outside .git and .autoresearch, and every ref."""
        paths = (p for p in self.path.rglob("*") if not {".git", ".autoresearch"} & set(p.relative_to(self.path).parts))
        return {str(p): p.read_bytes() for p in paths if p.is_file()}, self.git("for-each-ref")
