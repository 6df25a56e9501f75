import asyncio

from crewdock_broker.journal import Journal
from crewdock_contracts.effects import Outcome


async def test_pruning_forgets_only_what_the_api_has_acknowledged(tmp_path, site):
    journal = Journal(tmp_path / "journal.db")
    for action in ("running", "ended", "reported"):
        await journal.begin(action, site, repeatable=False)
    for action in ("ended", "reported"):
        await journal.finish(Outcome(action_id=action, project_id="p", status="failed", result={}))
    journal.note_reported("reported")

    await journal.prune()
    assert await journal.begin("reported", site, repeatable=False)
    await journal.prune(keep_s=0)

    assert {begun.action_id for begun in await journal.unreported()} == {"running", "ended"}
    assert await journal.begin("reported", site, repeatable=False) is None
    await journal.close()


async def test_an_order_that_comes_again_as_its_project_is_deleted_is_known(tmp_path, site):
    journal = Journal(tmp_path / "journal.db")
    await journal.begin("again", site, repeatable=False)

    forget = journal._run("DELETE FROM actions")  # As `mark_purged` does, at the worst moment.
    earlier, _ = await asyncio.gather(journal.begin("again", site, repeatable=False), forget)

    assert earlier.action_id == "again"
    await journal.close()
