from words import count


def test_speed(benchmark):
    assert benchmark(count, " ".join(map(str, range(1000)))) == 1000
