"""The main job, and its demonstration."""

from pathlib import Path
from typing import Annotated

import typer

from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.job import Job, RunMode, source_of
from crewdock_cli.signals import interrupt_once
from crewdock_contracts.requests import ProjectSettings, SendMessage

AllowNetwork = Annotated[
    bool, typer.Option("--allow-network", help="Grant the network, or hosts, on request.")
]
Mode = Annotated[
    RunMode, typer.Option(help="Work on Crewdock's copy, under your folder, or by its runner.")
]


def run(
    repository: Annotated[str, typer.Argument(metavar="PATH_OR_URL", help="A git repository.")],
    brief: Annotated[
        str, typer.Argument(help="What to do, or an issue's address.", show_default=False)
    ] = "",
    architecture: Annotated[
        Path | None, typer.Option(help="Modules, images and test commands. Skips the Architect.")
    ] = None,
    permissions: Annotated[
        Path | None, typer.Option(help="A permissions file, which replaces the project's.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept handoffs and plans, never a ceiling.")
    ] = False,
    allow_network: AllowNetwork = False,
    budget: Annotated[
        float | None,
        typer.Option(min=0, help="The total for all the project's runs, in US dollars."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the repository's open session.")
    ] = False,
    mode: Mode = "container",
    direct: Annotated[
        bool | None,
        typer.Option("--direct/--team", help="One dev agent, or the leads and a plan first."),
    ] = None,
    module: Annotated[str | None, typer.Option(help="The module of a direct change.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Where to start. Else what is checked out.")
    ] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="A new branch's name.")] = None,
    with_changes: Annotated[
        bool, typer.Option("--with-changes", help="Take uncommitted edits of tracked files along.")
    ] = False,
    session_budget: Annotated[
        float | None, typer.Option(min=0, help="This session's own budget, in US dollars.")
    ] = None,
    continues: Annotated[
        str | None,
        typer.Option("--continue", metavar="SESSION", help="Add to that session's branch."),
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Return once the session is open.")
    ] = False,
    forge: Annotated[
        bool | None,
        typer.Option(
            help="From now on, open pull requests on the remote's forge, or keep them here."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, and all else on stderr.")
    ] = False,
) -> None:
    """Take a repository and a brief to a tested branch."""
    from crewdock_cli.documents import read_architecture, read_permissions
    from crewdock_cli.run.work import run_job

    if resume and continues:
        raise CannotContinue("Give --resume or --continue, not both.")
    if continues and (module or base or branch or with_changes):
        raise CannotContinue("A follow-up keeps its session's module, base and branch.")
    if not (brief.strip() or resume or continues):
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
        route=None if direct is None else "direct" if direct else "team",
        module=module,
        base=base,
        branch=branch,
        with_changes=with_changes,
        session_budget_usd=ProjectSettings(budget_usd=session_budget).budget_usd,
        continues=continues,
        detach=detach,
        forge=forge,
    )
    interrupt_once()
    run_job(job, as_json)


def demo(
    web: Annotated[
        bool, typer.Option("--web", help="Drive it yourself in the browser, until Ctrl-C.")
    ] = False,
) -> None:
    """Run on a bundled sample. With no model configured, the model is scripted."""
    from crewdock_cli.demo.show import run_demo

    interrupt_once()
    run_demo(web)
