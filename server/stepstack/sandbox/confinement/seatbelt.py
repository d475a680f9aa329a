"""Confinement on macOS, through `sandbox-exec`.

It can deny writes and connections, but it cannot mount, so the copy is laid out as a plain one.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.process import run_process

_LOOPBACK = (
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
)
# These ask a program outside the sandbox to act, or to hand over a password.
_WAYS_OUT = (
    "(deny appleevent-send lsopen)",
    '(deny mach-lookup (global-name "com.apple.SecurityServer"))',
)
_TRY_EVERYTHING = """
import socket, sys
for attempt in (
    lambda: open(sys.argv[1], "w"),
    lambda: open(sys.argv[2], "w"),
    lambda: socket.create_connection(("127.0.0.1", int(sys.argv[3])), 5),
):
    try:
        attempt().close()
        print("allowed")
    except OSError:
        print("denied")
"""


def why_unavailable() -> str | None:
    """Return why `sandbox-exec` cannot be used here, or None if it can."""
    program = shutil.which("sandbox-exec")
    return _probe(program) if program else "sandbox-exec is not installed"


def profile(
    *,
    temporary: Iterable[Path],
    protected: Iterable[Path],
    hidden: Iterable[Path],
    readable: Iterable[Path],
    writable: Iterable[Path],
    network: bool,
    loopback: bool = True,
) -> str:
    """Return a policy. Each argument overrides those before, as the last matching rule wins."""
    temporary, writable = list(temporary), list(writable)
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    rules += _rule("allow file-write*", [Path("/dev"), *temporary])
    rules += _rule("deny file-write*", protected)
    rules += _rule("deny file-read-data file-write*", hidden)
    rules += _rule("allow file-read-data", readable)
    rules += _rule("allow file-read-data file-write*", writable)
    # With the network open, checking a certificate needs the keychain.
    rules += _WAYS_OUT[:1] if network else [*_WAYS_OUT, "(deny network*)"]
    if not network:
        rules += [*_rule("allow network*", writable), *(_LOOPBACK if loopback else ())]
    return "\n".join(rules)


def confine(command: Sequence[str] | str, policy: str) -> list[str]:
    """Return the command line that runs `command` under the policy."""
    shell = [command] if isinstance(command, str) else ['exec "$@"', "sh", *command]
    return [shutil.which("sandbox-exec") or "sandbox-exec", "-p", policy, "/bin/sh", "-c", *shell]


def _rule(action: str, paths: Iterable[Path]) -> list[str]:
    quoted = (json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
    return [f"({action} (subpath {path}))" for path in quoted]


@cache
def _probe(program: str) -> str | None:
    """Try to write inside, to write outside and to connect, and return what went wrong, if any.

    The connection goes to a listener of our own, so it is tried with loopback closed too.
    """
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as server:
        inside = Path(name, "inside")
        inside.mkdir()
        targets = [str(inside / "file"), str(Path(name, "outside")), str(server.getsockname()[1])]
        attempts = [sys.executable, "-I", "-S", "-B", "-c", _TRY_EVERYTHING, *targets]
        for loopback in (False, True):
            policy = profile(
                temporary=(),
                protected=(),
                hidden=(),
                readable=(),
                writable=[inside],
                network=False,
                loopback=loopback,
            )
            command = [program, "-p", policy, *attempts]
            result = run_process(command, cwd=inside, env={}, timeout=30, cancel=CancelToken())
            seen = result.output.split()
            if result.status or seen[:1] != ["allowed"]:
                return f"sandbox-exec does not work ({result.output.strip() or result.status})"
            if seen[1:2] != ["denied"]:
                return "sandbox-exec did not deny a write outside the copy"
            if not loopback and seen[2:] != ["denied"]:
                return "sandbox-exec did not deny a connection"
    return None
