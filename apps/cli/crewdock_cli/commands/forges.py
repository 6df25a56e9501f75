"""The command for a project's forge and its triggers."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from crewdock_cli.commands.borrowing import services
from crewdock_cli.commands.policy import ProjectName
from crewdock_cli.commands.sessions import AsJson
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import project_named
from crewdock_cli.terminal import print_json, say, warn
from crewdock_contracts.requests import ProjectSettings
from crewdock_contracts.resources import Project
from crewdock_contracts.runs import SessionRoute
from crewdock_contracts.triggers import ForgeTriggers, ForgeWatch

if TYPE_CHECKING:
    from crewdock_cli.client import Api


def forge(
    project: ProjectName,
    remote: Annotated[
        str | None, typer.Option(metavar="URL", help="Use the forge of this git remote.")
    ] = None,
    triggers: Annotated[
        bool | None, typer.Option(help="Let issues, reviews and checks start work.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(help="For each session that an issue opens, in US dollars.")
    ] = None,
    role: Annotated[
        Literal["developer", "maintainer"] | None, typer.Option(help="Of those sessions.")
    ] = None,
    route: Annotated[SessionRoute | None, typer.Option(help="Of those sessions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a project's forge and its triggers, after changing what is given."""
    from crewdock_cli.run.forges import require_forge

    given = {"budget_usd": budget, "role": role, "route": route}
    wishes = {name: value for name, value in given.items() if value is not None}
    with services() as up:
        found = project_named(up.api, project)
        if remote and found.forge:
            raise CannotContinue(f"{found.name} has a forge already: {found.forge.repository}.")
        if remote or (triggers and not found.forge):
            found = require_forge(up.api, found, remote)
        if triggers is not None or wishes:
            _set_triggers(
                up.api, found, bool(found.triggers) if triggers is None else triggers, wishes
            )
        found = up.api.get(Project, f"/projects/{found.id}")
        watch = up.api.get(ForgeWatch, f"/projects/{found.id}/forge")
    if as_json:
        print_json({"forge": found.forge, "triggers": found.triggers, **dict(watch)})
    else:
        _show(found, watch)


def _set_triggers(api: "Api", project: Project, on: bool, wishes: dict[str, Any]) -> None:
    if wishes and not on:
        raise CannotContinue("--budget, --role and --route are settings of --triggers.")
    wishes = dict(project.triggers or ()) | wishes
    if on and "budget_usd" not in wishes:
        raise CannotContinue("Triggers need a budget for each session, such as --budget 2.")
    changed = ProjectSettings(triggers=ForgeTriggers(**wishes) if on else None)
    api.send("PATCH", f"/projects/{project.id}", changed)


def _show(project: Project, watch: ForgeWatch) -> None:
    if project.forge is None:
        return say(f"{project.name} has no forge. Give it one with --remote URL.")
    say(("Forge: ", "bold"), f"{project.forge.repository} on {project.forge.url}")
    on = project.triggers
    how = on and f"on: {on.route} route, as {on.role}, ${on.budget_usd:.2f} for each session"
    say(("Triggers: ", "bold"), how or "off")
    say(("Last poll: ", "bold"), _when(watch.polled_at))
    say(("Last webhook: ", "bold"), _when(watch.webhook_at))
    return warn(watch.error) if watch.error else None


def _when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}" if moment else "none yet"
