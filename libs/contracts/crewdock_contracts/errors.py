"""Refusals: the same codes on the bus and over HTTP."""

from crewdock_contracts.base import Message

STATUS = {
    "bad_request": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "agent_already_active": 409,
    "agent_not_active": 409,
    "awaiting_approval": 409,
    "conflict": 409,
    "lease_lost": 409,
    "module_map_missing": 409,
    "no_broker": 409,
    "no_repository": 409,
    "not_allowable": 409,
    "not_pending": 409,
    "queue_full": 409,
    "session_closed": 409,
    "turn_in_progress": 409,
    "wrong_mode": 409,
    "wrong_state": 409,
    "body_too_large": 413,
    "agent_missing": 422,
    "agent_not_conversational": 422,
    "bad_permissions": 422,
    "empty_message": 422,
    "image_not_candidate": 422,
    "invalid": 422,
    "limit_exceeded": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}


class Problem(Message):
    """The body of an error, as RFC 9457 describes it."""

    code: str
    status: int
    title: str
    detail: str


class Refusal(Exception):
    """A request that will not be carried out, with a reason that a person or a model can use."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail

    def problem(self) -> Problem:
        title = self.code.replace("_", " ").capitalize()
        status = STATUS.get(self.code, 409)
        return Problem(code=self.code, status=status, title=title, detail=self.detail)


class Unavailable(Refusal):
    """Nobody answered. The request may or may not have been carried out."""

    def __init__(self, detail: str) -> None:
        super().__init__("unavailable", detail)


class NobodyListens(Unavailable):
    """The bus itself says so: the receiver is not slow or paused, but gone."""
