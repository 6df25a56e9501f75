"""A project on a test forge, asked as the api asks."""

import asyncio
from datetime import UTC, datetime
from functools import partial

from crewdock_broker.forge import serving
from crewdock_contracts import effects, subjects
from tests.integration.repository.project import Project


class Watched(Project):
    def __init__(self, root, repo):
        super().__init__(root, forge=repo.forge, project_id=repo.name.replace("/", "-"))
        self.began, self.stop = datetime.now(UTC), asyncio.Event()

    async def ask(self, contract, **fields):
        await serving.serve(self, lambda site: site)
        return await super().ask(contract, **fields)

    async def perform(self, effect):
        if isinstance(effect, serving.Post):
            return await serving.post(effect, self.site, self.stop)
        attempt = partial(super().perform, effect)
        return await serving.within_limits(effect, self.site, self.stop, attempt)

    async def poll(self, since=None):
        return await self.ask(subjects.READ_TRIGGERS, since=since or self.began)

    async def triggers(self, since=None):
        return [(each.issue, each.by, each.text) for each in (await self.poll(since)).found]

    async def issue(self, number):
        return await self.ask(subjects.READ_ISSUE, number=number)

    async def pull(self, number, heard=(), feedback=True):
        return await self.ask(subjects.READ_PULL, number=number, heard=heard, feedback=feedback)

    async def find(self, remote):
        return (await self.ask(subjects.FIND_FORGE, remote=remote)).forge

    async def propose(self, **options):
        return await self.open("work", {"new.py": "1\n2\n3\n"}, **options)

    async def say(self, number, text, key="progress", thread=None):
        comment = effects.PostComment(number=number, key=key, text=text, thread=thread)
        return (await self.perform(comment)).url

    async def report(self, commit, verdict, description="Said"):
        status = effects.PostStatus(commit=commit, verdict=verdict, description=description)
        await self.perform(status)
