"""The tools of MCP servers. Only `connection` and `results` import the SDK, which is slow."""
