"""The snapshot of a project that an engine briefs an agent from."""

from crewdock_api.artifacts import architecture, store
from crewdock_api.delivery import briefs
from crewdock_api.log.reading import messages_to
from crewdock_api.record.tables import AgentRow, ContainerRow, ProjectRow, SessionRow, TurnRow
from crewdock_api.record.transaction import Reader, view
from crewdock_contracts import flow
from crewdock_contracts.runner import runner_id
from crewdock_contracts.turns import ContainerFacts, Context


async def context_of(reader: Reader, turn: TurnRow) -> Context:
    project = await reader.get(ProjectRow, turn.project_id)
    session = await reader.get(SessionRow, turn.session_id)
    agent = await reader.find(AgentRow, (session.id, turn.agent))
    others = [name for name in flow.CONVERSATIONAL if name != turn.agent]
    artifacts = {a.kind: a for a in await store.newest_of_each(reader, project.id)}
    if routing := artifacts.get("module_routing"):
        routes = architecture.routing_in([*artifacts.values()]).model_dump(mode="json")
        artifacts["module_routing"] = routing.model_copy(update={"content": routes})
    return Context(
        project_name=project.name,
        mode=project.mode,
        has_repository=bool(project.imported or project.import_for_session),
        repository_error=project.repository_error,
        forge=project.forge,
        container=view(ContainerFacts, await reader.get(ContainerRow, project.id)),
        folder_confirmed=project.path is not None,
        runner_connected=reader.api.roster.is_present(runner_id(project.id)),
        max_dev_agents=project.max_dev_agents,
        artifacts=artifacts,
        requests=[*filter(None, [session.brief]), *await messages_to(reader, session.id, others)],
        handed_by=agent.handed_by if agent else None,
        tasks=await briefs.task_lines(reader, session.id),
        task=await briefs.task_brief(reader, turn.task_id) if turn.task_id else None,
    )
