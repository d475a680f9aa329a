"""The tool that runs a shell command in the private copy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from stepstack.core.errors import InvalidReply
from stepstack.core.evidence import Reproduction
from stepstack.core.runs import Question
from stepstack.core.settings import Settings
from stepstack.core.tokens import clip
from stepstack.sandbox.commands.approvals import Approvals
from stepstack.sandbox.commands.git_effects import applies_stash, discarded_paths
from stepstack.sandbox.commands.runner import Command, CommandOutcome
from stepstack.sandbox.commands.shell import parse_command
from stepstack.sandbox.packages.installers import installs_packages
from stepstack.sandbox.sandbox import Sandbox
from stepstack.tools import command_report
from stepstack.tools.live_output import LiveOutput
from stepstack.tools.tool_protocol import (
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
LONGEST_COMMAND = 100_000
"""In bytes. Linux refuses an argument of over 128 kB."""


@dataclass
class RunTool(Tool):
    sandbox: Callable[[], Sandbox]
    settings: Settings
    redactor: Redactor
    approvals: Approvals
    spec = ToolSpec(
        "run",
        "Run a shell command in the project's root. What it writes there is part of your change; "
        "use /tmp for scratch files. To download or install, set `network`, which the user must "
        "allow. Installs do not touch the user's environment, so add them to the manifest too.",
        {
            "command": STRING,
            "timeout": INTEGER | {"description": "seconds"},
            "network": {"type": "boolean"},
        },
        required=("command",),
        role="run",
        repeatable=False,
    )

    def permission(self, arguments: ToolArguments, context: ToolContext) -> Permission | None:
        """Ask before a command that uses the network, or that cannot be confined."""
        command, request = self._command(arguments, context), context.request
        unconfined = not (self.sandbox().confined or request.allow_unconfined)
        allowed = self.settings.sandbox_network or "network" in request.allow
        text, network = command.text, command.network and not allowed
        if not (unconfined or network) or self.approvals.allows(text, network=network):
            return None
        warning = "There is no sandbox here. " if unconfined else ""
        always = f"Always allow {self.approvals.describe(text, network=network)}"
        options = " ".join(["--allow network"] * network + ["--yes"] * unconfined)
        how = " with network access" if network else ""
        return Permission(
            Question(f"{warning}Run this{how}? {text}", ("Run", always, "Refuse"), "command"),
            unanswered=f"The model wants to run `{text}`{how}"
            f"{', and there is no sandbox here' if unconfined else ''}. "
            f"To allow it, resume with {options}.",
            refused=f"The user refused to run `{text}`{how}. Go on without it.",
            remember=partial(self.approvals.remember, text, network=network),
        )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        self.redactor.learn(tree)
        live = LiveOutput(self.redactor.scrub, context.show_output)
        command = replace(self._command(arguments, context), on_output=live.add)
        outcome = self.sandbox().run_command(tree, command, context.cancel)
        result, parsed = outcome.result, parse_command(command.text)
        ending = "timed out" if result.timed_out else f"exit status {result.status}"
        output = self.redactor.scrub(result.output)
        if context.caller == "plan":
            output = clip(output, PLAN_OUTPUT_TOKENS)
        failed = bool(result.status or result.timed_out)
        unsuccessful = failed or bool(outcome.taken_back)
        effect = Effect(informs=True, layer=outcome.layer, unsuccessful=unsuccessful)
        if command.keep and context.request.mode != "ask":
            effect = _with_changes(effect, command, outcome, tree)
            remarks = command_report.kept(tree, outcome, effect.discards)
            warnings = command_report.warnings_for_kept(command, outcome)
        else:
            remarks = command_report.discarded(outcome, may_keep=context.request.mode != "ask")
            warnings = command_report.warnings_for_discarded(command, outcome, context)
        if outcome.committed or parsed.git_commands() & {"commit", "push"}:
            remarks.append(command_report.REPOSITORY_UNCHANGED)
            warnings.append(command_report.NOT_COMMITTED)
        if context.in_approved_plan and failed:
            warnings.append(f"`{command.text}` in the plan failed: {ending}.")
        if context.caller == "model" and not command.network:
            status = None if result.timed_out else result.status
            effect = replace(effect, ran=Reproduction(self.redactor.scrub(command.text), status))
        text = "\n".join([output.rstrip(), f"[{ending}]", *remarks]).lstrip("\n")
        return replace(effect, result=text, warnings=tuple(warnings))

    def _command(self, arguments: ToolArguments, context: ToolContext) -> Command:
        """Return the command that the arguments describe. Raises InvalidReply."""
        text, timeout = arguments["command"], arguments.get("timeout")
        if "\0" in text or len(text.encode(errors="replace")) > LONGEST_COMMAND:
            raise InvalidReply(
                f"A command can hold no NUL character and at most {LONGEST_COMMAND:,} bytes. "
                "Write long text to a file instead."
            )
        seconds = timeout if timeout and timeout > 0 else self.settings.test_timeout
        if context.caller == "plan":
            return Command(text, context.run_id, seconds, keep=arguments["keep"])
        network, is_open = bool(arguments.get("network")), self.settings.sandbox_network
        if not network and installs_packages(parse_command(text)):
            if not is_open:
                raise InvalidReply(
                    "This command installs packages, so it was not run. Call it again with "
                    "`network` set to true, even if the packages are local."
                )
            network = True
        return Command(text, context.run_id, seconds, network=network, offline=not is_open)


def _with_changes(
    effect: Effect, command: Command, outcome: CommandOutcome, tree: Snapshot
) -> Effect:
    contents, parsed = outcome.changes.contents, parse_command(command.text)
    return replace(
        effect,
        contents=contents,
        executables=outcome.changes.executables,
        discards=tuple(discarded_paths(parsed, tree.base, contents)),
        restores=tuple(contents) if applies_stash(parsed) else (),
    )
