"""The action that builds an image, and which build a module still needs."""

from collections.abc import Container, Sequence
from typing import Any

import sqlalchemy as sa

from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.record.tables import ActionRow, ProjectRow, SessionRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts.architecture import RoutedModule
from crewdock_contracts.effects import BuildImage
from crewdock_contracts.grants import ImageBuild

_RECIPE = ("image", "dockerfile", "packages", "pull_request_id")


class Build(Kind[ImageBuild]):
    type = "image_build"

    def summary(self, payload: ImageBuild) -> str:
        if payload.cached_only:
            return f"Look for an earlier build of {payload.what}"
        return f"Build {payload.what}, with {'the' if payload.network else 'no'} network"

    async def situation(self, tx: Tx, proposal: Proposal, payload: ImageBuild) -> dict[str, Any]:
        return {"grants_network": payload.network and not payload.cached_only}

    async def begin(self, tx: Tx, action: ActionRow, payload: ImageBuild) -> BuildImage:
        return BuildImage(**payload.model_dump(exclude={"why", "pull_request_id"}))


async def recipe_of(
    reader: Reader, session: SessionRow, module: RoutedModule, image: str | None
) -> ImageBuild | None:
    """A Dockerfile is read from where the session started, never from an agent's change."""
    packages = sorted(set(module.packages))
    if module.dockerfile:
        imported = (await reader.get(ProjectRow, session.project_id)).imported
        commit = session.base or (imported.default_branch if imported else "HEAD")
        return ImageBuild(dockerfile=module.dockerfile, commit=commit, packages=packages)
    return ImageBuild(image=image, packages=packages) if image and packages else None


async def attempts(reader: Reader, session: SessionRow, recipe: ImageBuild) -> list[ActionRow]:
    """The session's own, oldest first, since it last gave up the image."""
    query = sa.select(ActionRow).filter_by(session_id=session.id, type="image_build")
    rows = await reader.all(query.order_by(ActionRow.created_at))
    own = [row for row in rows if _is_of(recipe, row) and row.payload["commit"] == recipe.commit]
    return own[max((n for n, row in enumerate(own, 1) if _is_released(row)), default=0) :]


async def release(tx: Tx, session_ids: Container[str]) -> set[str]:
    """If these go on, they ask for their builds as a new session does. Gives the others' images."""
    query = sa.select(ActionRow).filter_by(project_id=tx.project.id, type="image_build")
    kept = set()
    for row in await tx.all(query):
        if row.result and (image := image_in([row])) and not _is_released(row):
            if row.session_id in session_ids:
                row.result = {**row.result, "released": True}
            else:
                kept.add(image)
    return kept


def image_in(rows: Sequence[ActionRow]) -> str | None:
    return next((str(r.result["image"]) for r in rows if r.result and "image" in r.result), None)


async def was_built_with_network(tx: Tx, recipe: ImageBuild) -> bool:
    query = sa.select(ActionRow).filter_by(
        project_id=tx.project.id, type="image_build", status="executed"
    )
    return any(row.payload["network"] and _is_of(recipe, row) for row in await tx.all(query))


def _is_released(row: ActionRow) -> bool:
    return "released" in (row.result or {})


def _is_of(recipe: ImageBuild, row: ActionRow) -> bool:
    return all(row.payload[name] == getattr(recipe, name) for name in _RECIPE)
