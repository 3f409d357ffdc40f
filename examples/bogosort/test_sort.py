import itertools
import unittest

from sort import sort


class SortTest(unittest.TestCase):
    def test_every_order_comes_out_sorted(self):
        for size in range(5):
            for items in itertools.product(range(3), repeat=size):
                self.assertEqual(sort(list(items)), sorted(items))
