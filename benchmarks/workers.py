"""Experiments per hour of `arstate loop` with one worker and with four.

python benchmarks/workers.py                              the agent thinks for 10 s, the benchmark takes 0.1 s
scripts/cluster.sh python benchmarks/workers.py --slurm   the agent is instant, the benchmark waits for 10 s
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from scratch import ARSTATE, ENV, init, repository

# Of every five edits one is a gain, two change nothing and two are losses. Each is a file of its own.
AGENT = (
    "n=1; until mkdir {turns}/$n 2>/dev/null; do n=$((n + 1)); done; sleep {think}; "
    "case $((n % 5)) in 3) echo -1;; 1|4) echo 0;; *) echo 1;; esac >src/part-$n; echo edit $n"
)


def seconds_each(workers: int, runs: int, think: float, wait: float, *flags: str) -> float:
    """From the start of the loop to its last record, for each experiment."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as turns:
        bench = f"[ -e {turns}/quick ] || sleep {wait}; cat src/* | awk '{{s += $1}} END {{print s}}'\n"
        folder, quick = repository(Path(scratch), {"src/base": "1000\n", "bench.sh": bench}), Path(turns, "quick")
        quick.touch()  # the baseline and `finalize` are not what is timed
        init(folder, "--timeout", "5m", *flags)
        quick.unlink()
        agent = AGENT.format(turns=turns, think=think)
        argv = [ARSTATE, "loop", "--agent-command", agent, "--workers", str(workers), "--max-runs", str(runs)]
        start, took = time.perf_counter(), 0.0
        with subprocess.Popen(argv, cwd=folder, env=ENV, stdout=subprocess.PIPE, text=True) as loop:
            for line in loop.stdout or ():
                if line.startswith("finished"):
                    took = time.perf_counter() - start
                    quick.touch()
        status = json.loads(subprocess.check_output([ARSTATE, "status", "--json"], cwd=folder))
        assert (loop.returncode, status["runs"], status["kept"]) == (0, runs + 1, runs // 5 + 1), status
        return took / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--slurm", action="store_true")
    slurm = parser.parse_args().slurm
    think, wait, flags = (0, 10.0, ["--launcher", "srun -n1"]) if slurm else (10, 0.1, [])
    one, four = seconds_each(1, 10, think, wait, *flags), seconds_each(4, 40, think, wait, *flags)
    print(f"one worker {3600 / one:.0f} experiments an hour, four workers {3600 / four:.0f}: {one / four:.2f} times")
    if not slurm:
        print(f"an experiment with an instant agent and benchmark takes {seconds_each(1, 100, 0, 0):.3f} s")


if __name__ == "__main__":
    main()
