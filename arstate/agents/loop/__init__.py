"""`arstate loop`: fresh agents propose, and the same experiment as `arstate run` measures, judges and records."""
