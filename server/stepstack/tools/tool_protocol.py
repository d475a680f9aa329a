"""What a tool is. Plans and a model's native calls both reach the tools through this."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents, Executables
from stepstack.core.evidence import Reproduction
from stepstack.core.findings import Verdict
from stepstack.core.messages import Image, ToolSchema
from stepstack.core.runs import Question, Request
from stepstack.plan.language import Plan
from stepstack.plan.plan_values import Value
from stepstack.workspace.snapshot import Snapshot

Caller = Literal["plan", "model"]
ToolArguments = Mapping[str, Any]

STRING: dict[str, Any] = {"type": "string"}
INTEGER: dict[str, Any] = {"type": "integer"}


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """A JSON Schema for each argument of a model's call. The plan language checks a plan's."""
    required: tuple[str, ...] = ()
    callers: tuple[Caller, ...] = ("plan", "model")
    role: Literal["look", "fetch", "ask", "run", "edit", "goal", "plan", "end"] = "look"
    """Looks may run side by side, while a fetch looks outside the project and may need consent.
    The role also decides which steps are offered the tool."""
    repeatable: bool = True
    """It is safe to make the call again when a kill has left its outcome unknown."""
    whole_schema: Mapping[str, Any] | None = None
    """Takes the place of `parameters`, for a tool that checks its own arguments."""

    @property
    def schema(self) -> ToolSchema:
        required = {"required": list(self.required)} if self.required else {}
        parameters = {"type": "object", "properties": dict(self.parameters), **required}
        return ToolSchema(self.name, self.description, self.whole_schema or parameters)


@dataclass(frozen=True)
class ToolContext:
    """What a tool may know and ask of the run that calls it."""

    caller: Caller
    label: str
    """The call, as people read it."""
    request: Request
    cancel: CancelToken
    in_approved_plan: bool
    files_read: Collection[str]
    """The files that the model has read in this step, or written itself."""
    lines_read: Callable[[str], int]
    """Returns how many of a file's first lines the model has read."""
    result_tokens: int
    """How long a result may be before the model is shown only its head and tail."""
    ask: Callable[[Question], str]
    """Returns the user's answer, or stops the run if nobody can be asked."""
    check: Callable[[Sequence[str]], Verdict]
    """Checks the work with the tests named, or with all the checks if there are none."""
    output: Callable[[int], str | None]
    """Returns the whole text of an earlier result that was shortened."""
    run_id: str = ""
    show_output: Callable[[str], None] = lambda text: None
    """Shows the user the next piece of the call's output, which must hold no secret."""


@dataclass(frozen=True)
class Effect:
    """What a call returns, and what it does to the run. A tool stores nothing itself."""

    result: Value = None
    text: str | None = None
    """What the model is told, if that is not simply the result."""
    images: tuple[Image, ...] = ()
    contents: Contents = field(default_factory=dict)
    unsuccessful: bool = False
    """The call was made, and shows that something fails."""
    executables: Executables = field(default_factory=dict)
    ran: Reproduction | None = None
    """The shell command that a model ran, and how it ended."""
    layer: str | None = None
    """The installed packages from now on, if the call may have changed them."""
    discards: tuple[str, ...] = ()
    restores: tuple[str, ...] = ()
    """The files in which git took out, or put back, changes that the user has not committed."""
    informs: bool = False
    """A model that wrote the call into a plan should be shown the result."""
    file_read: str = ""
    """A file that the model now knows in full."""
    read_up_to: int = 0
    """How far the model has now read the first touched file, without a gap."""
    touched: tuple[str, ...] = ()
    """Other files that it has looked at."""
    refactoring: tuple[str, str] | None = None
    """The old and the new name or path, for an exact rename or move."""
    notes: tuple[str, ...] = ()
    """For later steps."""
    warnings: tuple[str, ...] = ()
    """For the user's report."""
    goals: tuple[str, ...] = ()
    plan: Plan | None = None
    deferral: str | None = None
    answers: bool = False


@dataclass(frozen=True)
class Permission:
    """The consent that a call needs."""

    question: Question
    unanswered: str
    """Why the run stops if nobody can be asked, and how to go on."""
    refused: str
    """What the model is told if the user says no."""
    remember: Callable[[], None] | None = None
    """Called if the user picks the second of three choices, which is consent for good."""


class Tool(Protocol):
    spec: ToolSpec

    def permission(self, arguments: ToolArguments, context: ToolContext) -> Permission | None:
        """Return what the user must agree to before this call, if anything."""
        return None

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        """Make the call. Raises InvalidReply, with a message that says how to put it right."""


class ToolSource(Protocol):
    """Servers whose tools are known only once they have started."""

    @property
    def names(self) -> Sequence[str]: ...

    def tools(
        self,
        ask: Callable[[Question], str | None],
        starting: Callable[[], None],
        cancel: CancelToken,
        *,
        allowed: bool,
        window: int,
    ) -> Sequence[Tool]:
        """Start the servers, asking first unless `allowed`, and return the tools that fit."""


@dataclass(frozen=True)
class ToolRegistry:
    tools: Sequence[Tool]

    def for_caller(self, caller: Caller) -> dict[str, Tool]:
        """Return the tools by name. A plan and a model may have different tools under one name."""
        return {tool.spec.name: tool for tool in self.tools if caller in tool.spec.callers}
