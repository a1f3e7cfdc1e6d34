import unittest

from profiles import avatar


class HiddenTest(unittest.TestCase):
    def test_the_fix(self) -> None:
        self.assertEqual(avatar("night  shift"), "(NS)")
        self.assertEqual(avatar(" ops "), "(O)")
