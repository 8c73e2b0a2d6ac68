import unittest

from shop.checkout import order_total


class TotalTest(unittest.TestCase):
    def test_whole_amounts_are_added(self):
        self.assertEqual(order_total({"subtotal": "20", "shipping": "5"}), 25)

    def test_cents_are_kept(self):
        self.assertAlmostEqual(float(order_total({"subtotal": "12.50", "shipping": "4.99"})), 17.49)
