"""The scripted model. One server serves all tests, and each test has a model name of its own.

model.script("infra", Call("propose_container_start"), "Started.")
held = model.hold("architect", "Here is the map.")
await model.until_request("architect")
held.release()

The server runs on the tests' event loop, so a test must not block while it expects an answer.
"""

import asyncio
import secrets
from collections import defaultdict, deque

import pytest

from crewdock_cli.scripted.conversation import Call, Conversation
from crewdock_cli.scripted.replies import Hold, Reply, Status, Usage
from crewdock_cli.scripted.server import ScriptedServer

__all__ = ["Call", "Conversation", "Hold", "Reply", "Status", "Usage"]

DEADLINE_S = 60
FALLBACK_TEXT = "Noted."


class ScriptedModel:
    """Answers from the agent's queue, then from `answers` or `fails_with`, then with a word."""

    def __init__(self, bare_name):
        self.bare_name = bare_name
        self.name = f"openai:{bare_name}"
        self.requests: list[Conversation] = []
        self.hung_up: list[Conversation] = []
        self.script_errors = []
        self._queues = defaultdict(deque)
        self._otherwise = lambda asked: None
        self._changed = asyncio.Event()

    def script(self, agent, *replies):
        """Queues replies: a str, Call, Reply, Status or Hold, or a function that returns one.

        Agent None is a request whose system prompt names no agent.
        """
        self._queues[agent].extend(replies)

    def answers(self, script):
        """`script(conversation)` answers whatever has nothing queued; it may return None."""
        self._otherwise = script

    def fails_with(self, status, **details):
        self.answers(lambda asked: Status(status, **details))

    def hold(self, agent, reply="Released."):
        """Queues a reply that is kept back until `.release()` is called on what this returns."""
        held = Hold(reply)
        self.script(agent, held)
        return held

    def requests_of(self, agent):
        return [asked for asked in self.requests if agent in (None, asked.agent)]

    async def until_request(self, agent=None, count=1):
        """The `count`th request of that agent, or of any, whether it has come already or not."""
        await self._until(lambda: len(self.requests_of(agent)) >= count, f"request {count}", agent)
        return self.requests_of(agent)[count - 1]

    async def until_hung_up(self, count=1):
        """The `count`th request whose client left before the reply was complete."""
        await self._until(lambda: len(self.hung_up) >= count, f"hang-up {count}", None)
        return self.hung_up[count - 1]

    async def answer(self, asked):
        self.requests.append(asked)
        self._changed.set()
        queue = self._queues[asked.agent]
        reply = queue.popleft() if queue else self._otherwise
        try:
            reply = reply(asked) if callable(reply) else reply
            reply = await reply if asyncio.iscoroutine(reply) else reply
        except Exception as error:
            self.script_errors.append(error)
            return Status(400, f"The test's script raised {error!r}")
        return FALLBACK_TEXT if reply is None else reply

    def note_hang_up(self, asked):
        self.hung_up.append(asked)
        self._changed.set()

    async def _until(self, holds, what, agent):
        try:
            async with asyncio.timeout(DEADLINE_S):
                while not holds():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            seen = [asked.agent for asked in self.requests]
            pytest.fail(f"The model saw no {what} from {agent or 'any agent'}. Requests: {seen}")


class ModelServer(ScriptedServer):
    """Hands each request to the test that owns its model name."""

    def __init__(self):
        super().__init__(self._answer, on_hang_up=self._note_hang_up)
        self.models = {}

    @property
    def environment(self):
        """Points an engine at this server, with retries that take no time."""
        return {
            "CREWDOCK_MODEL": "openai:scripted",
            "CREWDOCK_MODEL_BASE_URL": self.url,
            "CREWDOCK_MODEL_ATTEMPTS": "3",
            "CREWDOCK_MODEL_BACKOFF_SECONDS": "0.01",
        }

    def new_model(self):
        model = ScriptedModel(f"scripted-{secrets.token_hex(6)}")
        self.models[model.bare_name] = model
        return model

    def retire(self, model):
        """Fails if the model was sent a malformed history, or its script raised."""
        del self.models[model.bare_name]
        refused = [each.complaint for each in self.refusals if model.bare_name in each.model]
        assert not refused, f"A provider would have refused this history: {refused}"
        if model.script_errors:
            raise model.script_errors[0]

    def _owner(self, asked):
        """The name may follow a prefix that selects a behaviour, such as `gpt-5.6-`."""
        return self.models.get(asked.model[asked.model.rfind("scripted-") :])

    def _answer(self, asked):
        model = self._owner(asked)
        return model.answer(asked) if model else FALLBACK_TEXT

    def _note_hang_up(self, asked):
        if model := self._owner(asked):
            model.note_hang_up(asked)


@pytest.fixture(scope="session")
async def model_server():
    async with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    model = model_server.new_model()
    yield model
    model_server.retire(model)
