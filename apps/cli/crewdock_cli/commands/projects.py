"""Commands for a project's settings and its MCP servers."""

from typing import Annotated, Any

import typer

from crewdock_cli.commands.borrowing import services
from crewdock_cli.commands.policy import ProjectName
from crewdock_cli.commands.sessions import AsJson
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import project_named
from crewdock_cli.terminal import print_json, say, table
from crewdock_contracts.limits import DEFAULT_COMMAND_SECONDS
from crewdock_contracts.mcp import McpServer
from crewdock_contracts.requests import ProjectSettings
from crewdock_contracts.resources import Project
from crewdock_contracts.runs import SessionRoute

ServerName = Annotated[str, typer.Argument(help="Such as tracker.")]
mcp = typer.Typer(help="List, add and remove a project's MCP servers.", no_args_is_help=True)


def settings(
    project: ProjectName,
    default_route: Annotated[SessionRoute | None, typer.Option(help="For a new brief.")] = None,
    review: Annotated[bool | None, typer.Option(help="Have a model review each task.")] = None,
    private: Annotated[bool | None, typer.Option(help="Hide it from all but members.")] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT=MODEL", help="Such as architect=openai:NAME@high. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a project's settings, after changing those that are given."""
    wishes: dict[str, Any] = {"default_route": default_route, "review": review, "private": private}
    with services() as up:
        found = project_named(up.api, project)
        path = f"/projects/{found.id}"
        wishes["models"] = _with_models(found.models, model) if model else None
        if changes := {name: value for name, value in wishes.items() if value is not None}:
            up.api.send("PATCH", path, ProjectSettings(**changes))
        found = up.api.get(Project, path)
    if as_json:
        print_json(found)
    else:
        names = (
            "mode",
            "private",
            "default_route",
            "review",
            "max_dev_agents",
            "budget_usd",
            "models",
        )
        table(("SETTING", "VALUE"), [(name, str(getattr(found, name))) for name in names])


def _with_models(models: dict[str, str], wishes: list[str]) -> dict[str, str]:
    """An empty model gives the agent the installation's again."""
    if bad := next((wish for wish in wishes if "=" not in wish), None):
        raise CannotContinue(f"--model takes AGENT=MODEL, such as '*={bad}' for every agent.")
    changed = models | dict(wish.split("=", 1) for wish in wishes)
    return {agent: name for agent, name in changed.items() if name}


@mcp.command("list")
def list_servers(project: ProjectName, as_json: AsJson = False) -> None:
    """List a project's MCP servers."""
    with services() as up:
        servers = project_named(up.api, project).mcp_servers
    if as_json:
        print_json({"items": servers})
    else:
        table(("NAME", "COMMAND OR URL"), [(s.name, s.command or s.url or "") for s in servers])


@mcp.command()
def add(
    project: ProjectName,
    name: ServerName,
    command: Annotated[str | None, typer.Option(help="Runs in each task's sandbox.")] = None,
    url: Annotated[str | None, typer.Option(help="The broker calls it.")] = None,
    timeout: Annotated[int, typer.Option(help="Seconds for a call.")] = DEFAULT_COMMAND_SECONDS,
) -> None:
    """Give a project's dev agents a server's tools, in place of any server of that name."""
    _put(project, name, McpServer(name=name, command=command, url=url, timeout_s=timeout))
    say(f"Added {name}. Each call needs approval, unless a rule such as Mcp({name}) allows it.")


@mcp.command()
def remove(project: ProjectName, name: ServerName) -> None:
    """Take a server away from a project."""
    _put(project, name, None)
    say(f"Removed {name}.")


def _put(project: str, name: str, server: McpServer | None) -> None:
    with services() as up:
        found = project_named(up.api, project)
        others = [each for each in found.mcp_servers if each.name != name]
        if server is None and others == found.mcp_servers:
            raise CannotContinue(f"{found.name} has no MCP server {name!r}.")
        changed = ProjectSettings(mcp_servers=[*others, *filter(None, [server])])
        up.api.send("PATCH", f"/projects/{found.id}", changed)
