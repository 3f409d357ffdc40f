"""After any edits, verdicts and kills, a fresh clone of the branch builds, passes and gives the recorded metric."""

import random
import shutil
import subprocess
import sys

import pytest
from support import ROOT, Project, arstate

# Incremental, with wildcards, and it never removes a product: each way in which a build can go stale.
MAKEFILE = """app: $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))
\tcc -o app build/*.o
build/%.o: src/%.c
\t@mkdir -p build
\tcc -c -o $@ $<
"""
MAIN = '#include <stdio.h>\nint total; int needed(void);\nint main(void) { printf("%d\\n", total + needed()); }\n'
PART = "extern int total; __attribute__((constructor)) static void add(void) {{ total += {}; }}\n"


def edit(project, rng):
    parts = sorted(project.path.glob("src/part*.c"))
    name = f"src/part{rng.randrange(1000)}.c"
    kind = rng.choice(["add", "change", "delete", "rename", "ignore", "break", "build by hand"]) if parts else "add"
    if kind in ("add", "ignore"):
        project.write({name: PART.format(rng.randint(-9, 5))})
    if kind == "ignore":
        project.write({".gitignore": project.read(".gitignore") + name + "\n"})
    elif kind == "change":
        rng.choice(parts).write_text(PART.format(rng.randint(-9, 5)))
    elif kind == "delete":
        rng.choice(parts).unlink()
    elif kind == "rename":
        rng.choice(parts).rename(project / name)
    elif kind == "break":
        (project / "src/needed.c").unlink(missing_ok=True)
    elif kind == "build by hand":
        subprocess.run(["make", "-s"], cwd=project.path, capture_output=True)


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and cc")
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_a_fresh_clone_gives_what_was_recorded(tmp_path, seed):
    rng = random.Random(seed)
    sources = {"src/main.c": MAIN, "src/needed.c": "int needed(void) { return 1000; }\n", "src/part1.c": PART.format(5)}
    project = Project.create(tmp_path / "project", {**sources, "Makefile": MAKEFILE, ".gitignore": "app\nbuild/\n"})
    flags = ["--prepare", "make -s", "--command", "./app", "--checks", "./app | grep -q ...", "--scope", "."]
    project.init(*flags, "--protect", "Makefile")
    for _ in range(12 if seed else 6):
        for _ in range(rng.randint(1, 2)):
            edit(project, rng)
        if rng.random() < 0.3:
            killed = [sys.executable, ROOT / "tests/killed.py", str(rng.randrange(40, 400)), "run", "killed"]
            subprocess.run(killed, cwd=project.path, capture_output=True)
        if arstate(project.path, "run", "an idea").returncode:
            arstate(project.path, "discard", "src")
            project.call("discard")
            project.call("on")
        assert float(project.clone().sh("make -s && ./app")) == project.status()["best"]
    assert len(project.runs()) > 2
