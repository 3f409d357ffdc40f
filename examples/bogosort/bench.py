"""The CPU time that it takes to sort 1,000 short lists."""

import os
import random
import time

from sort import sort

random.seed(os.environ.get("AUTORESEARCH_SEED"))
lists = [random.sample(range(100), 4) for _ in range(1000)]
start = time.process_time()
for items in lists:
    sort(items)
print(f"METRIC sort_ms={(time.process_time() - start) * 1000:.3f}")
