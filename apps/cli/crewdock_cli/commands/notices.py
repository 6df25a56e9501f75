"""Commands for the addresses that a project's notices go to."""

import getpass
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from crewdock_cli.commands.borrowing import services
from crewdock_cli.commands.policy import ProjectName
from crewdock_cli.commands.sessions import AsJson
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import project_named
from crewdock_cli.terminal import print_json, say, table
from crewdock_contracts.notices import (
    NewAddress,
    NoticeAddress,
    SetSigningSecret,
    SigningSecret,
    Tried,
)

if TYPE_CHECKING:
    from crewdock_cli.client import Api

AddressName = Annotated[str, typer.Argument(help="Its id or its name.")]
app = typer.Typer(help="Say where a project's notices go.", no_args_is_help=True)


@app.command("list")
def list_addresses(project: ProjectName, as_json: AsJson = False) -> None:
    """List a project's addresses, each with how its last notice fared."""
    with services() as up:
        found = up.api.all(NoticeAddress, _addresses_of(up.api, project))
    if as_json:
        print_json({"items": found})
    else:
        rows = [(each.id, each.name or "", each.hint, _last_notice(each)) for each in found]
        table(("ID", "NAME", "ADDRESS", "LAST NOTICE"), rows)


@app.command()
def add(
    project: ProjectName,
    url: Annotated[
        str | None,
        typer.Argument(help="An Apprise URL or a webhook's. Left out, it is read from the input."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="To tell it from the others.")] = None,
) -> None:
    """Tell an address when a session needs you, is delivered or is stuck."""
    wanted = NewAddress(url=url or _typed_url(), name=name)
    with services() as up:
        path = _addresses_of(up.api, project)
        added = up.api.post(NoticeAddress, path, wanted)
        say(f"Added {added.hint} as {added.id}.")
        if added.kind == "webhook":
            _show_new_secret(up.api, f"{path}/{added.id}")


@app.command()
def remove(project: ProjectName, address: AddressName) -> None:
    """Tell an address nothing more."""
    with services() as up:
        up.api.send("DELETE", _path_of(up.api, project, address))
    say(f"Removed {address}.")


@app.command()
def test(project: ProjectName, address: AddressName) -> None:
    """Send a test notice. Exits 1 if it is not taken."""
    with services() as up:
        tried = up.api.post(Tried, f"{_path_of(up.api, project, address)}/test")
    if not tried.sent:
        raise CannotContinue(f"The test notice was not sent. {tried.failure}")
    say("Sent.")


@app.command()
def secret(project: ProjectName, address: AddressName) -> None:
    """Replace a webhook's signing secret, and print the new one."""
    with services() as up:
        _show_new_secret(up.api, _path_of(up.api, project, address))


def _typed_url() -> str:
    """Keeps it out of the shell's history and the list of processes."""
    return (getpass.getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()


def _addresses_of(api: "Api", project: str) -> str:
    return f"/projects/{project_named(api, project).id}/notify"


def _path_of(api: "Api", project: str, address: str) -> str:
    path = _addresses_of(api, project)
    found = [each for each in api.all(NoticeAddress, path) if address in (each.id, each.name)]
    if len(found) != 1:
        how_many = "Several addresses have" if found else "No address has"
        raise CannotContinue(f"{how_many} that id or name. `crewdock notify list` shows them.")
    return f"{path}/{found[0].id}"


def _show_new_secret(api: "Api", path: str) -> None:
    made = api.put(SigningSecret, f"{path}/secret", SetSigningSecret())
    say(f"Its signing secret, which is not shown again: {made.secret}")


def _last_notice(address: NoticeAddress) -> str:
    sent_at, failed_at = address.sent_at, address.failed_at
    if failed_at and not (sent_at and sent_at > failed_at):
        return f"failed {failed_at.astimezone():%Y-%m-%d %H:%M}: {address.failure}"
    return f"sent {sent_at.astimezone():%Y-%m-%d %H:%M}" if sent_at else "none yet"
