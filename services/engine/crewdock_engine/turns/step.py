"""One step: a model call, logged together with the tool calls that it makes."""

from crewdock_contracts.events import AgentResponse
from crewdock_engine.models.errors import ContextTooLong, ModelFailure
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.calls import announce
from crewdock_engine.turns.compaction import CHARACTERS_PER_TOKEN, compact
from crewdock_engine.turns.deltas import Deltas
from crewdock_engine.turns.endings import TurnFailed
from crewdock_engine.turns.model_call import call_model
from crewdock_engine.turns.run import Run


async def take_step(run: Run, agent: Agent) -> None:
    try:
        await _ask_within_context(run, agent)
    except ModelFailure as failure:
        raise TurnFailed(failure.reason, failure.message, "model") from None
    reply = run.history.replies[-1]
    if reply.response.text:
        run.log(AgentResponse(text=reply.response.text))
    for part in reply.calls:
        run.log(announce(part, agent))


async def _ask_within_context(run: Run, agent: Agent) -> None:
    if run.history.characters > run.engine.settings.compact_after_tokens * CHARACTERS_PER_TOKEN:
        await compact(run)
    try:
        await _ask(run, agent)
    except ContextTooLong:
        if not await compact(run):
            raise
        await _ask(run, agent)


async def _ask(run: Run, agent: Agent) -> None:
    messages = run.history.messages(agent.system_prompt(run))
    tools = [tool.definition for tool in agent.tools]
    async with Deltas(run.engine.link, run.turn.lease, run.agent, run.thread) as deltas:
        replied = await call_model(run, messages, tools, deltas)
    run.log(replied)
