"""Lets one command install packages, and turns the result into the run's next layer."""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.copy_folders import CopyPaths, keep_newest, remove_path
from stepstack.sandbox.packages import python_packages
from stepstack.sandbox.packages.layer import NODE_INDEX, Ecosystem, Layer
from stepstack.workspace.disk.listing import CACHES
from stepstack.workspace.disk.reading import is_link, signature
from stepstack.workspace.snapshot import Snapshot

KEPT_PARTS = 16

_Inventory = dict[str, int]


class Install:
    """Call `begin`, run the command with `layer` writable, and then call `finish`."""

    def __init__(self, paths: CopyPaths, tree: Snapshot, python: str | None) -> None:
        self._paths, self._tree, self._python = paths, tree, python
        self._earlier = Layer.load(paths.packages, tree.layer)
        self._before: dict[Path, _Inventory] = {}
        self.drafts: dict[Ecosystem, Path] = {}
        self.removed: list[str] = []
        """Frozen installs of the project itself, which `finish` took out again."""

    @property
    def layer(self) -> Layer:
        return Layer({**self._earlier.parts, **self.drafts})

    def begin(self, ecosystems: Collection[Ecosystem], cancel: CancelToken) -> None:
        """Make a writable copy of each part that the command may change."""
        self._paths.packages.mkdir(parents=True, exist_ok=True)
        for part in self._earlier.parts.values():
            os.utime(part)
        keep_newest(self._paths.packages, KEPT_PARTS)
        for ecosystem in ecosystems:
            if ecosystem == "python" and not self._python:
                continue
            draft = self._paths.packages / f"{ecosystem}-{uuid.uuid4().hex[:12]}"
            draft.mkdir()
            self.drafts[ecosystem] = draft
            if ecosystem == "node":
                self._put_node_modules_in_copy()
                continue
            if earlier := self._earlier.parts.get(ecosystem):
                copy_part(ecosystem, earlier, draft)
            elif ecosystem == "cargo":
                _copy_cargo_settings(draft)
            elif ecosystem == "python" and self._python:
                python_packages.link_to_user(draft, self._python, cancel)
            self._before[draft] = _inventory(draft)

    def finish(self, tree: Snapshot, cancel: CancelToken) -> str:
        """Return the name of the layer for `tree`. Parts that did not change are thrown away."""
        for ecosystem, draft in list(self.drafts.items()):
            if ecosystem == "node":
                changed = self._take_node_modules(tree, draft)
            else:
                changed = _inventory(draft) != self._before[draft]
            if not changed:
                remove_path(self.drafts.pop(ecosystem))
            elif ecosystem == "python" and self._python:
                self.removed = python_packages.point_at_project(draft, self._paths.copy, tree.root)
                # An installer may have made the environment afresh.
                python_packages.link_to_user(draft, self._python, cancel)
        return self.layer.name

    def _put_node_modules_in_copy(self) -> None:
        """Give the command real, writable folders where it would get a mount or a stale copy."""
        sources = dict.fromkeys(_node_modules_of(self._tree), self._paths.root)
        for path, top in (sources | self._earlier.node_modules()).items():
            source, target = top / path, self._paths.copy / path
            if os.path.realpath(target.parent) != str(target.parent):
                continue
            remove_path(target)
            # pnpm refuses a folder that was filled from another store than ours.
            foreign = top == self._paths.root and (source / ".modules.yaml").exists()
            if source.is_dir() and not foreign:
                shutil.copytree(source, target, symlinks=True)
                self._before[target] = _inventory(target)

    def _take_node_modules(self, tree: Snapshot, draft: Path) -> bool:
        """Move the copy's `node_modules` folders into the draft if any changed, and say so."""
        folders = {path: self._paths.copy / path for path in _node_modules_of(tree)}
        folders = {p: f for p, f in folders.items() if f.is_dir() and os.path.realpath(f) == str(f)}
        if all(_inventory(folder) == self._before.get(folder, {}) for folder in folders.values()):
            return False
        for path, folder in folders.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            os.rename(folder, draft / path)
        (draft / NODE_INDEX).write_text(json.dumps(sorted(folders)), encoding="utf-8")
        return True


def copy_part(ecosystem: Ecosystem, source: Path, target: Path) -> None:
    """Copy one part of a layer to a new folder."""
    if ecosystem == "python":
        python_packages.copy_environment(source, target)
    else:
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    os.utime(target)


def _node_modules_of(tree: Snapshot) -> Iterable[str]:
    """Return the path of the `node_modules` beside each `package.json`."""
    manifests = (path for path in tree.paths if path.rpartition("/")[2] == "package.json")
    return [path.removesuffix("package.json") + "node_modules" for path in manifests]


def _copy_cargo_settings(draft: Path) -> None:
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for name in ("config", "config.toml"):
        with suppress(FileNotFoundError):
            shutil.copyfile(home / name, draft / name)


def _inventory(top: Path) -> _Inventory:
    """Return the signature of each file under a folder, apart from caches and locks."""
    found = {}
    for folder, folders, files in os.walk(top):
        links = [name for name in folders if is_link(os.path.join(folder, name))]
        folders[:] = set(folders).difference(links, CACHES)
        for name in (*files, *links):
            if name != ".lock":
                file = os.path.join(folder, name)
                found[file] = signature(os.lstat(file))
    return found
