"""pyright's language server, for a project that has not configured pyright as a gate."""

import re
from typing import Any, ClassVar

from stepstack.checks.diagnostics.servers.session import Session


class Pyright(Session):
    name = "pyright"
    languages = ("python",)
    commands = (("pyright-langserver", "--stdio"), ("basedpyright-langserver", "--stdio"))
    how_to_install = "Run `npm install --global pyright`."
    settings_files = re.compile(r"^(pyproject\.toml|pyrightconfig\.json)$")
    capabilities: ClassVar[dict[str, Any]] = {
        "textDocument": {"diagnostic": {"dynamicRegistration": True}}
    }

    def settings(self) -> dict[str, Any]:
        analysis = {
            "typeCheckingMode": "basic",
            "autoSearchPaths": True,
            # Types that it would infer from an untyped library, such as Django, are often wrong.
            "useLibraryCodeForTypes": False,
        }
        section = {"pythonPath": self.python, "analysis": analysis}
        return {"python": section, "python.analysis": analysis, "basedpyright": section}
