"""Chooses the coverage tools for a runner."""

import re
from collections.abc import Iterator

from stepstack.checks.discovery.languages import family_of
from stepstack.checks.discovery.packages import folders_above
from stepstack.checks.discovery.runners import Runner
from stepstack.checks.discovery.shell_commands import GATE_TOOLS, ShellCommand
from stepstack.checks.evidence.changed_code import Statements
from stepstack.checks.evidence.go_meter import GoMeter
from stepstack.checks.evidence.lcov import JestMeter, ProjectLcovMeter
from stepstack.checks.evidence.line_coverage import Meter
from stepstack.checks.evidence.node_meter import NodeMeter
from stepstack.checks.evidence.python_meter import PythonMeter
from stepstack.workspace.snapshot import Snapshot

_JS_CONFIG = re.compile(r"package\.json|(jest|vitest|vite)\.config\.\w+")
_COMPILES = re.compile(r"--(import|require|loader|experimental-loader)|\s-r\s|\b(c8|nyc|tsx)\b")
_VITEST_PROVIDERS = ("coverage-v8", "coverage-istanbul")


def meters_for(runner: Runner, tree: Snapshot, changed: Statements) -> list[Meter]:
    """Return the meters that can see some of the changed files while this runner runs."""

    def of(family: str) -> list[str]:
        return [path for path in changed if family_of(path) == family and family in runner.families]

    steps = [step for step in runner.steps if not step.builds and step.tool not in GATE_TOOLS]
    meters: list[Meter] = (
        [PythonMeter({p: changed[p] for p in of("python")})] if of("python") else []
    )
    if of("javascript"):
        meters += _javascript(runner, steps, tree, of("javascript"))
    if of("go") and [step.tool for step in steps] == ["go test"]:
        meters += _go(steps[0], tree, of("go"))
    others = [path for path in changed if family_of(path) in runner.families - {"python"}]
    if others and steps:
        meters.append(ProjectLcovMeter(steps[-1].folder, others))
    return meters


def _javascript(
    runner: Runner, steps: list[ShellCommand], tree: Snapshot, files: list[str]
) -> Iterator[Meter]:
    tools = {step.tool for step in steps}
    if not tools & {"jest", "vitest"}:
        is_plain = all(
            s.program in ("node", "mocha") and not _COMPILES.search(s.text) for s in steps
        )
        yield NodeMeter(files, is_plain and not any(step.builds for step in runner.steps))
    elif len(steps) == 1 and (steps[0].tool == "jest" or _has_vitest_provider(steps[0], tree)):
        step = steps[0]
        configs = (p for p in tree.paths if _JS_CONFIG.fullmatch(p.removeprefix(step.folder)))
        # Our options would replace a threshold of the project's, which must still be able to fail.
        has_own = re.search(r"coverage|--config|\s-c\s", step.text) or any(
            "hreshold" in tree.peek_text(path) for path in configs
        )
        yield JestMeter(step.tool, step.folder, files, is_passive=not has_own)


def _has_vitest_provider(step: ShellCommand, tree: Snapshot) -> bool:
    folders = [*(tree.root / each for each in folders_above(step.folder)), *tree.root.parents]
    return any(
        (folder / "node_modules" / "@vitest" / name).exists()
        for folder in folders
        for name in _VITEST_PROVIDERS
    )


def _go(step: ShellCommand, tree: Snapshot, files: list[str]) -> Iterator[Meter]:
    for folder in folders_above(step.folder):
        if module := re.search(r'^module\s+"?([^\s"]+)', tree.peek_text(folder + "go.mod"), re.M):
            if any(path.startswith(folder) for path in files):
                yield GoMeter(module[1], folder, files, is_passive="-cover" not in step.text)
            return
