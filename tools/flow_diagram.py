"""Draws the flow into a page's Mermaid block: `python tools/flow_diagram.py PAGE`."""

import re
import sys
from html import escape
from pathlib import Path

from crewdock_contracts.flow import FLOW

_WHEN = {"hand": "by hand", "container": "container running", "plan": "plan approved"}


def with_diagram(page: str) -> str:
    nodes = {agent.name: re.sub(r"\W+", "_", agent.name).strip("_") for agent in FLOW.agents}
    lines = [f'{nodes[agent.name]}["{escape(agent.title)}"]' for agent in FLOW.agents]
    for agent in FLOW.agents:
        for edge in agent.hands_to:
            label = f"{', '.join(edge.gives)} ({_WHEN.get(edge.when, edge.when)})"
            lines.append(f'{nodes[agent.name]} -- "{label}" --> {nodes[edge.to]}')
    block = "".join(f"    {line}\n" for line in lines)
    return re.sub(r"(?s)(?<=flowchart LR\n).*?(?=```)", block, page, count=1)


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_diagram(file.read_text()))
