"""The actions by which the server speaks on a forge."""

from crewdock_api.actions.kind import Kind
from crewdock_api.record.tables import ActionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts import effects
from crewdock_contracts.actions import ForgeComment, ForgeStatus


class Comment(Kind[ForgeComment]):
    type = "forge_comment"

    def summary(self, payload: ForgeComment) -> str:
        return f"Comment on #{payload.number}: {payload.text.partition(chr(10))[0]}"

    async def begin(self, tx: Tx, action: ActionRow, payload: ForgeComment) -> effects.Effect:
        return effects.PostComment(**dict(payload))


class Status(Kind[ForgeStatus]):
    type = "forge_status"

    def summary(self, payload: ForgeStatus) -> str:
        return f"Mark {payload.commit[:12]} as {payload.verdict} on the forge"

    async def begin(self, tx: Tx, action: ActionRow, payload: ForgeStatus) -> effects.Effect:
        return effects.PostStatus(**dict(payload))
