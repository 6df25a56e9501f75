import unittest

from tabsplit.bill import split


class Split(unittest.TestCase):
    def test_an_even_bill_gives_equal_shares(self):
        assert split(9000, 3) == [3000, 3000, 3000]
