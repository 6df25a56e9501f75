"""The containers page: what is recorded beside what is observed, and what its buttons propose."""

from typing import Any, Literal, get_args

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Kinds, Proposal
from crewdock_api.artifacts import architecture, confirming
from crewdock_api.context import Api
from crewdock_api.identity.roles import role_in
from crewdock_api.presence import Presences
from crewdock_api.projects import brokers
from crewdock_api.record.tables import ActionRow, ContainerRow, ProjectRow, SessionRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_api.sandboxes.observing import observe
from crewdock_api.sandboxes.state import container_of
from crewdock_api.sessions.service import open_session, open_sessions
from crewdock_contracts import actions
from crewdock_contracts.architecture import ImageChoice
from crewdock_contracts.base import Actor, Input
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import ActionType, reaches
from crewdock_contracts.requests import OpenSession
from crewdock_contracts.resources import Container

Control = Literal["start", "stop", "remove", "grant", "revoke"]


async def show(api: Api, project: ProjectRow, user_id: str) -> Container:
    async with api.read() as reader:
        container = await reader.get(ContainerRow, project.id)
        unavailable = obstacles(container, await _image_to_start(reader, project))
        may = reaches(await role_in(reader, project.id, user_id), "maintainer")
    if always := brokers.absence(api.presences, project) if may else "It takes a maintainer.":
        unavailable = dict.fromkeys(get_args(Control), always)
    return view(
        Container,
        container,
        project_name=project.name,
        mode=project.mode,
        observed=await observe(api, project),
        pull=api.live.pulls.get(project.id) if container.status == "provisioning" else None,
        unavailable=unavailable,
    )


def obstacles(container: ContainerRow, wanted: ImageChoice | None) -> dict[str, str]:
    """The first reason that applies to a control is the one given."""
    running, granted = container.status == "running", container.network == "egress"
    as_wanted = wanted and (wanted.image, wanted.resources) == (
        container.image,
        container.resources,
    )
    reasons = [
        (
            container.action_id,
            "start stop grant revoke",
            "It is being started, stopped or removed.",
        ),
        (not wanted, "start", "No image is decided. Choose one on the architecture page."),
        (running and as_wanted, "start", "It is running already."),
        (not running, "stop grant", "It is not running."),
        (container.status in (None, "removed"), "remove", "There is no container."),
        (granted, "grant", "It has the network already."),
        (not granted, "revoke", "It has no network."),
    ]
    applying = [(controls, why) for applies, controls, why in reversed(reasons) if applies]
    return {control: why for controls, why in applying for control in controls.split()}


async def press(
    tx: Tx,
    kinds: Kinds,
    presences: Presences,
    control: Control,
    by: Actor,
    session: SessionRow | None = None,
) -> ActionRow:
    wanted = await _image_to_start(tx, tx.project)
    await brokers.require(tx, presences)
    if obstacle := obstacles(await container_of(tx), wanted).get(control):
        raise Refusal("wrong_state", obstacle)
    action_type, payload = _action(tx.project, control, wanted)
    session = session or await _newest_or_new(tx, by)
    if control == "start" and session.route == "team":
        await confirming.take_mended(tx, session, by)
    return await pipeline.propose(tx, Proposal(session, kinds[action_type], payload, by))


async def propose_as_person(tx: Tx, kind: Kind[Any], payload: Input, by: Actor) -> ActionRow:
    return await pipeline.propose(tx, Proposal(await _newest_or_new(tx, by), kind, payload, by))


async def _newest_or_new(tx: Tx, by: Actor) -> SessionRow:
    sessions = await open_sessions(tx)
    return sessions[-1] if sessions else open_session(tx, OpenSession(title="Container"), by)


def _action(
    project: ProjectRow, control: Control, wanted: ImageChoice | None
) -> tuple[ActionType, Input]:
    if control == "stop":
        return "container_stop", actions.ContainerStop()
    if control == "remove":
        return "container_remove", actions.ContainerRemove()
    if control != "start":
        network = actions.ContainerNetwork(network="egress" if control == "grant" else "none")
        return "container_network", network
    if project.mode == "runner":
        return "container_start_via_runner", actions.ContainerStartViaRunner()
    assert wanted is not None
    return "container_start", actions.ContainerStart(**wanted.model_dump(exclude={"decided_by"}))


async def _image_to_start(reader: Reader, project: ProjectRow) -> ImageChoice | None:
    """The decided image while it is a candidate. A lone candidate needs no deciding."""
    candidates = (await architecture.routing_of(reader, project.id)).candidates
    decided = await architecture.image_of(reader, project.id)
    if decided and decided.image in candidates:
        return decided
    if len(candidates) == 1 and project.mode != "runner":
        return ImageChoice(image=candidates[0], rationale="It is the only candidate.")
    return None
