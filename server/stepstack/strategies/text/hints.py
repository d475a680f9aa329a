"""Cures that need no model to find, added to the findings that a model is shown."""

import re
from dataclasses import replace

from stepstack.core.findings import Finding
from stepstack.core.text import readable
from stepstack.syntax.outline import definitions
from stepstack.workspace.snapshot import Snapshot


def with_hint(finding: Finding, tree: Snapshot) -> Finding:
    """An undefined name that one file of this run defines is a forgotten import."""
    undefined = re.match(r"Undefined name `(\w+)`", finding.message)
    if not undefined:
        return finding
    homes = [
        path
        for path, data in tree.overlay.items()
        if data and path.endswith(".py") and path != finding.path
        if any(each.name == undefined[1] for each in definitions(path, readable(data, path)))
    ]
    if len(homes) != 1:
        return finding
    module = homes[0].removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
    line = f"from {module.replace('/', '.')} import {undefined[1]}"
    return replace(finding, detail=f"{finding.detail}\nBegin {finding.path} with: {line}".lstrip())
