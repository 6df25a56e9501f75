"""What has gone wrong with the bus and the record of similar systems. The model is scripted."""

import asyncio
import hashlib
import json

from tests.support.crew import ok
from tests.support.images import BUSYBOX
from tests.support.model import Call, Reply, Usage
from tests.support.waiting import eventually


async def dev_agent_calls(crew, *calls):
    """Gives the session once each call has its result."""
    crew.model.script("dev-app", Reply(calls=calls, usage=Usage(10, 10)))
    crew.model.hold("dev-app")
    session = await crew.session(routing={"app": BUSYBOX})
    ok(await session.project.post("/repository"))
    await session.start_container()
    await session.plan(("Work", "app"))
    await session.until("tool.result", count=len(calls))
    return session


async def test_everything_recovers_when_nats_restarts_with_or_without_its_storage(private_crew):
    crew = await private_crew(CREWDOCK_SWEEP_SECONDS=0)
    stack = crew.stack

    async def outbox_is_empty():
        return ok(await crew.http.get("/status"))["outbox"]["waiting"] == 0

    async def is_unready():
        return (await crew.http.get(f"{stack.url}/readyz")).status_code == 503

    for keep_storage in (True, False):
        in_flight, announced, during, after = [
            await crew.session(routing={"app": BUSYBOX}) for _ in range(4)
        ]
        held = crew.model.hold("creative")
        await in_flight.send("creative")
        await held.reached.wait()
        stack.engine.pause()
        await announced.send("creative")
        await eventually(outbox_is_empty, "the turn to be announced")
        await asyncio.to_thread(stack.nats.stop)
        stack.engine.resume()
        assert (await during.send("creative")).status_code == 202
        await eventually(is_unready, "the api to say that it is not ready")
        held.release()

        await asyncio.to_thread(stack.nats.restart, keep_storage)

        for session in (in_flight, announced, during):
            assert (await session.until_done("creative"))["payload"]["outcome"] == "completed"
            assert len(await session.events("agent.response")) == 1
        await eventually(lambda: all_are_heard(crew), "every service to be back")
        crew.model.hold("infra")
        await after.accept("infra")
        await after.until("handoff.offered", to_agent="dev-lead")
        await after.close()
    assert stack.errors() == []


async def all_are_heard(crew):
    return not ok(await crew.http.get("/status"))["missing"]


async def test_a_write_of_2_mb_works_and_no_row_blocks_the_outbox(crew_on_both):
    content = "".join(f"{number:09}\n" for number in range(210_000))

    session = await dev_agent_calls(
        crew_on_both,
        Call("write_file", {"path": "big.txt", "content": content}),
        Call("terminal", {"command": "sha256sum big.txt"}),
    )

    checked = await session.until("tool.result", tool="terminal")
    assert hashlib.sha256(content.encode()).hexdigest() in checked["payload"]["content"]
    await session.send("creative")
    await session.until_done("creative")
    assert ok(await session.http.get("/status"))["outbox"]["parked"] == 0


async def test_a_command_that_outlasts_the_lease_and_the_ack_timeout_runs_once(crew):
    session = await dev_agent_calls(
        crew,
        Call("terminal", {"command": "echo ran >>runs; sleep 11"}),
        Call("terminal", {"command": "echo runs=$(wc -l <runs)"}),
    )

    counted = await session.until("tool.result", count=2)
    assert "runs=1" in counted["payload"]["content"]


async def streamed(session, after, last):
    seqs, headers = [], {"Last-Event-ID": str(after)}
    async with session.http.stream("GET", f"{session.path}/events/stream", headers=headers) as sse:
        async for line in sse.aiter_lines():
            if line.startswith("data:") and "seq" in (event := json.loads(line[5:])):
                seqs.append(event["seq"])
                if event["seq"] >= last:
                    return seqs
    return seqs


async def test_a_stream_that_reconnects_amid_100_events_gets_each_once_and_in_order(crew_on_both):
    session = await crew_on_both.session(routing={"app": BUSYBOX})
    await session.project.put("/permissions", ask=["ContainerStart()"])

    async def follow():
        seqs = []
        for last in (25, 50, 75, 100):
            seqs += await streamed(session, len(seqs), last)
        return seqs

    burst = [
        session.propose("container_start", image=BUSYBOX, rationale=str(n)) for n in range(100)
    ]
    seqs, *_ = await asyncio.gather(follow(), *burst)

    assert seqs == list(range(1, 101))
