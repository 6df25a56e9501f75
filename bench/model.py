"""The scripted model, in a process of its own: `python -m bench.model PORT`."""

import asyncio
import sys

import uvloop

from bench.workload import ANSWER, STEPS, WAIT
from crewdock_cli.scripted.conversation import Call
from crewdock_cli.scripted.replies import Hold
from crewdock_cli.scripted.server import ScriptedServer


def answer(asked):
    if asked.last_user_text == WAIT:
        return Hold()
    if asked.agent == "dev-app":
        return Call("terminal", {"command": "echo begun; sleep 600 & sleep 600"})
    if asked.agent != "architect" or asked.last_user_text == ANSWER or asked.steps >= STEPS - 1:
        return "Done."
    return Call("look_up", {"page": asked.steps})


async def serve(port):
    async with ScriptedServer(answer, port=port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
