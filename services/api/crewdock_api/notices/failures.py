"""How a way of sending says no. No message here holds any part of an address that is secret."""


class BadAddress(Exception):
    """It can never work."""


class NotSent(Exception):
    """It may work later."""
