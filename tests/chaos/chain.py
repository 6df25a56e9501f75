"""One person takes one project from its architecture to merged pull requests, over HTTP."""

import asyncio

from tests.chaos.person import PAUSE_S, Refused
from tests.chaos.script import MODULES

GAVE_UP = "turn_abandoned"


def matching(events, type, by=None, **payload):
    return [
        event
        for event in events
        if event["type"] == type
        and by in (None, event["actor"]["id"])
        and payload.items() <= event["payload"].items()
    ]


class Chain:
    def __init__(self, person, name):
        self.person, self.name = person, name
        self.project_id = self.path = None
        self.read, self.streamed = [], []
        self.accepted = []
        """The texts of the messages that were answered 202."""
        self.helped = set()
        """The `seq` of each event in which the product gave up, and the person stepped in."""
        self.stopped_by = "It ran out of time."

    async def open(self, repository):
        """A project or session whose answer was lost is left empty, as a person would leave it."""
        project = await self.person.post("/projects", name=self.name, repository=str(repository))
        self.project_id, path = project["id"], f"/projects/{project['id']}"
        await self.person.ask("PUT", f"{path}/architecture", json={"modules": MODULES})
        self.path = f"/sessions/{(await self.person.post(f'{path}/sessions'))['id']}"

    async def finish(self):
        await self._accept((await self.person.post(f"{self.path}/architecture/confirm"))["id"])
        await self._remark("Infra has the work.")
        await self._accept(
            (await self._until("handoff.offered", to_agent="dev-lead"))["handoff_id"]
        )
        plan = await self._until("action.proposed", action_type="propose_execution_plan")
        await self._approve(plan["action_id"])
        await self._remark("The plan is approved.")
        for kind in ("code", "infra"):
            await self._merge(await self._until("pull_request.status", kind=kind, status="open"))
        self.stopped_by = None

    async def _accept(self, handoff_id):
        await self.person.post(f"/handoffs/{handoff_id}/accept")

    async def _approve(self, action_id):
        await self.person.post(f"/actions/{action_id}/approve", done_if=["not_pending"])

    async def _merge(self, opened):
        path = f"/pull-requests/{opened['pull_request_id']}"
        commit = (await self.person.get(path))["commit"]
        await self._approve((await self.person.post(f"{path}/merge", commit=commit))["id"])
        await self._until("pull_request.status", kind=opened["kind"], status="merged")

    async def _remark(self, text, agent="creative"):
        """A message whose answer was lost may have arrived, so each attempt has its own text."""
        response = None
        while response is None:
            text += " Again."
            message = {"agent": agent, "text": text, "if_busy": "queue"}
            response = await self.person.attempt("POST", f"{self.path}/messages", json=message)
        if response.status_code != 202:
            raise Refused(f"A message was answered {response.status_code}: {response.text}")
        self.accepted.append(text)

    async def _until(self, type, **payload):
        while not (found := matching(self.read, type, **payload)):
            await asyncio.sleep(PAUSE_S)
            await self.person.read_on(self.path, self.read)
            for error in matching(self.read, "agent.error", reason=GAVE_UP):
                if error["seq"] not in self.helped:
                    self.helped.add(error["seq"])
                    await self._step_in(error)
            self._require_a_way_on()
        return found[0]["payload"]

    async def _step_in(self, error):
        agent = error["actor"]["id"]
        owed = {"infra": "open_infra_pr", "dev-lead": "propose_execution_plan"}
        if error["thread"] != agent:
            await self.person.post(f"/tasks/{error['thread']}/retry", done_if=["wrong_state"])
        elif agent in owed and not matching(self.read, "action.proposed", action_type=owed[agent]):
            await self._remark(f"Please go on from event {error['seq']}.", agent)

    def _require_a_way_on(self):
        """Spares the wait for a chain that can no longer finish."""
        excused = [
            e["payload"]["message"] for e in matching(self.read, "agent.error", reason=GAVE_UP)
        ]
        for event in self.read:
            said = event["payload"]
            if said.get("notice") or (
                said.get("status") == "blocked" and said["detail"] not in excused
            ):
                raise Refused(f"It cannot go on after {event['type']}: {said}")
