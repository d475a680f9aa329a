"""Sends JSON over HTTP and reads the answers. It is imported in the background, as httpx2 is slow.

The openai SDK is not used for chat completions: compatible servers stray from its schemas, and
importing it would hold up the first request for most of a second.
"""

import base64
import json
import os
import re
import socket
import ssl
import time
import urllib.request
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import httpx2

from stepstack.model import background
from stepstack.model.providers.adapter import END, Inbox
from stepstack.model.providers.address import OPENAI, Address
from stepstack.model.providers.chat_reply import DONE
from stepstack.model.providers.http_failures import Failure, failure_from
from stepstack.model.stream_buffer import MAX_REPLY

_CONNECT_SECONDS = 10
_LONGEST_TIMEOUT = 1e6
_LOOKUP_SECONDS = 5
_LONGEST_EVENT = 8 * MAX_REPLY
_ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}
_WANTS_ANTHROPIC_HEADERS = re.compile("x-api-key|anthropic-version|invalid bearer token")
_BOM = b"\xef\xbb\xbf"
_EVENT_STREAM = re.compile(rb"(data|event|error|id|retry)?:")
_ERROR_FIELD = re.compile(rb'^error: ?(?=\{"[a-z])', re.MULTILINE)


class HttpClient:
    def __init__(self, address: Address, key: str | None, patience: float) -> None:
        self._address = address
        self._key = key
        self._client = httpx2.Client(
            transport=httpx2.HTTPTransport(
                **transport_options(address),
                # A fresh connection for each request is one that a cancel can shut.
                limits=httpx2.Limits(max_keepalive_connections=0),
            ),
            trust_env=False,
            headers=request_headers(address, key),
            timeout=timeout(patience),
        )

    def close(self) -> None:
        self._client.close()

    def look_up(self, url: str, body: Mapping[str, Any] | None = None) -> Any:
        """Return a small JSON document. Raises Failure."""
        try:
            return self._fetch(url, body, {})
        except Failure as failure:
            if not (self._key and _WANTS_ANTHROPIC_HEADERS.search(failure.detail)):
                raise
        # Anthropic takes a bearer key for chat completions, but not for its list of models.
        return self._fetch(url, body, {"x-api-key": self._key, **_ANTHROPIC_VERSION})

    def _fetch(self, url: str, body: Mapping[str, Any] | None, other_login: dict[str, str]) -> Any:
        method, url = "GET" if body is None else "POST", self._address.with_query(url)
        try:
            request = self._client.build_request(
                method, url, json=body, headers=other_login, timeout=_LOOKUP_SECONDS
            )
            if other_login:
                request.headers.pop("Authorization", None)
            with closing(self._client.send(request, stream=True)) as response:
                _require_success(response)
                document = _document(_read(response.iter_bytes(), 2 * _LOOKUP_SECONDS))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise connection_failure(error) from None
        if isinstance(document, dict) and document.get("error"):
            raise failure_from(200, document, {})
        return document

    @contextmanager
    def stream(self, url: str, body: Mapping[str, Any], inbox: Inbox) -> Iterator[None]:
        """Post `body`, and put the answer's JSON events in `inbox`. Leaving the block hangs up."""
        connection = _Connection()

        def receive() -> None:
            full, trace = self._address.with_query(url), {"trace": connection.trace}
            try:
                with self._client.stream("POST", full, json=body, extensions=trace) as response:
                    _require_success(response)
                    for event in _events(response):
                        inbox.put(event)
                inbox.put(END)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                inbox.put(connection_failure(error))
            except Exception as error:
                inbox.put(error)

        background.start(receive)
        try:
            yield
        finally:
            connection.hang_up()


