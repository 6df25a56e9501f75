"""The main job, and its demonstration."""

from pathlib import Path
from typing import Annotated

import typer

from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.job import Job, RunMode, source_of
from crewdock_cli.signals import interrupt_once
from crewdock_contracts.requests import ProjectSettings, SendMessage


def run(
    repository: Annotated[str, typer.Argument(metavar="PATH_OR_URL", help="A git repository.")],
    brief: Annotated[str, typer.Argument(help="What to do.", show_default=False)] = "",
    architecture: Annotated[
        Path | None, typer.Option(help="Modules, images and test commands. Skips the Architect.")
    ] = None,
    permissions: Annotated[
        Path | None, typer.Option(help="A permissions file, which replaces the project's.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept handoffs and plans, never a ceiling.")
    ] = False,
    allow_network: Annotated[
        bool, typer.Option("--allow-network", help="Grant the network if the sandbox asks for it.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(min=0, help="The project's budget for models, in US dollars.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the repository's open session.")
    ] = False,
    mode: Annotated[
        RunMode, typer.Option(help="Work on Crewdock's own copy, or under your folder.")
    ] = "container",
) -> None:
    """Take a repository and a brief to a tested branch."""
    from crewdock_cli.documents import read_architecture, read_permissions
    from crewdock_cli.run.work import run_job

    if not (brief.strip() or resume):
        raise CannotContinue('Say what to do: crewdock run PATH_OR_URL "brief"')
    job = Job(
        source=source_of(repository, mode),
        brief=SendMessage(text=brief.strip()).text,
        mode=mode,
        architecture=read_architecture(architecture) if architecture else None,
        permissions=read_permissions(permissions) if permissions else None,
        yes=yes,
        allow_network=allow_network,
        budget_usd=ProjectSettings(budget_usd=budget).budget_usd,
        resume=resume,
    )
    interrupt_once()
    run_job(job)


def demo(
    web: Annotated[
        bool, typer.Option("--web", help="Drive it yourself in the browser, until Ctrl-C.")
    ] = False,
) -> None:
    """Run on a bundled sample. With no model configured, the model is scripted."""
    from crewdock_cli.demo.show import run_demo

    interrupt_once()
    run_demo(web)
