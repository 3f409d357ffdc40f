"""Imports run one way, and reading loads no heavy library."""

import re
import subprocess
import sys

from support import ARSTATE, ROOT

BASE = {"__version__", "errors", "text", "files", "layout", "locks"}
# What each package may import, beside the base and itself.
MAY = {
    "log": set(),
    "measure": set(),
    "verdict": set(),
    "views": {"log"},
    "tree": {"log"},
    "session": {"log", "views", "tree", "measure"},
    "experiment": {"log", "views", "tree", "measure", "verdict", "session"},
    "agents": {"log", "views", "tree", "measure", "session", "experiment"},
}


def test_imports_run_one_way_and_only_one_module_runs_git():
    for path in (ROOT / "arstate").rglob("*.py"):
        part = path.relative_to(ROOT / "arstate").parts[0].removesuffix(".py")
        source = path.read_text()
        used = set(re.findall(r"from arstate\.(\w+)", source))
        used |= {name for names in re.findall(r"from arstate import (.*)", source) for name in names.split(", ")}
        if part not in ("cli", "__main__"):
            assert used - BASE - {part} <= MAY.get(part, set()), path
        assert path.name == "git.py" or '["git",' not in source, path


def test_only_commands_that_write_or_validate_load_the_libraries(session):
    def loads(*command):
        argv = [sys.executable, "-X", "importtime", *ARSTATE[1:], *command]
        said = subprocess.run(argv, cwd=session.path, input="{}", capture_output=True, text=True, check=True).stderr
        return {name for name in ("filelock", "jsonschema") if name in said}

    assert loads("status") == loads("hook") == loads("show", "1") == set()
    assert loads("log", "x", "--metric", "500") == {"filelock", "jsonschema"}
