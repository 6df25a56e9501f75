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
