"""Builds the prompts for a requirement's test and for its code."""

import re
from collections.abc import Callable

from stepstack.context.instructions import project_instructions
from stepstack.context.render.selection import select
from stepstack.context.source import Source, open_source
from stepstack.core.findings import Finding
from stepstack.core.messages import Message, ModelRequest
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.strategies import sections
from stepstack.strategies.resources import Resources
from stepstack.strategies.small.features.feature_attempts import FeatureAttempts
from stepstack.strategies.small.features.openings import (
    for_crash,
    for_requirement,
    without_old_parts,
)
from stepstack.strategies.small.features.read_reply import test_opening
from stepstack.strategies.small.features.routes import (
    Route,
    existing_routes,
    has_starter,
    named_routes,
    new_routes,
    own_code,
)
from stepstack.strategies.small.features.specification import Specification
from stepstack.strategies.small.focused_fix.quoted_tests import FAILURE_TOKENS
from stepstack.strategies.small.focused_fix.replace_body import has_left_the_function
from stepstack.strategies.small.runaway import is_runaway
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.syntax.outline import definitions
from stepstack.workspace.snapshot import Snapshot

TEST_TOKENS = 350
EXAMPLE_TOKENS = 500
REPLY_TOKENS = 1200
_FIXTURE_LINES = re.compile(r"(?m)^(conftest\.py:.*\n(  .*\n)*|  with (client|run) = .*\n)")
_FIRST_CREATE = "    # The service starts empty. Create a record first only if this needs one.\n"


class FeaturePrompts:
    def __init__(
        self, resources: Resources, specification: Specification, context: StepContext
    ) -> None:
        self._resources, self._specification, self._context = resources, specification, context
        self._attempts = context.log.view(FeatureAttempts)
        self._number = specification.number_of(context.step.text)
        self._tree = self._attempts.tree(context.work)

    def for_test(self) -> ModelRequest:
        """Ask for the test. It does not see the program, or it would describe that instead."""
        opening = f"```python\n{test_opening(self._specification, self._number)}"
        examples = _first_tests(self._tree, self._specification.test_path)
        existing = existing_routes(self._tree, self._specification.path)
        requirement, attempts = self._context.step.text, self._attempts
        opening += _first_request(named_routes(requirement), existing)
        routes = [*existing, *new_routes(requirement, existing)] if existing else []
        listed = ", ".join(f"{each.method} {each.path}" for each in routes)
        return ModelRequest(
            self._messages("feature_test.txt", opening, tests=examples, routes=listed),
            TEST_TOKENS,
            0.7 if attempts.tests or attempts.edits else 0.1,
            stop=_or_runaway(lambda text: text.startswith(opening) and has_left_the_function(text)),
        )

    def for_code(self) -> ModelRequest:
        """Ask for the edit. It does not see the test, or it could be made to suit that alone."""
        attempts = self._attempts
        program = open_source(self._tree, self._specification.path)
        opening = self._opening(program) if program else "```python\n"
        code, is_repair = self._shown(program) if program else "", attempts.stage == "repair"
        failure = _failure(attempts.findings[0]) if attempts.edits or is_repair else ""
        way = "repair" if is_repair else "add"
        routed = bool(program and has_starter(program))
        values = {"code": code, "failure": failure, "way": way, "has_routes": routed}
        messages = self._messages("feature_code.txt", opening, **values)
        left = self._resources.model.window - sections.prompt_tokens(messages)
        # A small model often writes the whole file again, whatever it is asked.
        room = min(left, REPLY_TOKENS + (estimate_tokens(code) or REPLY_TOKENS))

        def is_complete(text: str) -> bool:
            if program and without_old_parts(text, program) != text:
                return True
            return "\n```" in text.partition("```python" if "```" in opening else "def ")[2]

        temperature = 0.7 if attempts.edits and not is_repair else 0.2
        return ModelRequest(messages, room, temperature, stop=_or_runaway(is_complete))

    def _opening(self, program: Source) -> str:
        attempts = self._attempts
        if attempts.stage == "repair":
            return for_crash(program, attempts.findings[0]) or "The bug is that"
        test = self._tree.text(self._specification.test_path).rpartition("\ndef test_")[2]
        bound = for_requirement(program, test, self._context.step.text)
        return bound[attempts.edits % len(bound)] if bound else "To do that,"

    def _shown(self, program: Source) -> str:
        """Return the whole file, or what bears on the requirement if that would fill the window."""
        path, budget = program.path, self._resources.model.window // 3
        code = own_code(program) if has_starter(program) else program.text.rstrip()
        if estimate_tokens(code) <= budget:
            return f"{path}\n```python\n{code}\n```"
        query = sections.query_for(self._context, (), [path], ())
        return select(self._resources.index, self._tree, query, budget, self._context.cancel).text

    def _messages(self, template: str, opening: str, **values: object) -> list[Message]:
        specification, run = self._specification, self._context.run
        window, render = self._resources.model.window, self._resources.domain.render
        earlier = "\n".join(f"- {each}" for each in specification.requirements[: self._number - 1])
        guidance = clip(project_instructions(self._tree, [specification.path]), window // 8)
        added = "\n".join(note.text for note in run.notes if not note.order)
        task = render(
            template,
            overview=clip(f"{specification.overview}\n{added}".strip(), window // 8),
            earlier=clip(earlier, window // 8),
            everything=clip(
                "\n".join(f"- {each}" for each in specification.requirements), window // 6
            ),
            requirement=self._context.step.text,
            program=specification.kind,
            path=specification.path,
            command=str(specification.command),
            **values,
        )
        system = Message.of("system", render("aim_rules.txt", guidance=guidance))
        return [system, Message.of("user", task), Message.of("assistant", opening)]


def _first_request(named: list[Route], existing: list[Route]) -> str:
    """Begin a service's test, or the model may try a route on a record that it never made."""
    if named and named[0].method == "POST" and "<" not in named[0].path:
        return f"    response = client.post('{named[0].path}"
    if not any(each.method == "POST" for each in existing):
        return ""
    return "    created = client.post" if any("<" in each.path for each in named) else _FIRST_CREATE


def _first_tests(tree: Snapshot, path: str) -> str:
    """Quote the start of the test file, where the simplest uses of the program are."""
    text = tree.text(path) if path in tree.paths else ""
    starts = ("\n".join(text.split("\n")[: each.last]) for each in definitions(path, text))
    return max((s for s in starts if estimate_tokens(s) <= EXAMPLE_TOKENS), key=len, default="")


def _failure(finding: Finding) -> str:
    """Describe a failure without the frames of the fixture, which the model never sees."""
    return clip(_FIXTURE_LINES.sub("", finding.detail or finding.message), FAILURE_TOKENS)


def _or_runaway(is_complete: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda text: is_complete(text) or is_runaway(text)
