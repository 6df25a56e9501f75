"""An agent records an artifact."""

from pydantic import BaseModel

from crewdock_api.artifacts import architecture, store
from crewdock_api.artifacts.facts import ArtifactRecorded
from crewdock_api.parsing import parse
from crewdock_api.presence import Presences
from crewdock_api.projects import abilities
from crewdock_api.record.tables import SessionRow, TurnRow
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts.architecture import ImageChoice, ModuleMap, ModuleRouting, ProjectImage
from crewdock_contracts.base import Actor, Input
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import Flow
from crewdock_contracts.limits import MessageText
from crewdock_contracts.turns import Artifact, RecordArtifact


class Document(Input):
    title: str
    markdown: MessageText


async def record(
    tx: Tx, flow: Flow, presences: Presences, turn: TurnRow, request: RecordArtifact
) -> Artifact:
    agent = flow.find(turn.agent)
    if agent is None or request.kind not in agent.artifacts:
        raise Refusal("forbidden", f"{turn.agent} does not record {request.kind}.")
    row = await store.newest(tx, tx.project.id, request.kind, call_id=request.call_id)
    if row is None:
        content = await _checked(tx, turn, request)
        if isinstance(content, ModuleMap):
            abilities.check_modules(presences, tx.project, content.modules)
        by = Actor(kind="agent", id=turn.agent)
        row = await store.record(tx, request.kind, content, by, [turn.session_id])
        row.call_id = request.call_id
        await tx.state(ArtifactRecorded(turn.session_id, agent, row))
    return view(Artifact, row)


async def _checked(tx: Tx, turn: TurnRow, request: RecordArtifact) -> BaseModel:
    match request.kind:
        case "module_map":
            return parse(ModuleMap, request.content)
        case "module_routing":
            routing = parse(ModuleRouting, request.content)
            await architecture.check_routing(tx, await tx.get(SessionRow, turn.session_id), routing)
            return routing
        case "project_image":
            choice = parse(ImageChoice, request.content)
            await architecture.require_candidate(tx, choice.image)
            return ProjectImage(**dict(choice), decided_by=turn.agent)
    return parse(Document, request.content)
