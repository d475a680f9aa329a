"""Lints one edited Python file in milliseconds, without the private copy or the baseline.

It is advice for the model, and no part of a verdict. Our own ruff reads the file and runs none of
the project's code, so it needs no sandbox.
"""

import json
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stepstack.checks.own_ruff import own_ruff
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.sandbox.process import run_own_tool
from stepstack.workspace.snapshot import Snapshot

_CONFIGURATION = ("pyproject.toml", "ruff.toml", ".ruff.toml")
_UNCONFIGURED = ("--isolated", "--target-version=py314", "--select=E9,F63,F7,F82")
_NEED_THE_PROJECT = ("I0", "INP", "EXE", "TC00")
"""Rules whose findings depend on files that are not there, or on modes."""


def new_lint_findings(
    before: Snapshot, after: Snapshot, path: str, cancel: CancelToken
) -> list[Finding]:
    """Return the file's findings that it did not have before, or none if ruff cannot tell."""
    if not path.endswith((".py", ".pyi")):
        return []
    cancel.check()
    nearby = (str(up / name) for up in PurePosixPath(path).parents for name in _CONFIGURATION)
    configuration = [
        file
        for file in nearby
        if file in before.paths and ("ruff" in file or "[tool.ruff" in before.text(file))
    ]
    with suppress(OSError, ValueError), tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for side, tree in (("old", before), ("new", after)):
            for file in (path, *configuration):
                (folder / side / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / side / file).write_text(tree.text(file), encoding="utf-8")
        command = [own_ruff(), "check", "--no-cache", "--no-fix", "--no-fix-only"]
        command += ["--output-format=json", "--output-file=report.json", "--force-exclude"]
        command += [*(() if configuration else _UNCONFIGURED), f"old/{path}", f"new/{path}"]
        run_own_tool(command, cwd=folder, timeout=5)
        found: dict[bool, list[Finding]] = {True: [], False: []}
        for each in json.loads((folder / "report.json").read_bytes()):
            finding = Finding(path, each["location"]["row"], each["code"] or "", each["message"])
            if not finding.code.startswith(_NEED_THE_PROJECT):
                found[Path(each["filename"]).is_relative_to(folder / "new")].append(finding)
        added = Counter(f.key for f in found[True]) - Counter(f.key for f in found[False])
        return [finding for finding in found[True] if finding.key in added]
    return []
