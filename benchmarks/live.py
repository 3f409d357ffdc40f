"""Real timed code, on this machine, while another process loads it in bursts."""

import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sessions import FAST, Rig

# Ends by itself, so that it cannot outlive a benchmark that was killed.
LOAD = """
import random, sys, time
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    busy_until = time.monotonic() + random.uniform(0.01, 0.3)
    while time.monotonic() < busy_until:
        sorted(random.random() for _ in range(20_000))
    time.sleep(random.uniform(0.01, 0.3))
"""


@contextmanager
def background_load(processes: int, seconds: float) -> Iterator[None]:
    started = [subprocess.Popen([sys.executable, "-c", LOAD, str(seconds)]) for _ in range(processes)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


class TimedRig(Rig):
    """The true value is an amount of work, so an edit that removes 20% of it is a true gain of 20%."""

    def __init__(self) -> None:
        super().__init__(iter(()), FAST, value=1500)
        self.rows = [random.Random(row).sample(range(1000), 40) for row in range(50)]

    def observe(self, side: str, seed: int) -> float:
        start = time.perf_counter()
        for index in range(round(self.truth[side])):
            ",".join(map(str, sorted(self.rows[index % len(self.rows)])))
        return time.perf_counter() - start
