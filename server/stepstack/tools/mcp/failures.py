"""How talking to a server fails. Each message continues the words "The MCP server NAME"."""


class ServerDown(Exception):
    """The server did not start, or has stopped."""


class CallFailed(Exception):
    """One request failed, and the next may work."""
