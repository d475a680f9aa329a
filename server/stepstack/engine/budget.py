"""One budget for a run's whole tree of steps. Each start or resume gets all of it."""

import time

from stepstack.core.fixes import Fix
from stepstack.core.messages import Completion
from stepstack.core.phrases import counted
from stepstack.core.settings import Settings
from stepstack.core.stops import RunStopped
from stepstack.journal.records import RunRecord

BASE_CALLS = 50
BASE_CALLS_WITH_TOOLS = 250
CALLS_PER_APPROVED_STEP = 5


class Budget:
    def __init__(self, settings: Settings, record: RunRecord) -> None:
        self._settings = settings
        self._record = record
        self._calls_before = record.calls
        self._tokens_before = record.usage.total
        self._cost_before = record.cost
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def charge(self, completion: Completion) -> None:
        self._record.calls += 1
        self._record.usage += completion.usage
        self._record.cost += completion.cost

    def allows_call(self) -> bool:
        try:
            self.require_call()
        except RunStopped:
            return False
        return True

    def require_call(self) -> None:
        """Stop the run unless another model call is allowed."""
        settings, record = self._settings, self._record
        base = BASE_CALLS_WITH_TOOLS if record.used_tools else BASE_CALLS
        default = base + CALLS_PER_APPROVED_STEP * record.approved_steps
        calls = record.request.max_calls or settings.max_calls or default
        if record.calls - self._calls_before >= calls:
            raise _spent(counted(calls, "model call"), "max_calls")
        if settings.max_tokens and record.usage.total - self._tokens_before >= settings.max_tokens:
            raise _spent(counted(settings.max_tokens, "token"), "max_tokens")
        if settings.max_cost and record.cost - self._cost_before >= settings.max_cost:
            raise _spent(f"${settings.max_cost:g}", "max_cost")
        self.require_time()

    def require_time(self) -> None:
        if self._settings.max_seconds and self.seconds >= self._settings.max_seconds:
            raise _spent(f"{self._settings.max_seconds:g} s", "max_seconds")


def _spent(amount: str, setting: str) -> RunStopped:
    cause = f"The budget of {amount} ({setting}) is spent."
    return RunStopped("budget", f"{cause} Resume to go on.", fix=Fix("budget", cause))
