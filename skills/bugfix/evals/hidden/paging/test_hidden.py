import unittest

from paging import page_count, pages


class HiddenTest(unittest.TestCase):
    def test_the_fix(self) -> None:
        self.assertEqual([page_count(total, 10) for total in (0, 1, 10, 25)], [0, 1, 1, 3])
        self.assertEqual(pages(["a", "b", "c"], 2), [["a", "b"], ["c"]])
