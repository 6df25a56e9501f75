"""The scripted model, in a process of its own: `python -m bench.model PORT`."""

import asyncio
import base64
import itertools
import random
import sys

import uvloop

from bench.workload import ANSWER, COMMANDS, DOCKERFILE, LARGE_CALLS, LARGE_FILE_BYTES, STEPS, WAIT
from crewdock_cli.scripted.conversation import Call
from crewdock_cli.scripted.replies import Hold
from crewdock_cli.scripted.server import ScriptedServer


def _large_call(number):
    """Lines of noise, which no database can compress."""
    lines = base64.encodebytes(random.Random(number).randbytes(LARGE_FILE_BYTES)).decode()
    return Call("write_file", {"path": f"{number}.txt", "content": lines[:LARGE_FILE_BYTES]})


_large_calls = itertools.cycle([*range(1, LARGE_CALLS + 1), 0])


def _job(asked):
    [commands] = [lines for brief, lines in COMMANDS.items() if brief in asked.user_texts[0]]
    done = len(asked.calls)
    if "bash" in asked.tools:
        submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        return Call("bash", {"command": [*commands, submit][done]})
    if done == len(commands):
        return Call("report_done", {"summary": "Pages are rounded up."})
    return Call("terminal", {"command": commands[done]})


def answer(asked):
    if asked.agent == "dev-shop":
        return _job(asked)
    if asked.last_user_text == WAIT:
        return Hold()
    if asked.agent == "dev-large":
        number = next(_large_calls)
        return _large_call(number) if number else Call("report_done", {"summary": "Written."})
    if asked.agent == "dev-app":
        return Call("terminal", {"command": "echo begun; sleep 600 & sleep 600"})
    if asked.agent != "architect" or asked.last_user_text == ANSWER or asked.steps >= STEPS - 1:
        return "Done."
    if "validate_infra_file" in asked.tools:
        return Call("validate_infra_file", DOCKERFILE)
    return Call("look_up", {"page": asked.steps})


async def serve(port):
    async with ScriptedServer(answer, port=port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
