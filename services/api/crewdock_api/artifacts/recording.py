"""An agent records an artifact, and the server offers it to whoever comes next."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from crewdock_api.artifacts import architecture, store
from crewdock_api.handoffs.offers import offer
from crewdock_api.record.tables import AgentRow, ArtifactRow, SessionRow, TurnRow
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts import flow
from crewdock_contracts.architecture import ImageChoice, ModuleMap, ModuleRouting, ProjectImage
from crewdock_contracts.base import Actor, Input
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentNote
from crewdock_contracts.limits import MessageText, code_for
from crewdock_contracts.turns import Artifact, RecordArtifact
from crewdock_runtime.documents import describe

M = TypeVar("M", bound=BaseModel)


class Document(Input):
    title: str
    markdown: MessageText


def parse(model: type[M], content: dict[str, Any]) -> M:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise Refusal(code_for(error.errors()), describe(error, model)) from error


async def record(tx: Tx, turn: TurnRow, request: RecordArtifact) -> Artifact:
    agent = flow.declaration(turn.agent)
    if agent is None or request.kind not in agent.artifacts:
        raise Refusal("forbidden", f"{turn.agent} does not record {request.kind}.")
    row = await store.newest(tx, tx.project.id, request.kind, call_id=request.call_id)
    if row is None:
        content = await _checked(tx, turn.agent, request)
        by = Actor(kind="agent", id=turn.agent)
        row = await store.record(tx, request.kind, content, by, [turn.session_id])
        row.call_id = request.call_id
        await _pass_on(tx, await tx.get(SessionRow, turn.session_id), agent, row)
    return view(Artifact, row)


async def _checked(tx: Tx, agent: str, request: RecordArtifact) -> BaseModel:
    match request.kind:
        case "module_map":
            return parse(ModuleMap, request.content)
        case "module_routing":
            routing = parse(ModuleRouting, request.content)
            await architecture.check_routing(tx, routing)
            return routing
        case "project_image":
            choice = parse(ImageChoice, request.content)
            await architecture.require_candidate(tx, choice.image)
            return ProjectImage(**dict(choice), decided_by=agent)
    return parse(Document, request.content)


async def _pass_on(tx: Tx, session: SessionRow, agent: flow.Agent, artifact: ArtifactRow) -> None:
    """An agent that is past its kickoff gets the artifact as a note."""
    for edge in agent.hands_to:
        if edge.when != "artifact" or artifact.kind not in edge.gives:
            continue
        if await tx.find(AgentRow, (session.id, edge.to)):
            document = Document(**artifact.content)
            text = f"New from the {agent.title}: {document.title}\n\n{document.markdown}"
            tx.log(session.id, AgentNote(text=text), thread=edge.to)
        else:
            await offer(tx, session, agent.name, edge.to, artifact.by, if_absent=True)
