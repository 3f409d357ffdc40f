"""Scratch repositories and the installed `arstate`, for the benchmarks of commands and of the loop."""

import os
import resource
import subprocess
import sys
from pathlib import Path

ARSTATE = str(Path(sys.executable).with_name("arstate"))
# As users have it: compiled modules are cached, and no host's conversation takes the session over.
ENV = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "CLAUDE", "CODEX"))}


def call(folder: Path, *argv: str) -> str:
    done = subprocess.run(argv, cwd=folder, env=ENV, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def repository(folder: Path, files: dict[str, str]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    call(folder, "git", "init", "-q")
    call(folder, "git", "add", "-A")
    who = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    call(folder, "git", *who, "commit", "-qm", "start", "--no-gpg-sign", "--no-verify")
    return folder


def init(folder: Path, *more: str) -> None:
    flags = ["--metric", "cost", "--direction", "lower", "--checks", "true", "--scope", "src", "--patience", "99999"]
    call(folder, ARSTATE, "init", "lower the cost", *flags, "--command", "sh bench.sh", *more)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
