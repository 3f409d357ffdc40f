"""Experiments per hour of `arstate loop` with one worker or slot, and with four.

python benchmarks/workers.py                              the agent thinks for 10 s, the benchmark takes 0.1 s
python benchmarks/workers.py --gpus                       a training on simulated devices, 30 times as fast as life
scripts/cluster.sh python benchmarks/workers.py --slurm   that training on Slurm's slots, where it counts as 10 s
"""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

from scratch import ARSTATE, ENV, init, repository

# Each edit adds a file with its effect, in millionths.
AGENT = "n=1; until mkdir {turns}/$n 2>/dev/null; do n=$((n + 1)); done; sleep {think}; cp {turns}/idea-$n src; echo $n"
# The seed moves the loss by 0.8%, and by 0.2% more in a way that is particular to the code.
TRAINING = """[ -e {turns}/quick ] || sleep {seconds}
cat src/* | awk -v seed="$AUTORESEARCH_SEED" '{{ s += $1 }} END {{
    srand(seed); shared = rand() - .5; srand((seed + s + NR) % 2147483647)
    printf "%.0f\\n", s * (1 + .028 * shared + .007 * (rand() - .5)) }}'
"""
# The verdict goes by how long an execution takes, so it must see the 10 s as the 5 minutes that they stand for.
FAST_CLOCK = "import time; real = time.monotonic; time.monotonic = lambda: 30 * real()"
EXACT = "sleep 0.1; cat src/* | awk '{ s += $1 } END { print s }'\n"


def write_ideas(folder: Path, count: int) -> None:
    """As in the training world of nights.py: 30% help, 25% do nothing and 45% harm."""
    rng = random.Random(1)
    for number in range(1, count + 1):
        size = 3000 * rng.lognormvariate(0, 1.2)
        effect = rng.choices([-size / (1 + number / 25), 0, size], [30, 25, 45])[0]
        (folder / f"idea-{number}").write_text(f"{effect:.0f}\n")


def per_hour(runs: int, is_training: bool, *flags: str) -> float:
    """From the start of the loop to its last record."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as turns:
        write_ideas(Path(turns), runs + 10)
        bench = TRAINING.format(turns=turns, seconds=10) if is_training else EXACT
        folder = repository(Path(scratch), {"src/base": "1000000\n", "bench.sh": bench})
        launcher = flags[flags.index("--launcher") :] if "--launcher" in flags else ()
        ENV["PYTHONPATH"] = turns
        if is_training:
            Path(turns, "sitecustomize.py").write_text(FAST_CLOCK)
        init(folder, *launcher, "--timeout", "1h")
        agent = AGENT.format(turns=turns, think=2 if is_training else 10)
        argv = [ARSTATE, "loop", "--agent-command", agent, "--turn-timeout", "9h", "--max-runs", str(runs), *flags]
        start = time.perf_counter()
        with subprocess.Popen(argv, cwd=folder, env=ENV, stdout=subprocess.PIPE, text=True) as loop:
            for line in loop.stdout or ():
                if line.startswith("finished"):
                    took = time.perf_counter() - start
                    Path(turns, "quick").touch()  # `finalize` is not what is timed
        assert loop.returncode == 0
        return 3600 * runs / took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpus", action="store_true")
    parser.add_argument("--slurm", action="store_true")
    parser.add_argument("--runs", type=int, default=60)
    args = parser.parse_args()
    one = ["--workers", "1"]
    four = ["--workers", "4"]
    if args.gpus:
        one = ["--gpus", "0"]
        four = ["--gpus", "0,1,2,3"]
    elif args.slurm:
        one += ["--launcher", "srun -n1"]
        four += ["--launcher", "srun -n1"]
    alone, together = (per_hour(args.runs, args.gpus or args.slurm, *flags) for flags in (one, four))
    print(f"one: {alone:.0f} experiments an hour; four: {together:.0f}, which is {together / alone:.2f} times as many")


if __name__ == "__main__":
    main()
