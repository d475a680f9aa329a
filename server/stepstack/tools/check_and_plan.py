"""The tools with which a model runs the checks, sets goals and delegates steps."""

import re

from stepstack.core.errors import InvalidReply
from stepstack.core.findings import ALL_TESTS, Verdict
from stepstack.core.phrases import listed
from stepstack.plan.language import parse_plan
from stepstack.syntax.test_files import is_test_file
from stepstack.tools.tool_protocol import STRING, Effect, Tool, ToolArguments, ToolContext, ToolSpec
from stepstack.workspace.snapshot import Snapshot

MOST_FINDINGS = 12
_TESTS = {"type": "array", "items": STRING}


class CheckTool(Tool):
    spec = ToolSpec(
        "check",
        "Run the project's diagnostics and tests, or only these test ids or files, and report what "
        "fails that did not before.",
        {"tests": _TESTS},
        callers=("model",),
        role="run",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        tests = [test for test in arguments.get("tests", ()) if test.lower() != ALL_TESTS]
        verdict = context.check(tests)
        return Effect(_described(verdict), unsuccessful=not verdict.green)


class GoalTool(Tool):
    spec = ToolSpec(
        "goal",
        'Name tests (ids, files or "all") that the user asks to have passing. Otherwise tests '
        "that already failed may go on failing.",
        {"tests": _TESTS},
        required=("tests",),
        callers=("model",),
        role="goal",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        goals = [ALL_TESTS if t.strip().lower() == ALL_TESTS else t for t in arguments["tests"]]
        # A goal is never removed, so a mistyped one would keep the run from ever passing.
        unknown = [goal for goal in goals if goal != ALL_TESTS and not _may_exist(tree, goal)]
        if unknown or not goals:
            raise InvalidReply(
                f"No test matches {listed(unknown) or 'that'}, so no goal was added. Correct the "
                "name, or write the test first."
            )
        return Effect(f"These must now pass: {', '.join(goals)}.", goals=tuple(goals))


class PlanTool(Tool):
    spec = ToolSpec(
        "plan",
        "Run steps in order, each in a fresh conversation that sees the request, its own text and "
        "earlier steps' notes. Each must leave the checks green. code is a numbered list, or "
        'simple Python: for p in files("*.py"): do(f"Add types to {p}", files=[p]).',
        {"code": STRING},
        required=("code",),
        callers=("model",),
        role="plan",
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        return Effect(plan=parse_plan(arguments["code"]))


def _may_exist(tree: Snapshot, goal: str) -> bool:
    """Whether the goal names a folder of tests, a test file, or a whole name in one."""
    place, _, name = goal.removeprefix("./").partition("::")
    tests = [path for path in tree.paths if is_test_file(path) or path.endswith(".rs")]
    within = [path for path in tests if f"{path}/".startswith(place.rstrip("/") + "/")]
    if not within and (place in tree.paths or "/" in place):
        return False
    word = name.partition("[")[0].rpartition("::")[2] if within else re.split(r"::|\.", goal)[-1]
    whole_word = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
    return (bool(within) and not word) or any(
        whole_word.search(tree.peek_text(path)) for path in within or tests
    )


def _described(verdict: Verdict) -> str:
    errors = verdict.errors
    lines = [f"{verdict.outcome}: {verdict.reason}"]
    for each in errors[:MOST_FINDINGS]:
        place = each.test or ":".join(str(part) for part in (each.path, each.line) if part)
        lines.append(f"\n{place}\n{each.detail or each.message}")
    if errors[MOST_FINDINGS:]:
        rest = [each.test or each.path for each in errors[MOST_FINDINGS:]]
        lines.append(f"\nAlso failing: {listed(rest, 30)}")
    if verdict.checks:
        ran = [
            f"{c.name}{'' if c.folder == '.' else f' in {c.folder}'}: {c.outcome}"
            for c in verdict.checks
        ]
        lines.append(f"Checks: {listed(ran, 20)}")
    if verdict.outcome == "partial":
        lines.append("What could not run does not block the delivery, and the user is told of it.")
    if old := [each.test for each in verdict.tolerated if each.test]:
        lines.append(f"Failed before your change too: {listed(old, 15)}")
    if (evidence := verdict.evidence) and evidence.level != "no-code":
        if evidence.fixed:
            lines.append(f"Fail on the old code and pass now: {listed(evidence.fixed, 15)}")
        if total := evidence.lines_run + len(evidence.not_run):
            lines.append(f"Changed lines that ran: {evidence.lines_run} of {total}")
        lines += evidence.details
    lines += [f"Will need the user's approval: {text}" for text in verdict.approvals]
    return "\n".join([*lines, *(note for note in verdict.notes if note not in verdict.reason)])
