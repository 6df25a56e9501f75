"""Artifacts, and the architecture as a person reads and writes it."""

from fastapi import Request

from crewdock_api.artifacts import architecture, confirming, store
from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.bodies import document, takes_document
from crewdock_api.http.versions import Seen, require_seen
from crewdock_api.projects import abilities, repository
from crewdock_contracts.architecture import Architecture, ImageChoice, ProjectImage
from crewdock_contracts.queries import Draft
from crewdock_contracts.resources import Page, ProjectArchitecture
from crewdock_contracts.turns import Artifact

router = new_router("artifacts")


@router.get("/projects/{project_id}/artifacts", **needs("viewer"))
async def list_artifacts(caller: Calling, project_id: str) -> Page[Artifact]:
    """The newest version of each kind."""
    async with caller.api.read() as reader:
        return Page(items=await store.newest_of_each(reader, project_id))


@router.get("/projects/{project_id}/architecture", **needs("viewer"))
async def get_architecture(caller: Calling, project_id: str) -> ProjectArchitecture:
    async with caller.api.read() as reader:
        return await architecture.read(reader, project_id)


@router.put(
    "/projects/{project_id}/architecture", **needs("maintainer", **takes_document(Architecture))
)
async def put_architecture(
    caller: Calling, project_id: str, request: Request, version: Seen = None
) -> ProjectArchitecture:
    written = await document(request, Architecture)
    async with caller.transaction() as tx:
        newest = await store.newest(tx, project_id, "module_map")
        require_seen(version, await architecture.version_of(tx, newest) if newest else 0)
        abilities.check_modules(caller.api.presences, tx.project, written.modules)
        await confirming.write_for_project(tx, written, caller.actor)
        return await architecture.read(tx, project_id)


@router.get("/projects/{project_id}/architecture/draft", **needs("developer"))
async def draft_architecture(caller: Calling, project_id: str) -> Draft:
    """Derived from the repository's manifests, with no model. Nothing is recorded."""
    return await repository.draft(caller.api, project_id)


@router.put("/projects/{project_id}/image", **needs("maintainer"))
async def put_image(caller: Calling, project_id: str, body: ImageChoice) -> ProjectImage:
    """Decides the image, and starts nothing."""
    async with caller.transaction() as tx:
        return await architecture.decide_image(tx, body, caller.actor)
