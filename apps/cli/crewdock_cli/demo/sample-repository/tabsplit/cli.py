"""The command line."""

import argparse
from decimal import Decimal

from tabsplit.bill import split


def report(arguments=None):
    parser = argparse.ArgumentParser(prog="tabsplit")
    parser.add_argument("total", type=Decimal)
    parser.add_argument("people", type=int)
    given = parser.parse_args(arguments)
    total_cents = round(given.total * 100)
    return " ".join(f"{cents / 100:.2f}" for cents in split(total_cents, given.people))
