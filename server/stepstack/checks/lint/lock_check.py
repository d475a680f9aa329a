"""The check that a lock file follows a change to the dependencies in its manifest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.config_files import manifest
from stepstack.checks.discovery.packages import (
    cargo_dependencies,
    folders_above,
    normalised,
    npm_dependencies,
    python_dependencies,
)
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.core.cancel import CancelToken
from stepstack.workspace.snapshot import Snapshot

# For each manifest, its lock files: the command that updates one, and those that insist on it.
_LOCKS = {
    "pyproject.toml": {
        "uv.lock": ("uv lock", r"uv .*--(locked|check)"),
        "poetry.lock": ("poetry lock", r"poetry (install|sync|check|lock)"),
        "pdm.lock": ("pdm lock", r"pdm .*--check"),
    },
    "package.json": {
        "package-lock.json": ("npm install", r"npm (ci|clean-install)\b"),
        "pnpm-lock.yaml": ("pnpm install", r"pnpm i(nstall)?\b(?!.*--no-frozen)"),
        "yarn.lock": ("yarn install", r"yarn .*--(immutable|frozen-lockfile)"),
    },
    "Cargo.toml": {"Cargo.lock": ("cargo check", r"cargo .*--(locked|frozen)")},
}


@dataclass(frozen=True)
class LockCheck:
    """Compares the files as text, because the package managers would need the network."""

    manifest: str
    lock: str
    enforced: bool
    """The project's CI or hooks fail when the lock file is out of date."""
    basic = True

    @property
    def name(self) -> str:
        return self.lock.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.lock.removesuffix(self.name)

    def covers(self, path: str) -> bool:
        return path in (self.manifest, self.lock)

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        old, new = (_dependencies(each, self.manifest) for each in (tree.base, tree))
        stale = {name for name, _ in old.items() ^ new.items()}
        if self.lock in tree.overlay:
            locked = normalised(tree.peek_text(self.lock))
            stale = {name for name in stale & new.keys() if normalised(name) not in locked}
        if not stale:
            return CheckResult()
        command = _LOCKS[self.manifest.rpartition("/")[2]][self.name][0]
        problem = f"{self.lock} does not match {self.manifest} for {some_of(stale)}"
        if self.enforced:  # It is no finding, since no edit by a model can fix it.
            reason = f"{problem}, which the project's CI or hooks refuse. Run `{command}`."
            return CheckResult(inconclusive_reasons=[reason])
        return CheckResult(not_run=[f"{problem}. Run `{command}`."])


def lock_checks(tree: Snapshot, project: ProjectChecks) -> Iterator[LockCheck]:
    """Yield a check for each changed manifest of a package that has a lock file."""
    for path in sorted(tree.overlay):
        folder, _, name = path.rpartition("/")
        if name not in _LOCKS or path not in tree.paths:
            continue
        if not any(each.folder.rstrip("/") == folder for each in project.packages.all):
            continue
        locks = ((above, lock) for above in folders_above(path) for lock in _LOCKS[name])
        for above, lock in [each for each in locks if "".join(each) in tree.paths][:1]:
            if project.packages.shares_lock(path, above):
                insists = re.compile(_LOCKS[name][lock][1])
                enforced = any(insists.match(command.text) for command in project.automation)
                yield LockCheck(path, above + lock, enforced)


def _dependencies(tree: Snapshot, path: str) -> dict[str, str]:
    data = manifest(tree, path)
    if path.endswith("package.json"):
        return npm_dependencies(data)
    if path.endswith("Cargo.toml"):
        return dict.fromkeys(cargo_dependencies(data), "")
    return {name: "".join(line.split()) for name, line in python_dependencies(data).items()}
