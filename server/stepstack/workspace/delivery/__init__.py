"""Writes checked changes to the user's disk, and recovers from a delivery that was killed."""

from stepstack.workspace.delivery.modes import set_executable
from stepstack.workspace.delivery.transaction import deliver_to_disk, recover

__all__ = ["deliver_to_disk", "recover", "set_executable"]
