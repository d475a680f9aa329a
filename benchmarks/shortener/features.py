"""The hidden tests. They are copied into the finished project, and speak only HTTP to it."""

import http.client
import json
import re
import socket
import subprocess
import sys
import time

import pytest

URL = "https://example.com/page"


@pytest.fixture
def call():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def call(method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=3)
        data = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(method, path, data, {"Content-Type": "application/json"})
        response = connection.getresponse()
        response.json = lambda: json.loads(response.read())
        return response

    with subprocess.Popen([sys.executable, "server.py", str(port)]) as server:
        deadline = time.monotonic() + 5
        while server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield call
        server.kill()


def shorten(call, **fields):
    return call("POST", "/links", {"url": URL, **fields}).json()["code"]


def test_health(call):
    assert call("GET", "/health").json() == {"status": "ok"}


def test_create(call):
    response = call("POST", "/links", {"url": URL})
    assert response.status == 201 and response.json()["code"]


def test_codes(call):
    codes = {shorten(call, url=f"{URL}/{number}") for number in range(20)}
    assert len(codes) == 20 and all(re.fullmatch("[A-Za-z0-9]{6}", code) for code in codes)


def test_redirect(call):
    response = call("GET", f"/{shorten(call)}")
    assert (response.status, response.getheader("Location")) == (302, URL)


def test_unknown_code(call):
    assert shorten(call) and call("GET", "/zzzzzz").status == 404


def test_bad_url(call):
    assert shorten(call) and call("POST", "/links", {"url": "ftp://example.com"}).status == 400


def test_bad_json(call):
    assert shorten(call) and call("POST", "/links", "{").status == 400


def test_alias(call):
    assert shorten(call, alias="docs") == "docs"


def test_taken_alias(call):
    shorten(call, alias="docs")
    assert call("POST", "/links", {"url": URL, "alias": "docs"}).status == 409


def test_list(call):
    code = shorten(call)
    assert (code, URL) in [(link["code"], link["url"]) for link in call("GET", "/links").json()]


def test_details(call):
    code = shorten(call)
    link = call("GET", f"/links/{code}").json()
    assert (link["code"], link["url"], link["clicks"]) == (code, URL, 0)


def test_clicks(call):
    code = shorten(call)
    call("GET", f"/{code}")
    call("GET", f"/{code}")
    assert call("GET", f"/links/{code}").json()["clicks"] == 2


def test_change(call):
    code = shorten(call)
    assert call("PUT", f"/links/{code}", {"url": f"{URL}/new"}).status == 200
    assert call("GET", f"/{code}").getheader("Location") == f"{URL}/new"


def test_delete(call):
    code = shorten(call)
    assert call("DELETE", f"/links/{code}").status == 204
    assert call("GET", f"/{code}").status == 404


def test_expiry(call):
    later = shorten(call, expires_at=int(time.time()) + 600)
    earlier = shorten(call, url=f"{URL}/old", expires_at=int(time.time()) - 600)
    assert (call("GET", f"/{later}").status, call("GET", f"/{earlier}").status) == (302, 410)


def test_stats(call):
    before = call("GET", "/stats").json()
    call("GET", f"/{shorten(call)}")
    after = call("GET", "/stats").json()
    assert (after["links"] - before["links"], after["clicks"] - before["clicks"]) == (1, 1)
