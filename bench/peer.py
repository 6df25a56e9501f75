"""LangGraph, in a process of its own: `python -m bench.peer DATABASE_URL MODEL_URL`.

Each line of input is a message and threads. It runs a turn in all at once, and prints the seconds.
"""

import asyncio
import contextlib
import json
import sys
import time

import uvloop
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from bench import workload


@tool
async def look_up(page: int) -> str:
    """Look up a page."""
    return workload.PAGE


@tool
async def validate_infra_file(path: str, content: str) -> str:
    """Check a Dockerfile, compose file or workflow as the gates will. It is not saved or built."""
    return "dockerfile: passed.\nhadolint: not checked.\nsecrets: passed."


def build(model_url, checkpointer, the_tool):
    chat = ChatOpenAI(model="scripted", base_url=model_url, api_key="none", streaming=True)
    model = chat.bind_tools([the_tool])

    async def ask(state):
        return {
            "messages": [await model.ainvoke([SystemMessage(workload.PROMPT), *state["messages"]])]
        }

    graph = StateGraph(MessagesState).add_node("model", ask).add_node("tools", ToolNode([the_tool]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    return graph.add_edge("tools", "model").compile(checkpointer=checkpointer)


async def turn(graph, text, thread):
    config = {"configurable": {"thread_id": thread}, "recursion_limit": 4 * workload.STEPS}
    state = await graph.ainvoke({"messages": [("user", text)]}, config, durability="sync")
    assert len(state["messages"]) % (2 * workload.STEPS) == 2


@contextlib.asynccontextmanager
async def saver_and_tool(database_url):
    if database_url.startswith("sqlite:///"):
        async with AsyncSqliteSaver.from_conn_string(database_url[len("sqlite:///") :]) as saver:
            yield saver, validate_infra_file
        return
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(database_url, min_size=10, kwargs=options, open=False) as pool:
        yield AsyncPostgresSaver(pool), look_up


async def serve(database_url, model_url):
    async with saver_and_tool(database_url) as (checkpointer, the_tool):
        await checkpointer.setup()
        graph = build(model_url, checkpointer, the_tool)
        while line := await asyncio.to_thread(sys.stdin.readline):
            text, *threads = json.loads(line)
            began = time.perf_counter()
            await asyncio.gather(*(turn(graph, text, thread) for thread in threads))
            print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:]))
