"""Runs the benchmark with loopback as its only network, since a peer may call out regardless."""

import os
import socket
import struct
import sys

_SET_INTERFACE_FLAGS = 0x8914
_UP = 1


def leave_the_network() -> None:
    """Start this program again in a network namespace of its own, unless it is in one."""
    if sys.platform != "linux":
        sys.exit("The peers run without a network, which needs Linux. Use --peers with no name.")
    if "STEPSTACK_UNSHARED" not in os.environ:
        command = ["unshare", "--net", "--map-root-user", sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"STEPSTACK_UNSHARED": "1"})
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
