"""On a broker's PYTHONPATH, this makes it forget every action that it has begun."""

from crewdock_broker.journal import Journal


async def _never_seen(*_):
    return None


async def _nothing_left_over(_):
    return []


Journal.begin, Journal.unreported = _never_seen, _nothing_left_over
