"""A project that takes work from a repository on a forge, and short ways to follow that work."""

import asyncio
import contextlib
import hmac
import json
from datetime import UTC, datetime

import httpx

from tests.support.crew import Session
from tests.support.waiting import eventually
from tests.support.work import APP, FILES

SECRET = "a-webhook-secret"
TRIGGERS = {"budget_usd": 5}


class OffTheLoop:
    """The forge may call the services back, and the scripted model shares the tests' loop."""

    def __init__(self, repository):
        self._repository = repository

    def __getattr__(self, name):
        found = getattr(self._repository, name)
        if not callable(found):
            return found
        return lambda *args, **options: asyncio.to_thread(found, *args, **options)


async def next_second():
    """Forges keep whole seconds."""
    began = datetime.now(UTC).replace(microsecond=0)
    await eventually(lambda: datetime.now(UTC).replace(microsecond=0) > began)


async def send_webhook(crew, repository, secret=SECRET):
    body = json.dumps({"repository": {"full_name": repository}}).encode()
    signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    async with crew.stack.client(None) as nobody:
        headers = {"X-Hub-Signature-256": signature}
        return await nobody.post("/forge/webhook", content=body, headers=headers)


class Watched:
    def __init__(self, crew, repo, project):
        self.crew, self.repo, self.project = crew, repo, project

    @classmethod
    async def make(cls, crew, forge, modules=(APP,), triggers=TRIGGERS):
        repo = OffTheLoop(await asyncio.to_thread(forge.new_repository, FILES))
        project = await crew.project(modules=list(modules), forge=repo.forge, triggers=triggers)
        return cls(crew, repo, project)

    async def sessions(self):
        """Oldest first."""
        found = reversed(await self.project.items("/sessions"))
        return [Session(self.crew.http, self.project, each["id"]) for each in found]

    async def session(self, count=1):
        async def opened():
            with contextlib.suppress(httpx.TransportError):
                return (await self.sessions())[count - 1 : count]

        return (await eventually(opened, f"session {count}"))[0]

    async def polled(self):
        """A poll that began after this call has ended. Each is asked for by a webhook."""
        for _ in range(2):
            before = (await self.project.get("/forge"))["polled_at"]
            await send_webhook(self.crew, self.repo.forge["repository"])

            async def moved(before=before):
                return (await self.project.get("/forge"))["polled_at"] != before

            await eventually(moved, "a poll")

    async def said(self, number, words, read="comments"):
        """All comments, once one of them has the words."""

        async def found():
            comments = await getattr(self.repo, read)(number)
            return any(words in comment for comment in comments) and comments

        return await eventually(found, f"a comment with {words!r}")

    async def pull(self, other_than=None):
        """The newest pull request, once Crewdock's status is on its head, which is a new one."""

        async def found():
            for pull in sorted(await self.repo.pulls(), key=lambda each: each.number)[-1:]:
                is_new = pull.head != other_than
                return is_new and "crewdock" in await self.repo.statuses(pull.head) and pull
            return None

        return await eventually(found, "a pull request with a status")

    async def delivered(self, text="Greet better."):
        """An issue that has become a pull request."""
        number = await self.repo.open_issue("Greeting", text, by="writer")
        await self.repo.label(number)
        pull = await self.pull()
        await self.said(number, "The pull request is")
        return number, (await self.sessions())[-1], pull
