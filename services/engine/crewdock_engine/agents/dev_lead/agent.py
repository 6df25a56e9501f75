"""The Dev Lead's tools and briefing."""

from crewdock_contracts.actions import ExecutionPlan
from crewdock_contracts.turns import Context
from crewdock_engine.agents.artifacts import read_artifact
from crewdock_engine.agents.briefing import (
    ARCHITECTURE,
    PRODUCT,
    assignment,
    background,
    bullets,
    container,
    joined,
    section,
)
from crewdock_engine.agents.prompts import prompt
from crewdock_engine.agents.repository import READING, conventions
from crewdock_engine.turns.actions import act, outcome_of
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.run import Run
from crewdock_engine.turns.tools import Call, Outcome, tool

APPROVED = "The plan is approved and its tasks are queued. The server runs them from here."


@tool(ExecutionPlan, "Proposing the execution plan.")
async def propose_execution_plan(call: Call, plan: ExecutionPlan) -> Outcome:
    """Propose the tasks. The result comes once the plan is decided; approval starts the work."""
    return outcome_of(await act(call, "propose_execution_plan", plan), lambda _: APPROVED)


async def brief(run: Run, context: Context | None) -> str:
    return joined(
        background(context, *PRODUCT, "rfc", *ARCHITECTURE),
        container(context),
        _staffing(context) if context else "",
        await conventions(run),
        assignment(run, "Read the code that this work touches, then propose the execution plan."),
    )


def _staffing(context: Context) -> str:
    return joined(
        section("Dev agents", f"The project allows {context.max_dev_agents} at once."),
        section("Tasks that this session already has", bullets(context.tasks)),
    )


AGENT = Agent(
    prompt(__package__, "sandbox.md"), [*READING, propose_execution_plan, read_artifact], brief
)
