"""What a model had said when its turn was stopped. The engine can write nothing more by then."""

from crewdock_api.live import Streams
from crewdock_api.record.log import entries_of
from crewdock_api.record.transaction import Tx
from crewdock_api.turns.facts import TurnEnded
from crewdock_contracts.base import Actor
from crewdock_contracts.events import AgentCutOff, AgentResponse, Entry


async def keep_words(streams: Streams, tx: Tx, ended: TurnEnded) -> None:
    """Logs the part of a reply that had streamed when a person ended the turn."""
    turn, said = ended.turn, streams.take(ended.turn.id)
    if not (said and said.text.strip() and ended.error and ended.error.is_a_stop):
        return
    replies = await entries_of(tx, turn, [AgentResponse.TYPE])
    if not (replies and said.text.strip() in replies[-1].payload["text"]):
        speaker = Actor(kind="agent", id=said.agent)
        entry = Entry.of(AgentCutOff(text=said.text), speaker, said.thread)
        tx.append(turn.session_id, entry, turn.id)
