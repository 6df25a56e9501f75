"""Finding the installation that a command talks to."""

from typing import TYPE_CHECKING

from crewdock_cli.errors import CannotContinue
from crewdock_cli.terminal import warn
from crewdock_contracts.resources import LoginLink, Status

if TYPE_CHECKING:
    from crewdock_cli.client import Api


def find_api() -> "Api | None":
    """The one that CREWDOCK_URL names, else the one that is up in the data directory."""
    from crewdock_cli.client import Api
    from crewdock_cli.settings import CliSettings
    from crewdock_cli.stack.claim import published_url

    settings = CliSettings()
    url = str(settings.url) if settings.url else published_url(settings.home)
    return Api(url, settings.token or settings.owners_token()) if url else None


def connect() -> "Api":
    if api := find_api():
        return api
    raise CannotContinue(
        "Crewdock is not running. Start it with `crewdock up`, or set CREWDOCK_URL."
    )


def login_url(api: "Api", page: str | None = None) -> str:
    link = api.url + api.post(LoginLink, "/login-links").path
    return link.replace("#", f"?next={page}#") if page else link


def problems_in(status: Status) -> list[str]:
    absent = [f"No {service} is running." for service in status.missing]
    reported = [problem for service in status.services for problem in service.problems]
    return list(dict.fromkeys(absent + reported + warnings_in(status)))


def warnings_in(status: Status) -> list[str]:
    return list(dict.fromkeys(each for service in status.services for each in service.warnings))


def warn_of_problems(api: "Api") -> None:
    for problem in problems_in(api.get(Status, "/status")):
        warn(problem)
