"""Time each command as a user calls it, as ratios within one run: `python benchmarks/commands.py`."""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scratch import ARSTATE, ENV, call, init, repository

from arstate.experiment.sides import Sides

WORDS = ("cache", "inline", "hoist", "batch", "reuse", "avoid", "the", "regex", "loop", "buffer", "lookup", "of", "in")
Step = tuple[list[str], Callable[[], object]]


def grow(folder: Path, runs: int, rng: random.Random) -> None:
    """Fill the log up to `runs` with lines as long as those of paired verdicts, and a note for every third."""
    log = folder / "autoresearch.jsonl"
    records = [json.loads(line) for line in log.read_text().splitlines()[1:]]
    best = next(record for record in reversed(records) if record["status"] == "keep")
    with log.open("a") as results, (folder / ".autoresearch/events.jsonl").open("a") as events:
        for number in range(len(records) + 1, runs + 1):
            said = " ".join(rng.choices(WORDS, k=rng.randint(4, 14)))
            samples = {
                side: [round(rng.gauss(9e5, 1e3), 1) for _ in range(rng.randint(2, 9))]
                for side in ("best", "candidate")
            }
            status, reason = ("keep", "better") if rng.random() < 0.2 else ("discard", "inconclusive")
            record = {
                **best,
                "run": number,
                "status": status,
                "reason": reason,
                "description": said,
                "samples": samples,
            }
            record |= {"tree": f"{rng.getrandbits(48):012x}", "attempt": f"{rng.getrandbits(56):014x}"}
            print(json.dumps(record, separators=(",", ":")), file=results)
            if number % 3 == 0:
                print(
                    json.dumps({"type": "note", "run": number, "text": said, "segment": 0, "timestamp": 1}), file=events
                )
    call(folder, ARSTATE, "check", "--repair")
    call(folder, ARSTATE, "note", "grown")


def steps(folder: Path) -> dict[str, Step]:
    def edit(sign: int) -> Callable[[], object]:
        def write() -> None:
            (folder / "src/value").write_text(f"{int(call(folder, 'git', 'show', 'HEAD:src/value')) + sign}\n")
            for name in ("src/a.py", "src/b.py"):
                (folder / name).write_text(f"x = {time.time_ns()}\n" * 200)

        return write

    def plain(*argv: str) -> Step:
        return list(argv), lambda: None

    named = {
        "python -c pass": plain(sys.executable, "-c", "pass"),
        "import libraries": plain(sys.executable, "-c", "import filelock, jsonschema"),
        "git status": plain("git", "status", "--porcelain"),
        "benchmark": plain("bash", "-c", "sh bench.sh"),
        "hook": plain(ARSTATE, "hook"),
        "status": plain(ARSTATE, "status"),
        "log": plain(ARSTATE, "log", "tried elsewhere", "--metric", "2e6"),
        "note": plain(ARSTATE, "note", "a lesson"),
        "run, keep": ([ARSTATE, "run", "cache the token regex"], edit(-1)),
        "run, discard": ([ARSTATE, "run", "cache the token regex"], edit(1)),
        "retry": plain(ARSTATE, "retry", "3"),
        "discard": plain(ARSTATE, "discard"),
    }
    others = ("show 2", "off", "on", "check", "backup", "finalize", "dashboard", "dashboard --format html")
    return named | {words: plain(ARSTATE, *words.split()) for words in others}


