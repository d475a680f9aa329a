"""Servers that are built on the official SDK: mcp-server-time, and one of ours over HTTP."""

import socket
import sys
import threading

import pytest

from tests.support.endpoint import tool
from tests.tools.mcp.test_runs import DONE, NOTES, TOKEN, offered, users

pytestmark = pytest.mark.usefixtures("small")


def test_mcp_server_time(scenario):
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    convert = tool("time__convert_time", time="12:00", **zones)
    case = scenario([convert, tool("time__get_current_time", timezone="Nowhere"), "At 21."], NOTES)
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone=UTC"]}
    report = case.call("ask", "When?", settings=users(time=time), allow="mcp")
    assert (report.answer, report.notes) == ("At 21.", ())
    assert "T21:00:00+09:00" in case.endpoint.results(1)[0]
    assert "Nowhere" in case.endpoint.results(2)[0]


@pytest.fixture
def http_server():
    """Yields the address of a server that wants a token, at /mcp and at /sse."""
    import uvicorn
    from mcp.server import MCPServer
    from starlette.responses import Response

    server = MCPServer("shop")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    streamable, sse = server.streamable_http_app(), server.sse_app()

    async def app(scope, receive, send):
        chosen = sse if scope.get("path", "").startswith(("/sse", "/messages")) else streamable
        has_token = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
        allowed = has_token or scope["type"] == "lifespan"
        await (chosen if allowed else Response(status_code=401))(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        serving = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=serving.run, args=([listening],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        serving.should_exit = True
        thread.join(60)


def test_servers_over_http(scenario, http_server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    token = {"headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}
    case = scenario([tool("new__add", a=2, b=3), tool("old__add", a=3, b=4), DONE], NOTES)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        servers = users(
            new={"type": "http", "url": f"{http_server}/mcp", **token},
            old={"type": "sse", "url": f"{http_server}/sse", **token},
            locked={"url": f"{http_server}/mcp"},
            misspelt={"url": f"{http_server}/mpc", **token},
            down={"url": f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp"},
        )
        report = case.run(settings=servers, allow="mcp")
    assert (report.status, [*offered(case)]) == ("done", ["new__add", "old__add"])
    assert (case.endpoint.results(1), case.endpoint.results(2)) == (["5"], ["7"])
    locked, misspelt, down = report.notes
    assert "HTTP 401" in locked and "HTTP 404" in misspelt and "cannot be reached" in down
