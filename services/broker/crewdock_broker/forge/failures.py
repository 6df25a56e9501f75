"""How a request to a forge fails."""

from datetime import UTC, datetime

from crewdock_broker.shell import EffectFailed


class ForgeBusy(EffectFailed):
    """Asking again shortly may work."""


class Rejected(EffectFailed):
    """The forge has answered, and would answer the same again."""


class Unauthenticated(Rejected):
    """The forge does not know the token."""


class Forbidden(Rejected):
    """The token lacks a permission."""


class Missing(Rejected):
    """It is not there, or the token cannot see it."""


class Moved(Rejected):
    """The answer is a redirect."""

    location = ""


class NotAllowed(Rejected):
    """The repository's rules refuse this way of doing it."""


class Unprocessable(Rejected):
    """The forge refuses what the request says."""


class RateLimited(EffectFailed):
    def __init__(self, origin: str, until_s: float) -> None:
        until = datetime.fromtimestamp(until_s, UTC)
        super().__init__(f"{origin} limits Crewdock's requests until {until:%F %T} UTC.")
        self.origin = origin


def limit_behind(error: BaseException | None) -> RateLimited | None:
    """git's work meets a limit when an App needs a token, and tells of it in its own words."""
    while error is not None and not isinstance(error, RateLimited):
        error = error.__cause__
    return error
