#!/bin/sh
# Prints one bare number: the milliseconds of CPU time that counting takes. A wrong count is an error.
exec python3 -B - <<'PYTHON'
import os, random, sys, time

sys.path.insert(0, "workspace")
from primes import count_primes

random.seed(os.environ.get("AUTORESEARCH_SEED"))
limits = [0, 2, 3, 4, 10, *random.sample(range(3000, 3100), 3)]
start = time.process_time()
counts = [count_primes(limit) for limit in limits]
took = time.process_time() - start
primes = [n for n in range(2, 3100) if all(n % d for d in range(2, int(n**0.5) + 1))]
if counts != [sum(prime < limit for prime in primes) for limit in limits]:
    sys.exit(f"wrong counts {counts} for {limits}")
print(took * 1000)
PYTHON
