"""The ways in which a model call fails. `reason` is for programs and `message` for people."""


class ModelFailure(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


class ModelNotConfigured(ModelFailure):
    def __init__(self, message: str) -> None:
        super().__init__("model_not_configured", message)


class KeyRefused(ModelFailure):
    def __init__(self, message: str) -> None:
        super().__init__("model_key_refused", message)


class UnknownModel(ModelFailure):
    def __init__(self, message: str) -> None:
        super().__init__("model_unknown", message)


class QuotaSpent(ModelFailure):
    def __init__(self, message: str) -> None:
        super().__init__("model_quota_spent", message)


class ContextTooLong(ModelFailure):
    """The same call may succeed with a shorter history."""

    def __init__(self, message: str) -> None:
        super().__init__("context_too_long", message)


class RequestRefused(ModelFailure):
    def __init__(self, message: str) -> None:
        super().__init__("model_refused", message)


class ModelUnavailable(ModelFailure):
    """A failure that may pass. It leaves the client only once the retries are used up."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__("model_unavailable", message)
        self.retry_after_s = retry_after_s
