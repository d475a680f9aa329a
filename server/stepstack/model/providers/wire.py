"""HTTP through the openai SDK. Importing this module imports the SDK, which is slow.

Requests use the SDK's untyped `post` and `get`: compatible servers stray from OpenAI's schemas, and
building those types would cost time and memory for nothing.
"""

import json
import os
import queue
import socket
import ssl
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx2
import openai

from stepstack.core.cancel import CancelToken
from stepstack.model import background
from stepstack.model.providers.address import Address
from stepstack.model.providers.failures import Failure, failure_from
from stepstack.model.providers.reading import DONE
from stepstack.model.stream_buffer import MAX_REPLY

_CONNECT_SECONDS = 10
_LOOKUP_SECONDS = 5
_USAGE_SECONDS = 2
_LONGEST_EVENT = 8 * MAX_REPLY
_PLAIN_HEADERS = (
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
)


class Wire:
    def __init__(self, address: Address, key: str | None, silence: float) -> None:
        self._address = address
        self._key = key
        self._silence = silence
        self._thread = threading.local()
        direct = address.is_loopback and address.url.startswith("http:")
        http = httpx2.Client(
            # Loopback needs neither the system's certificates, which are slow to load, nor a proxy.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if direct else True,
            trust_env=not direct,
            # A fresh connection for each request is one that a cancel can shut.
            limits=httpx2.Limits(max_keepalive_connections=0),
            event_hooks={"request": [self._prepare]},
        )
        self._client = openai.OpenAI(
            base_url=address.url,
            api_key=key or "none",
            max_retries=0,
            timeout=httpx2.Timeout(silence + 1, connect=_CONNECT_SECONDS),
            http_client=http,
        )

    def close(self) -> None:
        self._client.close()

    def look_up(self, url: str, body: Mapping[str, Any] | None = None) -> Any:
        """A small JSON document. Raises Failure."""
        options: openai.RequestOptions = {"timeout": _LOOKUP_SECONDS}
        try:
            if body is None:
                response = self._client.get(url, cast_to=httpx2.Response, options=options)
            else:
                response = self._client.post(
                    url, cast_to=httpx2.Response, body=body, options=options
                )
        except (openai.APIError, httpx2.HTTPError) as error:
            raise _failure(error) from None
        return _document(response.content)

    def chat(self, body: Mapping[str, Any], cancel: CancelToken) -> Generator[Any, None, None]:
        """The reply's JSON events. Closing the iterator hangs up. Raises Failure."""
        events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        line = _Line()
        background.start(lambda: self._receive(body, line, events))
        patience, heard = self._silence, time.monotonic()
        try:
            while True:
                cancel.check()
                try:
                    event = events.get(timeout=background.POLL_SECONDS)
                except queue.Empty:
                    if time.monotonic() - heard > patience:
                        raise Failure("silent", f"nothing came for {patience:g} s") from None
                    continue
                if event is StopIteration:
                    return
                if isinstance(event, Exception):
                    raise _failure(event)
                yield event
                heard = time.monotonic()
                if _has_finished(event):
                    patience = min(patience, _USAGE_SECONDS)
        finally:
            line.hang_up()

    def _receive(
        self, body: Mapping[str, Any], line: "_Line", events: queue.SimpleQueue[Any]
    ) -> None:
        self._thread.line = line
        try:
            response: Any = self._client.post(
                "/chat/completions", cast_to=httpx2.Response, body=body, stream=True
            )
            try:
                for event in _events(response.iter_bytes()):
                    events.put(event)
            finally:
                response.close()
            events.put(StopIteration)
        except Exception as error:
            events.put(error)

    def _prepare(self, request: httpx2.Request) -> None:
        if line := getattr(self._thread, "line", None):
            request.extensions["trace"] = line.trace
        meant = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") == self._address.url
        if not (meant or self._address.is_openai):
            # The SDK adds OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more, whatever the address.
            for name in list(request.headers):
                if name.lower() not in _PLAIN_HEADERS:
                    del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        elif self._address.login:
            next(httpx2.BasicAuth(*self._address.login).auth_flow(request))


class _Line:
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


def _has_finished(event: Any) -> bool:
    match event:
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            return bool(reason)
    return False


def _failure(error: Exception) -> Exception:
    if isinstance(error, openai.APIStatusError):
        response = error.response
        return failure_from(
            response.status_code, error.body or response.reason_phrase, response.headers
        )
    cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Failure("certificate" if "SSL" in str(cause) else "unreachable", str(cause))
    if isinstance(cause, httpx2.TimeoutException):
        return Failure("silent", "it did not answer in time")
    if isinstance(error, openai.APIError | httpx2.HTTPError):
        return Failure("dropped", "the connection was lost")
    return error


def _events(chunks: Iterable[bytes]) -> Iterator[Any]:
    """Server-sent events, or the one document of a server that does not stream.

    The body decides which it is, since content types are often wrong.
    """
    other = bytearray()
    streaming = False
    for line in _lines(chunks):
        field, _, data = line.partition(b":")
        if field not in (b"data", b"error"):
            if field not in (b"", b"event", b"id", b"retry") and len(other) < _LONGEST_EVENT:
                other += line + b"\n"
            continue
        streaming = True
        if data.strip() == b"[DONE]":
            yield DONE
            return
        if data.strip():
            try:
                event = json.loads(data.decode("utf-8", "replace"), strict=False)
            except ValueError:
                raise Failure("dropped", "a part of the reply was garbled") from None
            yield {"error": event} if field == b"error" else event
    if not streaming and other.strip():
        yield _document(bytes(other))
        yield DONE


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # httpx's own line reader also splits at U+2028, which JSON may hold unescaped.
    pending = bytearray()
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(pending + end).strip(b"\r").removeprefix(b"\xef\xbb\xbf")
            pending.clear()
        pending += rest
        if len(pending) > _LONGEST_EVENT:
            raise Failure("not-api", "an endless line")
    yield bytes(pending)


def _document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        if data.lstrip().startswith(b"{"):
            raise Failure("dropped", "the reply was cut short") from None
        what = "an HTML page" if data.lstrip().startswith(b"<") else "text that is not JSON"
        raise Failure("not-api", what) from None
