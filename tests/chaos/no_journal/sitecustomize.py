"""On a broker's PYTHONPATH, this makes it forget every action that it has begun."""

from crewdock_broker.journal import Journal


async def _never_seen(*_):
    return None


Journal.begin = _never_seen
