"""Time the commands as a user calls them, at several sizes of the log: `python benchmarks/commands.py`."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scratch import ARSTATE, ENV, call, children_cpu, init, repository

WORDS = ("cache", "inline", "hoist", "batch", "reuse", "avoid", "the", "regex", "loop", "buffer", "lookup", "of", "in")
COMMANDS = {
    "bare Python": [sys.executable, "-c", "pass"],
    "importing the libraries": [sys.executable, "-c", "import filelock, jsonschema"],
    "decoding the log": [sys.executable, "-c", "import json; [*map(json.loads, open('autoresearch.jsonl'))]"],
    "idle `hook`": [ARSTATE, "hook"],
    "`status`": [ARSTATE, "status"],
    "`log`": [ARSTATE, "log", "tried elsewhere", "--metric", "2e6"],
    "`run`, a keep": [ARSTATE, "run", "lower"],
    "`run`, a discard": [ARSTATE, "run", "raise"],
    "`dashboard`": [ARSTATE, "dashboard"],
    "`check`": [ARSTATE, "check"],
}
RATIOS = [
    ("decoding the log", "bare Python"),  # no command that reads every run can be quicker
    ("idle `hook`", "bare Python"),
    ("`status`", "bare Python"),
    ("`log`", "importing the libraries"),
]


def grow(folder: Path, runs: int, rng: random.Random) -> None:
    """Fill the log up to `runs` with lines like those of paired verdicts: a fifth are keeps, a third have a note."""
    log = folder / "autoresearch.jsonl"
    records = [json.loads(line) for line in log.read_text().splitlines()[1:]]
    best = next(record for record in reversed(records) if record["status"] == "keep")
    with log.open("a") as results, (folder / ".autoresearch/events.jsonl").open("a") as events:
        for number in range(len(records) + 1, runs + 1):
            said = " ".join(rng.choices(WORDS, k=rng.randint(4, 14)))
            pairs = rng.randint(2, 9)
            samples = {side: [round(rng.gauss(9e5, 1e3)) for _ in range(pairs)] for side in ("best", "candidate")}
            record = {**best, "run": number, "description": said, "samples": samples}
            record |= {"tree": f"{rng.getrandbits(48):012x}", "attempt": f"{rng.getrandbits(56):014x}"}
            if rng.random() > 0.2:
                record |= {"status": "discard", "reason": "inconclusive"}
            print(json.dumps(record, separators=(",", ":")), file=results)
            if number % 3 == 0:
                print(json.dumps({"type": "note", "run": number, "text": said, "segment": 0}), file=events)
    call(folder, ARSTATE, "check", "--repair")


def edit(folder: Path, way: str) -> None:
    value = int((folder / "src/value").read_text())
    (folder / "src/value").write_text(f"{value - 1 if way == 'lower' else value + 1}\n")
    (folder / "src/code.py").write_text(f"x = {time.time_ns()}\n" * 200)


def milliseconds(folder: Path, argv: list[str], clock: Callable[[], float] = time.perf_counter) -> float:
    if argv[1] == "run":
        edit(folder, argv[2])
    event = json.dumps({"hook_event_name": "Stop", "session_id": "another", "cwd": str(folder)})
    start = clock()
    subprocess.run(argv, cwd=folder, env=ENV, input=event.encode(), stdout=subprocess.DEVNULL, check=True)
    return 1000 * (clock() - start)


def prepared(folder: Path, runs: int) -> Path:
    repository(folder, {"src/value": "1000000\n", "src/code.py": "", "bench.sh": "cat src/value\n"})
    init(folder)
    milliseconds(folder, COMMANDS["`run`, a keep"])
    grow(folder, runs, random.Random())
    return folder


def row(title: str, values: list[float], decimals: int) -> None:
    print(f"| {title} |", *(f"{value:.{decimals}f} |" for value in values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[10, 500, 5000])
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--cpu", action="store_true", help="CPU time, which other load disturbs less")
    args = parser.parse_args()
    clock = children_cpu if args.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as scratch:
        folders = [prepared(Path(scratch, str(runs)), runs) for runs in args.runs]
        # Commands and sizes take turns, so that a change in the machine's load falls on all alike.
        rounds = [
            {name: [milliseconds(folder, argv, clock) for folder in folders] for name, argv in COMMANDS.items()}
            for _ in range(args.repeats)
        ]
    medians = {
        name: [statistics.median(times) for times in zip(*(each[name] for each in rounds), strict=True)]
        for name in COMMANDS
    }
    row("Runs in the log", args.runs, 0)
    print("|---|" + "--:|" * len(folders))
    for name, times in medians.items():
        row(f"{name}, ms", times, 0)
    for name, base in RATIOS:
        row(f"{name} / {base}", [one / other for one, other in zip(medians[name], medians[base], strict=True)], 2)
    row(f"`log` / the same at {args.runs[0]} runs", [took / medians["`log`"][0] for took in medians["`log`"]], 2)


if __name__ == "__main__":
    main()
