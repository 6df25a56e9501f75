"""The real engine, with the workload's prompt and tool in place of the Architect's.

Crewdock's own tools all ask another process, and the peer's tool does not.
"""

from bench import workload
from crewdock_contracts.base import Input
from crewdock_engine import main
from crewdock_engine.agents.roster import load_roster
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.tools import Outcome, tool


class Page(Input):
    page: int


@tool(Page, "Looking up a page.")
async def look_up(call, wanted):
    """Look up a page."""
    return Outcome(workload.PAGE)


async def brief(run, context):
    return "There are pages to look up."


if __name__ == "__main__":
    main.load_roster = lambda: (
        load_roster() | {"architect": Agent(workload.PROMPT, [look_up], brief)}
    )
    main.main()
