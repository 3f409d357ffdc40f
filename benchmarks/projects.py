"""What `arstate run` costs on real projects: `python benchmarks/projects.py [--against OTHER_ARSTATE]`.

It downloads the projects, and needs pip, npm, cmake and a C compiler. CMARK_URL may name a mirror of cmark.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scratch import ARSTATE, ENV, call, children_cpu, repository

LOSERS = 15
WINNERS = 3


@dataclass(frozen=True)
class Project:
    download: str  # a script that fills an empty folder
    install: str  # one that follows the first commit
    build: str
    benchmark: str  # prints an exact number
    checks: str
    edited: str  # the scope


COUNT_CALLS = """import cProfile, mistletoe, pstats
profile = cProfile.Profile()
profile.run("mistletoe.markdown(open('README.md'))")
print(sum(calls for (file, _, _), (_, calls, *_) in pstats.Stats(profile).stats.items() if "mistletoe/" in file))
"""
PROJECTS = {
    "mistletoe": Project(
        download=f"""{sys.executable} -m pip download -q --no-deps --no-binary mistletoe mistletoe==1.4.0
            tar -xf mistletoe-*.tar.gz --strip-components 1; rm mistletoe-*.tar.gz
            printf '%s\\n' .venv '*.egg-info' __pycache__ >.gitignore
            echo {shlex.quote(COUNT_CALLS)} >bench.py""",
        install=f"{sys.executable} -m venv .venv; .venv/bin/pip install -q -e .",
        build="",
        benchmark=".venv/bin/python bench.py",
        checks=".venv/bin/python -m mistletoe README.md",
        edited="mistletoe/block_token.py",
    ),
    "immer": Project(
        download="""npm pack -s immer@10.1.1; tar -xf immer-*.tgz --strip-components 1 package/src; rm immer-*.tgz
            printf '%s\\n' node_modules dist >.gitignore
            echo '{"scripts": {"build": "tsc src/immer.ts --outDir dist --noCheck --module node16"}}' >package.json
            npm install -s typescript@5.6.3""",
        install="",
        build="npm run -s build",
        benchmark="find dist -name '*.js' | xargs cat | wc -c",
        checks="node -e 'require(\"./dist/immer\")'",
        edited="src/immer.ts",
    ),
    "cmark": Project(
        download='git clone -q -b 0.31.1 "${CMARK_URL:-https://github.com/commonmark/cmark}" .; rm -rf .git',
        install="",
        build="cmake -B build -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF && cmake --build build",
        benchmark="wc -c <build/src/cmark",
        checks="build/src/cmark README.md",
        edited="src/blocks.c",
    ),
}


def counted(command: str) -> str:
    return f'echo >>"$EXECUTIONS"; {command}'


def add_lines(file: Path, count: int) -> None:
    """Blank lines at its end; a negative count takes some away. The file's lines are a part of the metric."""
    content = file.read_text()
    file.write_text(content + "\n" * count if count > 0 else content[:count])


def begin(folder: Path, project: Project, arstate: str) -> None:
    folder.mkdir()
    call(folder, "bash", "-ec", project.download)
    add_lines(folder / project.edited, WINNERS)
    repository(folder, {})
    call(folder, "bash", "-ec", project.install)
    benchmark = f"expr $({project.benchmark}) + $(wc -l <{project.edited})"
    flags = ["--metric", "cost", "--direction", "lower", "--scope", project.edited]
    flags += ["--command", counted(benchmark), "--checks", counted(project.checks)]
    if project.build:
        flags += ["--prepare", counted(project.build)]
    call(folder, arstate, "init", "lower the cost", *flags)


def run(folder: Path, project: Project, arstate: str, lines: int) -> tuple[float, int]:
    """The CPU seconds of one run, and how many of the project's commands it executed."""
    add_lines(folder / project.edited, lines)
    executions = Path(ENV["EXECUTIONS"])
    executions.write_text("")
    before = children_cpu()
    said = call(folder, arstate, "run", f"{lines} more lines")
    assert ("discard (worse)" if lines > 0 else "keep") in said, said
    return children_cpu() - before, len(executions.read_text())


def compare(name: str, programs: list[str], scratch: Path) -> None:
    ENV["EXECUTIONS"] = str(scratch / "executions")
    project = PROJECTS[name]
    folders = {arstate: scratch / str(index) for index, arstate in enumerate(programs)}
    for arstate, folder in folders.items():
        begin(folder, project, arstate)
    for kind, edits in {"loser": range(1, LOSERS + 1), "winner": [-1] * WINNERS}.items():
        # The versions take turns, so that a change in the machine's load falls on all alike.
        rounds = [{arstate: run(folders[arstate], project, arstate, lines) for arstate in programs} for lines in edits]
        for arstate in programs:
            seconds, executions = zip(*(each[arstate] for each in rounds), strict=True)
            took = f"median {statistics.median(seconds):.2f} CPU s, mean {statistics.fmean(seconds):.2f}"
            print(f"{name}, a {kind}: {took}, {statistics.fmean(executions):.1f} commands, by {arstate}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS), help=", ".join(PROJECTS))
    parser.add_argument("--against", action="append", default=[], metavar="ARSTATE", help="another version's program")
    args = parser.parse_args()
    for name in args.projects:
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, [ARSTATE, *args.against], Path(scratch))


if __name__ == "__main__":
    main()
