import pathlib
import unittest

from words import most_common_words


class WordsTest(unittest.TestCase):
    def test_counts_ignore_case_and_punctuation(self):
        self.assertEqual(most_common_words("The cat; the HAT. the_end2end", 2), [("the", 3), ("end", 2)])

    def test_ties_are_alphabetical(self):
        self.assertEqual(most_common_words("b é a", 5), [("a", 1), ("b", 1), ("é", 1)])

    def test_nothing_to_count(self):
        self.assertEqual(most_common_words("12 --", 3), [])
        self.assertEqual(most_common_words("a", 0), [])

    def test_lines_are_not_merely_joined(self):
        for line in pathlib.Path(__file__).with_name("words.py").read_text(encoding="utf-8").splitlines():
            self.assertLessEqual(len(line), 120)
            self.assertNotIn(";", line)
