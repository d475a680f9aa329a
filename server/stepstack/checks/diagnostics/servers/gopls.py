"""Go's language server."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerRefused
from stepstack.checks.diagnostics.servers.session import Diagnosis, Session


class Gopls(Session):
    name = "gopls"
    languages = ("go",)
    commands = (("gopls",),)
    how_to_install = "Run `go install golang.org/x/tools/gopls@latest`."
    settings_files = re.compile(r"(^|/)go\.(mod|sum|work)$")

    def environment(self) -> Mapping[str, str]:
        offline = {"GOPROXY": "off", "GO_TELEMETRY_CHILD": "2"}  # The second stops its uploader.
        return {"GOPLSCACHE": str(self.scratch / "gopls"), **offline}

    def options(self) -> dict[str, Any]:
        return {"pullDiagnostics": True, "staticcheck": False}

    def settings(self) -> dict[str, Any]:
        return {"gopls": self.options()}

    def diagnose(self, paths: Sequence[str], deadline: Deadline) -> Diagnosis:
        diagnosis = Diagnosis()
        with self.opened(paths, deadline):
            for path in paths:
                try:
                    diagnosis.errors += self.errors(path, self.pull(path, deadline))
                except ServerRefused as error:
                    diagnosis.unread[path] = str(error)
        return diagnosis
