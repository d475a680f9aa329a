"""Adds to a test runner's command what makes it report each test, and run all of them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from stepstack.checks.discovery.shell_commands import ShellCommand, quoted, without_options
from stepstack.checks.tests.suite_run import TestSelection, without_parameters


def reporting_command(
    step: ShellCommand, report: Path, selection: TestSelection | None, extra: Sequence[str]
) -> str:
    """Return the step's command with our options. Runners that write a file write `report`."""
    own, first, last = step.arguments, list[str](), [quoted(word) for word in extra]
    names = sorted(
        {
            name.partition("::")[2] or name.removeprefix(step.folder)
            for name in (selection and selection.tests) or ()
        }
    )
    files = (
        [f.removeprefix(step.folder) for f in sorted(selection.files) if f.startswith(step.folder)]
        if selection
        else []
    )
    if step.tool == "jest":  # Its `--bail` may come with a number.
        own = [
            w
            for before, w in zip(["", *own], own, strict=False)
            if not (before == "--bail" and w.isdigit())
        ]
    match step.tool:
        case "node --test":
            own = without_options(own, "--watch", "--test-reporter(-destination)?")
            first, last = ["--test-reporter=tap", *last], []
        case "jest":
            own = without_options(
                own, r"--(watch(All)?|bail|json|onlyChanged)|-[bo]", "--outputFile"
            )
            first = [quoted(file) for file in files if re.search(r"\.[cm]?[jt]sx?$", file)]
            last += ["--json", quoted(f"--outputFile={report}"), "--bail=0"]
        case "vitest":
            own = without_options(own, "--(watch|ui)|watch|dev", r"--(reporter|outputFile\S*|bail)")
            last += [quoted(file) for file in files if re.search(r"\.[cm]?[jt]sx?$", file)]
            last += ["--reporter=default", "--reporter=json", quoted(f"--outputFile={report}")]
            last += ["--watch=false", "--bail=0"]
        case "mocha":
            own = without_options(own, "--(watch|bail)|-[bw]", "--reporter(-options?)?|-[RO]")
            last += [
                "--no-bail",
                "--reporter=xunit",
                "--reporter-options",
                quoted(f"output={report}"),
            ]
        case "go test":
            own = without_options(own, "-(json|failfast)")
            tops = sorted({re.escape(name.partition("/")[0]) for name in names})
            first, last = (
                ["-json", *last, *([quoted(f"-run=^({'|'.join(tops)})$")] if tops else [])],
                [],
            )
        case "cargo test":
            own, first = (
                without_options(own, "--(no-fail-fast|quiet)|-q"),
                ["--no-fail-fast", *last],
            )
            filters = [quoted(without_parameters(f"::{name}")[2:]) for name in names if name]
            last = [*(() if "--" in own else ("--",)), *filters] if filters else []
        case "ctest":
            own = without_options(own, "--stop-on-failure", "--output-junit")
            last += ["--output-on-failure", "--output-junit", quoted(report)]
            last += ["-R", quoted(f"^({'|'.join(map(re.escape, names))})$")] if names else []
        case "mvn":
            last += ["--fail-at-end", "-Dmaven.test.failure.ignore=true"]
        case "django test" | "unittest":
            own = without_options(own, "--failfast|-f")
            if step.tool == "django test" and all(word.startswith("-") for word in own):
                last += [quoted(f[:-3].replace("/", ".")) for f in files if f.endswith(".py")]
        case "cmake" if "--build" in own and step.builds:
            last = ["--parallel", str(os.cpu_count() or 1)]
        case "pytest":
            pass
        case _:
            return step.text
    return " ".join([*step.head, *first, *own, *last])
