"""Who can write to a Gitea repository, as far as a token that is no admin's can find out."""

from contextlib import suppress
from functools import cached_property

from pydantic import RootModel

from crewdock_broker.forge.failures import Forbidden, Missing, NotAllowed
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.paging import Item
from crewdock_broker.forge.rest import User, segment

_WRITING = ("write", "admin", "owner")


class _Team(Item):
    name: str
    permission: str
    units_map: dict[str, str] | None

    @property
    def writes(self) -> bool:
        is_admin = self.permission in ("admin", "owner")
        return is_admin or (self.units_map or {}).get("repo.code") in _WRITING


class Assignees:
    """Those with write access, and in an organization also the members of any team that reads."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def can_write(self, login: str) -> bool | None:
        """None if they may be there only as a member of a team that reads."""
        if login not in self._logins:
            return False
        if not self.reading_teams or any(self._has(t, login) for t in self._teams if t.writes):
            return True
        return None

    @property
    def reading_teams(self) -> list[str]:
        return [team.name for team in self._teams if not team.writes]

    @cached_property
    def _logins(self) -> set[str]:
        return {user.login for user in self._http.get(RootModel[list[User]], "assignees").root}

    @cached_property
    def _teams(self) -> list[_Team]:
        try:
            return self._http.get(RootModel[list[_Team]], "teams").root
        except NotAllowed:
            return []  # The repository is a person's.

    def _has(self, team: _Team, login: str) -> bool:
        """Only the team's members and the organization's owners may ask."""
        with suppress(Forbidden, Missing):
            self._http.get(User, f"/teams/{team.id}/members/{segment(login)}")
            return True
        return False
