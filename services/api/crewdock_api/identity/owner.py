"""The first owner. There is no default credential."""

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.identity import tokens, users
from crewdock_api.identity.tokens import FROM_SETTING
from crewdock_api.record.tables import TokenRow, UserRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import SERVER
from crewdock_contracts.resources import LoginLink


async def ensure_owner(api: Api) -> LoginLink | None:
    """Returns a login link when it had to make the owner's token up."""
    async with api.transaction() as tx:
        await users.lock_installation(tx)
        known = await tx.first(sa.select(UserRow).filter_by(role="owner").order_by("created_at"))
        owner = known or users.add(tx, "owner", "owner", SERVER)
        if secret := api.settings.owner_token:
            await _adopt(tx, owner, secret.get_secret_value())
        elif not known:
            token = tokens.issue(tx, owner.id, "api", "First token")
            file = api.settings.data_dir / "owner-token"
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)
            file.write_text(token.token + "\n")
            return tokens.login_link(tx, owner.id, token.id)
    return None


async def _adopt(tx: Tx, owner: UserRow, secret: str) -> None:
    """A changed setting revokes the token that it had before."""
    digest = tokens.digest(secret)
    await tx.sql.execute(
        sa.delete(TokenRow).where(TokenRow.id == FROM_SETTING, TokenRow.digest != digest)
    )
    if not await tx.first(sa.select(TokenRow).filter_by(digest=digest)):
        label = "CREWDOCK_OWNER_TOKEN"
        tx.add(TokenRow(id=FROM_SETTING, user_id=owner.id, digest=digest, kind="api", label=label))
