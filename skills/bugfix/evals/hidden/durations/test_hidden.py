import unittest

from durations import parse


class HiddenTest(unittest.TestCase):
    def test_the_fix(self) -> None:
        self.assertEqual(parse("2h15m10s"), 8110)
        self.assertEqual(parse("5m"), 300)
