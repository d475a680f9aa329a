"""The ways in which a language server gives no answer."""

from stepstack.core.errors import InvalidReply, StepstackError


class ServerFailed(StepstackError):
    """It crashed, timed out or could not load the project. The message is a clause."""

    def __init__(self, message: str, *, has_ended: bool = False) -> None:
        super().__init__(message)
        self.has_ended = has_ended


class ServerRefused(ServerFailed):
    """It answered a request with an error, and still runs."""


class ServerMissing(ServerFailed):
    """None is installed, or what has its name does not start, as with rustup's placeholder."""


class NoServer(InvalidReply):
    """No language server can answer for a symbol that a tool was given."""


class AmbiguousSymbol(InvalidReply):
    """A name that a tool was given fits several symbols."""
