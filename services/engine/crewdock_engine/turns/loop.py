"""The run loop. Every choice in it is made from the history, so it can begin anywhere in a turn."""

from crewdock_contracts.base import SERVER
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentBriefed, AgentError, LimitReached
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.calls import run_open_calls
from crewdock_engine.turns.endings import TurnFailed, TurnGone
from crewdock_engine.turns.history import Exchange
from crewdock_engine.turns.repetition import REPEATS, repeated_failure
from crewdock_engine.turns.run import Run
from crewdock_engine.turns.step import take_step
from crewdock_engine.turns.text import storable
from crewdock_runtime.logs import log
from crewdock_runtime.text import clean, without_credentials


async def converse(run: Run, agent: Agent) -> None:
    await run.read_history()
    await _brief_if_due(run, agent)
    await run_open_calls(run, agent, resumed=True)
    while not _is_finished(run, agent):
        _check_limits(run)
        await take_step(run, agent)
        await run_open_calls(run, agent, resumed=False)
    if agent.close:
        await agent.close(run)


async def attempt(run: Run, agent: Agent) -> AgentError | None:
    """The one place where a failure becomes an `agent.error`."""
    try:
        await converse(run, agent)
    except TurnGone:
        raise
    except TurnFailed as failure:
        error = failure.error
    except Refusal as refusal:
        error = AgentError(reason=refusal.code, message=refusal.detail, origin="infra")
    except Exception as bug:
        log.exception("a turn failed", agent=run.agent, turn_id=run.turn_id)
        error = AgentError(reason="internal", message=f"The engine failed: {bug!r}", origin="code")
    else:
        return None
    return error.model_copy(update={"message": clean(without_credentials(error.message))})


async def _brief_if_due(run: Run, agent: Agent) -> None:
    opens_work = run.turn.kind == "kickoff" and not run.history.facts(AgentBriefed)
    if opens_work or not run.history.is_briefed:
        text = await agent.brief(run, await run.journal.read_context())
        run.log(AgentBriefed(text=storable(text)), SERVER)


def _is_finished(run: Run, agent: Agent) -> bool:
    if not run.history.replies:
        return False
    last = run.history.replies[-1]
    if last.calls:
        return any(result.ends_turn for result in last.results.values())
    _require_an_answer(last)
    if agent.nudge is None or sum(not reply.calls for reply in run.history.replies) > 1:
        return True
    if run.history.items[-1] is last:
        run.tell_model(agent.nudge)
    return False


def _require_an_answer(reply: Exchange) -> None:
    if reply.is_cut_off:
        message = (
            "The model's reply was cut off by its token limit. "
            "Ask it to go on, or raise CREWDOCK_MODEL_MAX_OUTPUT_TOKENS."
        )
        raise TurnFailed("reply_cut_off", message, "model")
    if reply.is_empty:
        raise TurnFailed("empty_reply", "The model replied with no text and no tool call.", "model")


def _check_limits(run: Run) -> None:
    if tool := repeated_failure(run.history.replies):
        message = f"The same call to {tool} failed {REPEATS} times, so the turn was ended early."
        raise TurnFailed("repeated_failure", message, "model")
    if (steps := run.history.steps) >= run.declared.max_steps:
        run.log(LimitReached(steps=steps))
        message = f"{run.agent} used all {steps} steps of its turn before it had finished."
        raise TurnFailed("step_limit", message, "policy")
