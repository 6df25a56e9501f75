"""The commands for users, tokens and members."""

import pytest

from crewdock_api.record.tables import UserRow

pytestmark = pytest.mark.slow


async def test_a_project_is_made_private_and_a_user_is_let_in_and_out(crew, crewdock):
    project = await crew.project()
    token = (await crewdock("users", "add", "Contractor", "--role", "viewer")).out.strip()

    async with crew.stack.client(token) as http:
        await crewdock("settings", project.id, "--private")
        assert (await http.get(project.path)).status_code == 404

        await crewdock("members", "add", project.id, "Contractor")
        assert (await http.get(project.path)).json()["role"] == "developer"
        assert "Contractor" in (await crewdock("members", "list", project.id)).out

        await crewdock("members", "remove", project.id, "Contractor")
        assert (await http.get(project.path)).status_code == 404

        await crewdock("settings", project.id, "--no-private")
        assert (await http.get(project.path)).json()["role"] == "viewer"


async def test_a_token_is_made_with_an_expiry_listed_and_revoked(crew, crewdock):
    token = (await crewdock("tokens", "create", "Nightly", "--days", 7)).out.strip()
    listed = (await crewdock("tokens", "list", "--json")).json["items"][-1]
    assert listed["label"] == "Nightly"
    assert listed["expires_at"] > listed["created_at"]

    async with crew.stack.client(token) as http:
        assert (await http.get("/me")).status_code == 200
        await crewdock("tokens", "revoke", listed["id"])
        assert (await http.get("/me")).status_code == 401


async def test_a_reissue_takes_an_id_where_a_name_is_shared(crew, crewdock):
    user, other = await crew.user("developer", "developer"), await crew.user("developer")
    async with crew.stack.api.inside.transaction() as tx:  # As the first release allowed.
        (await tx.get(UserRow, other.user_id)).name = "developer"

    unclear = await crewdock("users", "reissue", "developer", code=1)
    reissued = await crewdock("users", "reissue", user.user_id)

    assert "Several users are called 'developer'" in unclear.err
    assert f"{crew.stack.url}/login#" in reissued.err
    assert (await user.get("/me")).status_code == 401
    async with crew.stack.client(reissued.out.strip()) as http:
        assert (await http.get("/me")).json()["id"] == user.user_id
