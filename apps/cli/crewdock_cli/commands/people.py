"""Commands for users, their tokens, and a project's members."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from crewdock_cli.commands.borrowing import services
from crewdock_cli.commands.policy import ProjectName
from crewdock_cli.commands.sessions import AsJson
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import project_named, user_named
from crewdock_cli.terminal import print_json, say, table
from crewdock_contracts.policy import Role
from crewdock_contracts.requests import CreateToken, CreateUser, Expiring, SetRole
from crewdock_contracts.resources import Member, NewToken, NewUser, Reissued, Token, User

UserName = Annotated[str, typer.Argument(metavar="USER", help="Their id or name.")]
WithRole = Annotated[Role, typer.Option(help="What they may do.")]
Days = Annotated[
    int | None, typer.Option(min=1, max=36500, help="The token expires after so many days.")
]

users = typer.Typer(help="List and add users, and reissue a sign-in.", no_args_is_help=True)
tokens = typer.Typer(help="List, create and revoke your tokens.", no_args_is_help=True)
members = typer.Typer(help="List, add and remove a project's members.", no_args_is_help=True)


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List everyone who can sign in."""
    with services() as up:
        found = up.api.all(User, "/users")
    if as_json:
        return print_json({"items": found})
    rows = [(user.id, user.name, user.role, user.issuer or "") for user in found]
    return table(("ID", "NAME", "ROLE", "SIGNS ON AT"), rows)


@users.command("add")
def add_user(name: str, role: WithRole = "developer", days: Days = None) -> None:
    """Add a user, and print their token."""
    request = CreateUser(name=name, role=role, expires_at=_in(days))
    with services() as up:
        say(up.api.post(NewUser, "/users", request).token)


@users.command()
def reissue(user: UserName, days: Days = None) -> None:
    """Revoke all of a colleague's tokens, and print a new one and a login link."""
    with services() as up:
        path = f"/users/{user_named(up.api, user).id}/reissue"
        new = up.api.post(Reissued, path, Expiring(expires_at=_in(days)))
        _hand_over(new)
        say("A link that works once, for 15 minutes: ", up.api.url + new.path, stderr=True)


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List your tokens, and when they expire."""
    with services() as up:
        found = up.api.all(Token, "/tokens")
    if as_json:
        return print_json({"items": found})
    rows = [(token.id, token.label, token.kind, _end(token.expires_at)) for token in found]
    return table(("ID", "LABEL", "KIND", "EXPIRES"), rows)


@tokens.command("create")
def create_token(
    label: Annotated[str, typer.Argument(help="Where you will use it.")], days: Days = None
) -> None:
    """Print a new token, which can do whatever you can."""
    request = CreateToken(label=label, expires_at=_in(days))
    with services() as up:
        _hand_over(up.api.post(NewToken, "/tokens", request))


@tokens.command("revoke")
def revoke_token(token: Annotated[str, typer.Argument(metavar="ID", help="Its id.")]) -> None:
    """End a token, and the browser sessions that came from it."""
    from crewdock_cli.client import segment

    with services() as up:
        up.api.send("DELETE", f"/tokens/{segment(token)}")
    say("Revoked.")


@members.command("list")
def list_members(project: ProjectName, as_json: AsJson = False) -> None:
    """List those who have a role of their own in a project."""
    with services() as up:
        found = up.api.all(Member, f"/projects/{project_named(up.api, project).id}/members")
    if as_json:
        return print_json({"items": found})
    return table(("ID", "NAME", "ROLE"), [(m.user_id, m.name, m.role) for m in found])


@members.command("add")
def add_member(project: ProjectName, user: UserName, role: WithRole = "developer") -> None:
    """Give a user a role in a project, in place of any that they have there."""
    with services() as up:
        found, person = project_named(up.api, project), user_named(up.api, user)
        up.api.put(Member, f"/projects/{found.id}/members/{person.id}", SetRole(role=role))
    say(f"{person.name} has the role {role} in {found.name}.")


@members.command("remove")
def remove_member(project: ProjectName, user: UserName) -> None:
    """Take a user's role in a project away. They can then no longer see a private one."""
    with services() as up:
        found, person = project_named(up.api, project), user_named(up.api, user)
        path = f"/projects/{found.id}/members"
        if all(member.user_id != person.id for member in up.api.all(Member, path)):
            raise CannotContinue(f"{person.name} is not a member of {found.name}.")
        up.api.send("DELETE", f"{path}/{person.id}")
    say(f"Removed {person.name} from {found.name}.")


def _hand_over(new: NewToken) -> None:
    """Only the token goes to standard output, so that a script can take it."""
    say(new.token)
    say(f"It is not shown again. Expires: {_end(new.expires_at)}.", stderr=True)


def _in(days: int | None) -> datetime | None:
    return datetime.now(UTC) + timedelta(days=days) if days else None


def _end(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" + " (expired)" * (moment <= datetime.now(UTC))
