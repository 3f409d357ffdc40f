def count_primes(limit: int) -> int:
    """How many primes are below `limit`."""
    return sum(all(n % d for d in range(2, n)) for n in range(2, limit))
