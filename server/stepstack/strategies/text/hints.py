"""Adds a fix that needs no model to find to the finding that a model is shown."""

import re
from dataclasses import replace

from stepstack.core.findings import Finding
from stepstack.syntax.outline import definitions
from stepstack.workspace.snapshot import Snapshot


def with_hint(finding: Finding, tree: Snapshot) -> Finding:
    """Add the import line, if the finding is an undefined name that one changed file defines."""
    undefined = re.match(r"Undefined name `(\w+)`", finding.message)
    if not undefined:
        return finding
    definers = [
        path
        for path, data in tree.overlay.items()
        if data and path.endswith(".py") and path != finding.path
        if any(each.name == undefined[1] for each in definitions(path, tree.text(path)))
    ]
    if len(definers) != 1:
        return finding
    module = definers[0].removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
    line = f"from {module.replace('/', '.')} import {undefined[1]}"
    return replace(finding, detail=f"{finding.detail}\nBegin {finding.path} with: {line}".lstrip())
