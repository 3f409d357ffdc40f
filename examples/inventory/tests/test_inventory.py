import unittest

from inventory import Inventory, pages, total


class InventoryTest(unittest.TestCase):
    def test_stock_goes_up_and_down(self):
        shop = Inventory()
        shop.add("tea", 2)
        shop.add("tea", 3)
        shop.take({"tea": 4})
        self.assertEqual(shop.stock, {"tea": 1})
        self.assertEqual(shop.running_low(5), ["tea"])

    def test_total(self):
        self.assertEqual(total({"tea": 250}, {"tea": 2}), 500)

    def test_pages(self):
        self.assertEqual(pages(["a", "b"], 1), [["a"], ["b"]])
