"""Believes that a broker or a runner is alive only on the word of one who could know.

Every service may publish `presence`, and NATS does not say who did. So brokers, and the api for its
runners, also use `presence.broker`, which the others may not publish. A broker of release 0.1.0
knows only the first. It is put to the test: no other service can answer under a broker's name.
"""

import re
import time

from crewdock_api.context import Api
from crewdock_api.presence import ALIVE_SECONDS
from crewdock_contracts import subjects
from crewdock_contracts.actions import InfraFile
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.queries import Presence, Validate
from crewdock_contracts.runner import runner_id
from crewdock_runtime.logs import log

_HOLDS_FILES = ("broker", "runner")
_PART_OF_A_SUBJECT = re.compile(r"[\w-]{1,200}", re.ASCII)
_HARMLESS = Validate(file=InfraFile(path="Dockerfile", content=""))
_COMPLAINT_SECONDS = 60


class Announcements:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._vouched_until: dict[str, float] = {}
        self._holders = set[str]()
        self._being_tested = set[str]()
        self._quiet_until = 0.0

    async def from_a_broker(self, presence: Presence) -> None:
        if presence.service in _HOLDS_FILES:
            self._vouched_until[presence.instance] = time.monotonic() + ALIVE_SECONDS
            await self._believe(presence)

    async def from_anyone(self, presence: Presence) -> None:
        name = presence.instance
        if presence.service not in _HOLDS_FILES:
            if self._is_a_holders(name):
                return self._refuse(presence)
            return await self._api.presences.heard(presence)
        is_repeat = time.monotonic() < self._vouched_until.get(name, 0)
        if is_repeat or (name in self._being_tested and not presence.leaving):
            return None
        if not _PART_OF_A_SUBJECT.fullmatch(name):
            return self._refuse(presence)
        if presence.leaving and name not in self._holders:
            return None
        # One that leaves has stopped answering, and one that still answers has not left.
        if await self._answers(name) == presence.leaving:
            return self._refuse(presence)
        is_overtaken = time.monotonic() < self._vouched_until.get(name, 0)
        return None if is_overtaken else await self._believe(presence)

    async def _believe(self, presence: Presence) -> None:
        self._holders.add(presence.instance)
        await self._api.presences.heard(presence)

    def _is_a_holders(self, name: str) -> bool:
        is_a_runners = name.startswith(runner_id("prj_"))
        return is_a_runners or name in self._holders | self._api.presences.remembered_brokers()

    async def _answers(self, name: str) -> bool:
        self._being_tested.add(name)
        try:
            await self._api.bus.ask(subjects.VALIDATE, _HARMLESS, name)
        except Refusal as refusal:
            return not isinstance(refusal, Unavailable)
        finally:
            self._being_tested.discard(name)
        return True

    def _refuse(self, presence: Presence) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _COMPLAINT_SECONDS
            log.warning("a word about a broker was not believed", name=presence.instance[:200])