def timed(folder: Path, argv: list[str]) -> tuple[float, float, int]:
    """Milliseconds, peak MB, and bytes printed."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as event:
        event.write(json.dumps({"hook_event_name": "Stop", "session_id": "another", "cwd": str(folder)}).encode())
        event.seek(0)
        start = time.perf_counter()
        child = subprocess.Popen(argv, cwd=folder, env=ENV, stdin=event, stdout=out, stderr=out)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        took = time.perf_counter() - start
        out.seek(0)
        assert child.returncode == 0, out.read()
        return took * 1000, usage.ru_maxrss / 1024, os.fstat(out.fileno()).st_size


def switch(folder: Path) -> float:
    """Milliseconds for one switch of three files."""
    with tempfile.TemporaryDirectory(dir=folder / ".git") as store:
        sides = Sides(str(folder), store + "/sides", ["src/a.py", "src/b.py", "src/value"])
        sides.capture("best")
        start = time.perf_counter()
        for _ in range(100):
            sides.switch("best", "best")
        return (time.perf_counter() - start) * 10


def measure(folder: Path, repeats: int) -> dict[str, float]:
    """The median time of each step. The steps take turns, so that a change in load falls on all alike."""
    todo = steps(folder)
    results: dict[str, list[tuple[float, float, int]]] = {name: [] for name in todo}
    for _, (name, (argv, before)) in itertools.product(range(repeats), todo.items()):
        before()
        results[name].append(timed(folder, argv))
    found = {name: statistics.median(row[0] for row in rows) for name, rows in results.items()}
    found["run"] = max(found["run, keep"] - 3 * found["benchmark"], found["run, discard"] - found["benchmark"])
    found["MB"] = max(row[1] for name, rows in results.items() for row in rows if name != "git status")
    printed = max(row[2] for name in ("run, keep", "run, discard") for row in results[name])
    return found | {"bytes": printed + len("arstate run 'cache the token regex'"), "switch": switch(folder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 50_000])
    parser.add_argument("--runs", type=int, nargs="+", default=[10, 500, 5000])
    parser.add_argument("--repeats", type=int, default=9)
    args, rng = parser.parse_args(), random.Random()
    table: dict[tuple[int, int], dict[str, float]] = {}
    for count in args.files:
        with tempfile.TemporaryDirectory() as scratch:
            files = {f"src/m{n // 50}/f{n}.py": f"y = {rng.random()}\n" for n in range(count - 4)}
            files |= {"src/value": "1000000\n", "src/a.py": "", "src/b.py": "", "bench.sh": "cat src/value\n"}
            folder = repository(Path(scratch), files)
            time.sleep(1)  # git reads again any file that is as new as its index
            init(folder)
            for path, content in (("src/value", "999999\n"), ("src/tie", ""), ("src/value", "999998\n")):
                (folder / path).write_text(content)
                call(folder, ARSTATE, "run", "a real run")
            for runs in args.runs:
                grow(folder, runs, rng)
                table[count, runs] = measure(folder, args.repeats)
    report(table, args.runs[0], args.files[0])


def report(table: dict[tuple[int, int], dict[str, float]], few: int, small: int) -> None:
    def row(title: str, value: Callable[[dict[str, float], int], float], digits: int = 2) -> None:
        print(f"| {title} | " + " | ".join(f"{value(t, files):.{digits}f}" for (files, _), t in table.items()) + " |")

    print(
        "| Files, runs | " + " | ".join(f"{files}, {runs}" for files, runs in table) + " |\n|---|" + "--:|" * len(table)
    )
    row("`log` / importing the libraries (1.3)", lambda t, _: t["log"] / t["import libraries"])
    row("`status` / bare Python (3.5)", lambda t, _: t["status"] / t["python -c pass"])
    row("idle `hook` / bare Python (2.5)", lambda t, _: t["hook"] / t["python -c pass"])
    row("`run` / `log` (1.7)", lambda t, files: (t["run"] - 3 * t["git status"] * (files != small)) / t["log"])
    row(f"`log` / the same at {few} runs (1.5)", lambda t, files: t["log"] / table[files, few]["log"])
    row(f"`run` / the same at {few} runs (1.5)", lambda t, files: t["run"] / table[files, few]["run"])
    row("One switch, ms (5)", lambda t, _: t["switch"])
    row("Peak memory, MB (60)", lambda t, _: t["MB"], 0)
    row("Bytes in and out of `run` (400)", lambda t, _: t["bytes"], 0)
    for name in steps(Path()):
        print(f"| {name}, ms | " + " | ".join(f"{t[name]:.0f}" for t in table.values()) + " |")


if __name__ == "__main__":
    main()
