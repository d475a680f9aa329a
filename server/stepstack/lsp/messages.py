"""Reads JSON-RPC messages, and says what is wrong with those that cannot be served."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from pygls.exceptions import JsonRpcInvalidRequest, JsonRpcParseError

Id = int | str


def bodies(incoming: BinaryIO) -> Iterator[bytes]:
    """Yield the body of each message, until the stream ends."""
    length = None
    while line := incoming.readline():
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length" and value.strip().isdigit():
            length = int(value)
        elif length is not None and not line.strip():
            yield incoming.read(length)
            length = None


def parsed(body: bytes) -> dict[str, Any]:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise JsonRpcParseError(f"The message is not JSON in UTF-8: {error}") from None
    if not isinstance(data, dict):
        raise JsonRpcInvalidRequest("A message must be one JSON object. LSP has no batches.")
    return data


def id_of(data: dict[str, Any]) -> Id | None:
    return data["id"] if type(data.get("id")) in (int, str) else None


def is_response(data: dict[str, Any]) -> bool:
    return "id" in data and "method" not in data


def require_envelope(data: dict[str, Any]) -> None:
    """Raise unless a request or a notification has the fields that all of them need."""
    has_bad_id = "id" in data and id_of(data) is None
    if data.get("jsonrpc") != "2.0" or not isinstance(data.get("method"), str) or has_bad_id:
        raise JsonRpcInvalidRequest(
            'A message needs `"jsonrpc": "2.0"` and a `method`. An `id` is a number or a string.'
        )


def framed(message: dict[str, Any]) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
