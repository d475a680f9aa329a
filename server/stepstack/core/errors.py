"""Failures that users see. Each message names the cause and the fix."""

from typing import Self

from stepstack.core.fixes import Fix, FixKind


class StepstackError(Exception):
    """Shown as one message, with no traceback."""

    exit_status = 1
    fix: Fix | None = None

    @classmethod
    def of_setting(cls, kind: FixKind, cause: str, advice: str) -> Self:
        """Return an error that a change of that setting would put right."""
        error = cls(f"{cause} {advice}")
        error.fix = Fix(kind, cause)
        return error


class UsageError(StepstackError):
    """A wrong request, argument or setting."""

    exit_status = 2


class SetupError(StepstackError):
    """The project's environment is broken, which is no job for the model."""

    exit_status = 2


class EndpointError(StepstackError):
    """The model could not be reached, or refused to serve."""

    exit_status = 3


class WindowOverflow(EndpointError):
    """The prompt did not fit. The model's window has shrunk, so a refitted prompt may."""


class ToolsUnsupported(EndpointError):
    """The endpoint refused native tools. The model's profile now says so."""


class InvalidReply(StepstackError):
    """A reply or a plan that cannot be used. The message is written for the model to act on."""


class StaleDelivery(StepstackError):
    """A file no longer holds what a change was computed from. Nothing was delivered."""


class DeliveryError(StepstackError):
    """The files could not be changed, and are as they were."""


class Cancelled(StepstackError):
    """The user stopped the work."""

    exit_status = 130

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