class _Connection:
    """One request's socket. Shutting it wakes the reader and tells the server to stop writing."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._hung_up = False

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._hung_up:
                self.hang_up()

    def hang_up(self) -> None:
        self._hung_up = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def transport_options(address: Address) -> dict[str, Any]:
    """Return the certificates and the proxy for this address.

    httpx2 would set up every proxy in the environment, and fail on one that does not even apply.
    """
    parts = urlsplit(address.url)
    if address.is_loopback and parts.scheme == "http":
        # Loopback needs neither the system's certificates, which are slow to load, nor a proxy.
        return {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or any(map(urllib.request.proxy_bypass, (parts.netloc, address.host))):
        return {}
    # GNOME exports its SOCKS 5 proxy as socks://.
    proxy = re.sub("^socks://", "socks5://", proxy)
    return {"proxy": proxy if "://" in proxy else f"http://{proxy}"}


def connection_failure(error: BaseException) -> Failure:
    """Return the failure for an error of the HTTP library."""
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Failure("certificate" if "SSL" in str(error) else "unreachable", str(error))
    if isinstance(error, httpx2.InvalidURL):
        return Failure("not-api", "its address is not a valid URL")
    if isinstance(error, httpx2.TimeoutException):
        return Failure("silent", "it did not answer in time")
    if isinstance(error, httpx2.SSEError):
        return Failure("not-api", "an endless line")
    return Failure("dropped", "the connection was lost")


def timeout(patience: float) -> httpx2.Timeout:
    """Return time-outs that leave it to `Inbox` to notice silence first."""
    return httpx2.Timeout(min(patience, _LONGEST_TIMEOUT) + 1, connect=_CONNECT_SECONDS)


def request_headers(address: Address, key: str | None) -> dict[str, str]:
    """Return the headers of every request, with the key in the form that the API takes."""
    headers = {"User-Agent": "stepstack"}
    if (
        address.provider is OPENAI
        or os.environ.get("OPENAI_BASE_URL", "").rstrip("/") == address.url
    ):
        headers["OpenAI-Organization"] = os.environ.get("OPENAI_ORG_ID", "")
        headers["OpenAI-Project"] = os.environ.get("OPENAI_PROJECT_ID", "")
        for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
            name, _, value = line.partition(":")
            headers[name.strip().title()] = value.strip()
    if address.api == "anthropic":
        headers |= {"x-api-key": key or "", **_ANTHROPIC_VERSION}
    elif address.api == "gemini":
        headers["x-goog-api-key"] = key or ""
    elif key:
        headers["Authorization"] = f"Bearer {key}"
        if "api-version=" in address.query or address.host.endswith(".azure.com"):
            headers["api-key"] = key
    if address.login and not key:
        login = base64.b64encode(":".join(address.login).encode()).decode()
        headers["Authorization"] = f"Basic {login}"
    return {name: value for name, value in headers.items() if name and value}


def _require_success(response: httpx2.Response) -> None:
    if not response.is_success:
        body: Any = _read(response.iter_bytes(), _LOOKUP_SECONDS).decode("utf-8", "replace").strip()
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
        raise failure_from(response.status_code, body or response.reason_phrase, response.headers)


def _events(response: httpx2.Response) -> Iterator[Any]:
    """Yield the server-sent events, or the one document of a server that does not stream.

    The body decides which it is, since content types are often wrong.
    """
    chunks = response.iter_bytes()
    start = b""
    while len(start) < len("retry:") and (chunk := next(chunks, None)) is not None:
        start = (start + chunk).removeprefix(_BOM).lstrip()
    if not _EVENT_STREAM.match(start):
        if start:
            yield _document(_read(chain([start], chunks)))
            yield DONE
        return
    stream = httpx2.Response(
        200,
        headers={"Content-Type": "text/event-stream; charset=utf-8"},
        content=map(_standardised, chain([start], chunks, [b"\n"])),
        request=response.request,
    )
    for event in httpx2.EventSource(stream, _LONGEST_EVENT):
        if event.data.strip() == "[DONE]":
            yield DONE
            return
        if event.data.strip():
            try:
                document = json.loads(event.data, strict=False)
            except (ValueError, RecursionError):
                raise Failure("dropped", "a part of the reply was garbled") from None
            yield {"error": document} if event.event == "error" else document


def _standardised(chunk: bytes) -> bytes:
    """Add the blank lines that some servers leave out, and rewrite llama.cpp's `error:` field."""
    return _ERROR_FIELD.sub(b"event: error\ndata: ", chunk.replace(b"\n", b"\n\n"))


def _read(chunks: Iterable[bytes], seconds: float | None = None) -> bytes:
    """Return a whole body. A trickle of bytes resets httpx2's time-out, but not this one."""
    began, data = time.monotonic(), bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > _LONGEST_EVENT:
            raise Failure("not-api", "an endless answer")
        if seconds and time.monotonic() - began > seconds:
            raise Failure("silent", "it did not answer in time")
    return bytes(data)


def _document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        if data.lstrip().startswith(b"{"):
            raise Failure("dropped", "the reply was cut short") from None
        what = "an HTML page" if data.lstrip().startswith(b"<") else "text that is not JSON"
        raise Failure("not-api", what) from None
