"""Rust's language server. The errors are those of the `cargo check` that it runs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerFailed
from stepstack.checks.diagnostics.servers.session import CHANGED, Diagnosis, Session


class RustAnalyzer(Session):
    name = "rust-analyzer"
    languages = ("rust",)
    commands = (("rust-analyzer",),)
    how_to_install = "Run `rustup component add rust-analyzer rust-src`."
    settings_files = re.compile(r"(^|/)(Cargo\.toml|build\.rs|rust-toolchain[^/]*)$")
    reports_dependents = True
    capabilities: ClassVar[dict[str, Any]] = {
        "experimental": {"serverStatusNotification": True},
        "window": {"workDoneProgress": True},
        "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}},
        "textDocument": {"diagnostic": {}},
    }
    _status: Mapping[str, Any] = {}
    _checks_begun = _checks_ended = 0
    _complaint = ""

    def environment(self) -> Mapping[str, str]:
        return {"CARGO_TARGET_DIR": str(self.scratch / "cargo"), "CARGO_NET_OFFLINE": "true"}

    def options(self) -> dict[str, Any]:
        manifests = sorted(p for p in self.tree.paths if f"/{p}".endswith("/Cargo.toml"))
        folders = [path.removesuffix("Cargo.toml") for path in manifests]
        outermost = [f for f in folders if not any(f != g and f.startswith(g) for g in folders)]
        return {
            "linkedProjects": [str(self.root / folder / "Cargo.toml") for folder in outermost],
            "checkOnSave": False,
            "cachePriming": {"enable": False},
        }

    def notified(self, method: str, params: Any) -> None:
        super().notified(method, params)
        if method == "experimental/serverStatus":
            self._status = params
        elif method == "$/progress" and "flycheck" in str(params["token"]):
            self._checks_begun += params["value"]["kind"] == "begin"
            self._checks_ended += params["value"]["kind"] == "end"
        elif method == "window/showMessage" and "cargo check" in params["message"]:
            self._complaint = params["message"]

    def must_restart(self, changes: Mapping[str, int]) -> bool:
        # A new file may be a new target, which only cargo knows.
        return any(kind != CHANGED for kind in changes.values()) or super().must_restart(changes)

    def await_ready(self, paths: Sequence[str], deadline: Deadline) -> None:
        self.connection.wait(lambda: self._status.get("quiescent"), deadline)
        if self._status.get("health") == "error":
            raise ServerFailed(_first_words(self._status.get("message") or "it found no crate"))

    def diagnose(self, paths: Sequence[str], deadline: Deadline) -> Diagnosis:
        """Return the errors of the whole workspace, and so those of the dependent files too."""
        diagnosis, connection = Diagnosis(), self.connection
        with self.opened(paths, deadline):
            for path in paths:
                if not connection.request("experimental/parentModule", self._top(path), deadline):
                    diagnosis.unread[path] = "it is in no crate"
            if len(diagnosis.unread) == len(paths) > 0:
                return diagnosis
            self._complaint = ""
            wanted = self._checks_begun + len(self.options()["linkedProjects"])
            connection.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            connection.wait(lambda: self._complaint or self._checks_ended >= wanted, deadline)
            # It publishes after it reports the end, and before it answers the next request.
            connection.request("rust-analyzer/analyzerStatus", {}, deadline)
        for path, params in sorted(self.published.items()):
            diagnosis.errors += self.errors(path, params["diagnostics"])
        if self._complaint and not diagnosis.errors:
            raise ServerFailed(_first_words(self._complaint))
        return diagnosis

    def _top(self, path: str) -> dict[str, Any]:
        return {**self.document(path), "position": {"line": 0, "character": 0}}


def _first_words(message: str) -> str:
    return " ".join(message.split())[:300].rstrip(".")
