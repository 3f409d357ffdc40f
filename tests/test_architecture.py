"""Imports run one way, and reading loads no heavy library."""

import re
import subprocess
import sys

from support import ARSTATE, ROOT

BASE = {"errors", "text", "files", "layout", "locks", "prompts"}
# What each part may import beside BASE and itself.
MAY = {
    **dict.fromkeys((*BASE, "git", "log", "measure", "verdict"), set()),
    "importers": {"log"},
    "views": {"log"},
    "mirror": {"git"},
    "standing": {"log", "views"},
    "session": {"git", "log", "mirror", "standing", "views"},
    "hosts": {"log", "session", "standing"},
    "turns": {"hosts", "measure"},
    "evals": {"measure", "turns"},
    "experiment": {"git", "log", "measure", "verdict", "mirror", "session", "views", "hosts"},
    "loop": {"experiment", "git", "log", "measure", "session", "turns", "views"},
}


def test_imports_run_one_way_and_only_one_module_runs_git():
    for path in (ROOT / "arstate").rglob("*.py"):
        part, source = path.relative_to(ROOT / "arstate").parts[0].removesuffix(".py"), path.read_text()
        used = set(re.findall(r"from arstate\.(\w+)", source))
        used |= {name for names in re.findall(r"from arstate import (.*)", source) for name in names.split(", ")}
        if part not in ("commands", "cli", "__main__", "__init__"):
            assert used - BASE - {part, "__version__"} <= MAY[part], path
        assert part == "git" or '["git",' not in source, path


def test_only_commands_that_write_or_validate_load_the_libraries(session):
    def loads(*command):
        argv = [sys.executable, "-X", "importtime", *ARSTATE[1:], *command]
        said = subprocess.run(argv, cwd=session.path, input="{}", capture_output=True, text=True, check=True).stderr
        return {name for name in ("filelock", "jsonschema") if name in said}

    assert loads("status") == loads("hook") == loads("dashboard") == loads("show", "1") == set()
    assert loads("log", "x", "--metric", "500") == {"filelock", "jsonschema"}
