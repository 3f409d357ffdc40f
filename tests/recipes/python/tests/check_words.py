from words import count


def test_a_repeated_word_counts_once():
    assert count("a b a") == 2


def test_a_long_text():
    assert count(" ".join(map(str, range(12000)))) == 12000
