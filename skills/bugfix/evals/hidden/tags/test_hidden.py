import unittest

from tags import tags_for


class HiddenTest(unittest.TestCase):
    def test_the_fix(self) -> None:
        self.assertEqual(tags_for(urgent=True), ["new", "urgent"])
        self.assertEqual(tags_for(urgent=False), ["new"])
