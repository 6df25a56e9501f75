"""Finds each agent of the flow in the folder of its name."""

from importlib import import_module

from crewdock_contracts.flow import FLOW
from crewdock_engine.turns.agent import Agent


def load_roster() -> dict[str, Agent]:
    return {
        declared.name: import_module(f"{__package__}.{folder_of(declared.name)}.agent").AGENT
        for declared in FLOW.agents
    }


def folder_of(name: str) -> str:
    return name.removesuffix("-<module>").replace("-", "_")
