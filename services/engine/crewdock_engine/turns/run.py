"""One agent at work in one thread."""

from dataclasses import dataclass, field

from crewdock_contracts import flow
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.events import AgentNote, Entry, Payload
from crewdock_contracts.turns import Turn
from crewdock_engine.models.client import Models
from crewdock_engine.settings import EngineSettings
from crewdock_engine.turns.history import History
from crewdock_engine.turns.journal import Journal
from crewdock_runtime.link import Link


@dataclass(frozen=True)
class Engine:
    """What the turns of one process share."""

    instance: str
    settings: EngineSettings
    link: Link
    models: Models


@dataclass
class Run:
    """A turn has one, and one more for a subagent, which writes under the same lease."""

    engine: Engine
    journal: Journal
    turn: Turn
    agent: str
    thread: str
    model: str | None
    history: History = field(default_factory=History)

    @classmethod
    def of(cls, engine: Engine, turn: Turn) -> "Run":
        return cls(engine, Journal(engine.link, turn), turn, turn.agent, turn.thread, turn.model)

    def of_subagent(self, agent: str) -> "Run":
        model = self.turn.subagent_models.get(agent, self.model)
        return Run(self.engine, self.journal, self.turn, agent, f"{agent}/{self.turn_id}", model)

    @property
    def turn_id(self) -> str:
        return self.turn.lease.turn_id

    @property
    def declared(self) -> flow.Agent:
        declared = flow.declaration(self.agent)
        assert declared is not None
        return declared

    async def read_history(self) -> None:
        self.history = History.of(await self.journal.read_thread(self.thread), self.turn_id)

    def log(self, payload: Payload, actor: Actor | None = None) -> None:
        actor = actor or Actor(kind="agent", id=self.agent)
        self.journal.add(Entry.of(payload, actor, self.thread))
        self.history.add(payload)

    def tell_model(self, text: str) -> None:
        self.log(AgentNote(text=text), SERVER)
