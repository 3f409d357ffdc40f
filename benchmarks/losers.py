"""What a losing `arstate run` costs on real projects: `python benchmarks/losers.py [--against OTHER_ARSTATE]`.

It downloads the projects, and needs pip, npm, cmake and a C compiler.
"""

import argparse
import resource
import shlex
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scratch import ARSTATE, ENV, call, repository


@dataclass(frozen=True)
class Project:
    download: str  # a script that fills an empty folder
    install: str  # one that follows the first commit
    build: str
    benchmark: str  # prints an exact number
    checks: str
    edited: str  # a file in the folder that is the scope
    loss: str  # a line for the end of that file, which makes the number no better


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
        loss="UNUSED = {n}",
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
        loss="export const unused = {n}",
    ),
    "cmark": Project(
        download='git clone -q -b 0.31.1 "${CMARK_URL:-https://github.com/commonmark/cmark}" .; rm -rf .git',
        install="",
        build="cmake -B build -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF && cmake --build build",
        benchmark="wc -c <build/src/cmark",
        checks="build/src/cmark README.md",
        edited="src/blocks.c",
        loss="int unused(void); int unused(void) {{ return {n}; }}",
    ),
}


def counted(command: str) -> str:
    return f'echo >>"$EXECUTIONS"; {command}'


def begin(folder: Path, project: Project, arstate: str) -> None:
    folder.mkdir()
    call(folder, "bash", "-ec", project.download)
    repository(folder, {})
    call(folder, "bash", "-ec", project.install)
    flags = ["--metric", "cost", "--direction", "lower", "--scope", str(Path(project.edited).parent)]
    flags += ["--command", counted(project.benchmark), "--checks", counted(project.checks), "--patience", "999"]
    if project.build:
        flags += ["--prepare", counted(project.build)]
    call(folder, arstate, "init", "lower the cost", *flags)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def lose(folder: Path, project: Project, arstate: str, number: int) -> tuple[float, int]:
    """The CPU seconds of one losing run, and how many of the project's commands it executed."""
    with (folder / project.edited).open("a") as edited:
        print(project.loss.format(n=number), file=edited)
    executions = Path(ENV["EXECUTIONS"])
    executions.write_text("")
    before = cpu_seconds()
    said = call(folder, arstate, "run", f"loser {number}")
    assert "discard" in said.lower() and "void" not in said, said
    return cpu_seconds() - before, len(executions.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS), help=", ".join(PROJECTS))
    parser.add_argument("--against", action="append", default=[], metavar="ARSTATE", help="another version's program")
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    programs = [ARSTATE, *args.against]
    for name in args.projects:
        project = PROJECTS[name]
        with tempfile.TemporaryDirectory() as scratch:
            ENV["EXECUTIONS"] = f"{scratch}/executions"
            folders = {arstate: Path(scratch, str(index)) for index, arstate in enumerate(programs)}
            for arstate, folder in folders.items():
                begin(folder, project, arstate)
            # The versions take turns, so that a change in the machine's load falls on all alike.
            rounds = [
                {arstate: lose(folder, project, arstate, number) for arstate, folder in folders.items()}
                for number in range(args.runs)
            ]
        for arstate in programs:
            seconds, executions = zip(*(each[arstate] for each in rounds), strict=True)
            took = f"median {statistics.median(seconds):.3f} CPU s, mean {statistics.fmean(seconds):.3f}"
            print(f"{name}: {took}, {statistics.fmean(executions):.1f} commands, by {arstate}", flush=True)


if __name__ == "__main__":
    main()
