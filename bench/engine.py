"""The real engine, with the workload's prompt and tool in place of the Architect's.

Crewdock's own tools all ask another process, and the peer's tool does not. With BENCH_REAL_TOOL
set, it has one of Crewdock's all the same.
"""

import os

from bench import workload
from crewdock_contracts.base import Input
from crewdock_engine import main
from crewdock_engine.agents.validation import validate_infra_file
from crewdock_engine.turns.agent import Agent, Team
from crewdock_engine.turns.tools import Outcome, tool
from crewdock_engine.wiring import TEAM


class Page(Input):
    page: int


@tool(Page, "Looking up a page.")
async def look_up(call, wanted):
    """Look up a page."""
    return Outcome(workload.PAGE)


async def brief(turn, context):
    return "There are pages to look up."


if __name__ == "__main__":
    tools = [validate_infra_file if "BENCH_REAL_TOOL" in os.environ else look_up]
    reader = Agent("architect", workload.PROMPT, tools, brief)
    others = [agent for agent in TEAM.agents if agent.name != reader.name]
    main.main(Team(TEAM.flow, [reader, *others]))
