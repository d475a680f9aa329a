"""The tool that runs a shell command in the private copy."""

from collections.abc import Callable
from dataclasses import dataclass

from stepstack.core.runs import Question
from stepstack.core.settings import Settings
from stepstack.core.tokens import clip
from stepstack.sandbox.sandbox import Sandbox
from stepstack.tools.protocol import (
    INTEGER,
    STRING,
    Effect,
    Permission,
    Tool,
    ToolArguments,
    ToolContext,
    ToolSpec,
)
from stepstack.workspace.secrets import Redactor
from stepstack.workspace.snapshot import Snapshot

PLAN_OUTPUT_TOKENS = 2000


@dataclass
class RunTool(Tool):
    sandbox: Callable[[], Sandbox]
    settings: Settings
    redactor: Redactor
    spec = ToolSpec(
        "run",
        "Run a shell command in the project's root, with no network. What it writes is discarded.",
        {"command": STRING, "timeout": INTEGER | {"description": "seconds"}},
        required=("command",),
        role="run",
        repeatable=False,
    )

    def permission(self, arguments: ToolArguments, context: ToolContext) -> Permission | None:
        if self.sandbox().confined or context.request.allow_unconfined:
            return None
        command = arguments["command"]
        return Permission(
            Question(
                f"There is no sandbox here. Run this? {command}", ("Run", "Refuse"), "command"
            ),
            unanswered=f"The model wants to run `{command}`, and there is no sandbox here. "
            "To allow it, resume with --yes.",
            refused=f"The user refused to run `{command}`. Go on without it.",
        )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        command, timeout = arguments["command"], arguments.get("timeout")
        seconds = timeout if timeout and timeout > 0 else self.settings.test_timeout
        with self.sandbox().checkout(tree, context.cancel, for_model=True) as copy:
            result = copy.run(command, timeout=seconds, cancel=context.cancel)
        ending = "timed out" if result.timed_out else f"exit status {result.status}"
        self.redactor.learn(tree)
        output = self.redactor.scrub(result.output)
        if context.caller == "plan":
            output = clip(output, PLAN_OUTPUT_TOKENS)
        failed = context.in_approved_plan and (result.status or result.timed_out)
        return Effect(
            f"{output.rstrip()}\n[{ending}]".lstrip("\n"),
            informs=True,
            warnings=(f"`{command}` in the plan failed: {ending}.",) if failed else (),
        )
