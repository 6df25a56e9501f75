"""The whole broker as a runner has it, asked over frames. The forge is the stand-in."""

import asyncio

import pytest

from crewdock_broker.broker import Broker
from crewdock_broker.runner.storage import RunnerStorage
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts import effects, forges, subjects
from crewdock_contracts.errors import Refusal
from crewdock_contracts.runner import Welcome
from crewdock_runtime.frames import FrameLink
from tests.inprocess.harness.sandbox import FolderAdapter
from tests.support.waiting import eventually
from tests.unit.broker.test_frames import connect


@pytest.fixture
def forge(github):
    return github


class Api(FrameLink):
    def __init__(self, site):
        super().__init__()
        self.site, self.outcomes = site, asyncio.Queue()

    async def read(self, contract, **fields):
        return await self.ask(contract, contract.message(site=self.site, **fields))

    async def start(self, effect):
        await self.read(subjects.EXECUTE, action_id=effect.kind, session_id="s", effect=effect)

    async def do(self, effect):
        await self.start(effect)
        outcome = await self.outcomes.get()
        assert outcome.status == "executed", outcome.result
        return outcome.result


@pytest.fixture
async def api(project, tmp_path):
    site, link = project.site, FrameLink()
    welcome = Welcome(installation=site.installation, project_id=site.project_id, project_name="P")
    storage = RunnerStorage(tmp_path, tmp_path, welcome)
    api = Api(site)
    await api.serve(subjects.REPORT_OUTCOME, api.outcomes.put)
    drop = await connect(api, link)
    async with Broker(link, tmp_path, storage, FolderAdapter(), BrokerSettings()).serving():
        yield api
    drop()


async def test_a_runner_reads_and_writes_on_the_forge_for_its_own_project(repo, project, api):
    number, opened = repo.open_issue("Title", "", labelled=True), await project.propose()

    posted = await api.do(effects.PostComment(number=number, key="progress", text="Working"))
    await api.do(effects.PostStatus(commit=opened.commit, verdict="passed", description="Fine"))

    assert posted["url"].startswith(repo.issue_url(number))
    assert repo.statuses(opened.commit) == {"crewdock": ("success", "Fine")}
    assert (await api.read(subjects.FIND_FORGE, remote=repo.clone_url)).forge == api.site.forge
    assert len((await api.read(subjects.READ_TRIGGERS, since=project.began)).found) == 1
    assert (await api.read(subjects.READ_ISSUE, number=number)).title == "Title"
    pull = await api.read(subjects.READ_PULL, number=opened.number, heard=[], feedback=True)
    assert pull == forges.Pull(state="open", head=opened.commit)
    api.site = api.site.model_copy(update={"project_id": "another"})
    with pytest.raises(Refusal, match="serves only the project P"):
        await api.read(subjects.READ_ISSUE, number=number)


async def test_cancelling_ends_an_effect_that_waits_for_a_rate_limit(forge, repo, api):
    forge.limit("secondary", 600)
    await api.start(effects.PostComment(number=repo.open_issue("A", ""), key="k", text="Late"))
    await eventually(lambda: forge.requests, "the refusal")

    await api.read(subjects.CANCEL, action_id="post_comment")

    assert "stopped while it waited" in (await api.outcomes.get()).result["error"]
