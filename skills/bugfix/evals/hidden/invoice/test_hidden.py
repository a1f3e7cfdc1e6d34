import unittest

from invoice import total_cents
from refund import refund_cents


class HiddenTest(unittest.TestCase):
    def test_the_fix(self) -> None:
        self.assertEqual(total_cents([("19.99", 1), ("0.29", 2)]), 2057)
        self.assertEqual(refund_cents("8.20", "0.00"), 820)
