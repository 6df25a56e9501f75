"""What a task's turn asks before each step: whether a person has written."""

from crewdock_api.context import Api
from crewdock_api.delivery import steering
from crewdock_api.turns import leases, writes
from crewdock_contracts.turns import MessagesTaken, TakeMessages


async def take_messages(api: Api, request: TakeMessages) -> MessagesTaken:
    """Only a question changes the task, so only that takes the project's lock."""
    if not request.question and (step := await writes.try_as_step(api, request, unless_told=True)):
        return MessagesTaken(budget_left_usd=step.budget_left_usd, taken=False)
    opened = leases.project_of(api, request.lease) if request.question else api.transaction()
    async with opened as tx:
        turn, left_usd = await leases.lock(tx, request.lease)
        if request.number <= turn.writes:
            # The first copy may have taken some. A late one must not, since nobody hears of it.
            return MessagesTaken(budget_left_usd=left_usd, taken=True)
        _, left_usd = await writes.store(tx, api.flow, request)
        taken = await steering.take(tx, turn)
        if request.question and not taken:
            await steering.await_answer(tx, turn, request.question)
        return MessagesTaken(budget_left_usd=left_usd, taken=taken, suspended=turn.awaits_answer)
