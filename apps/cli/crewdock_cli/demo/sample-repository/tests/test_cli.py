import unittest

from tabsplit.cli import report


class Report(unittest.TestCase):
    def test_each_share_is_printed(self):
        assert report(["90.00", "3"]) == "30.00 30.00 30.00"
