"""Composes a Hydra configuration from its YAML files, to learn which keys it has."""

import posixpath
import re
from collections.abc import Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from stepstack.scripts.entrypoints.interface import HydraConfig, Option
from stepstack.scripts.entrypoints.project_sources import Sources

_MOST_KEYS = 20_000
_MOST_FILES = 300
_DEEPEST = 30
_PACKAGE = re.compile(r"^#\s*@package\s+(\S+)", re.MULTILINE)
_KINDS = {"int": r"-?\d+", "float": r"-?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?"}
_NO_VALUE = ("null", "~", "???", "")


class ConfigFolder:
    """Collects every key that a configuration folder can give. A package is a key's prefix."""

    def __init__(self, sources: Sources, folder: str) -> None:
        self.config = HydraConfig()
        self.targets: set[str] = set()
        """The classes and functions that `_target_` keys name."""
        self.incomplete = False
        """Some of it could not be read, so there may be other keys."""
        self._sources, self._folder = sources, folder
        self._names = sorted(
            path.removeprefix(folder).removesuffix(".yaml")
            for path in sources.tree.paths
            if path.startswith(folder) and path.endswith(".yaml") and sources.tree.visible(path)
        )
        for name in self._names:
            group, _, choice = name.rpartition("/")
            if group:
                self.config.groups.setdefault(group, []).append(choice)
        self._loaded: set[tuple[str, str]] = set()
        self._options: dict[str, Option] = {}
        self._visited = 0

    def read(self, primary: str) -> list[Option]:
        """Return the keys of the default configuration, and the groups to choose from."""
        groups, selected = self.config.groups, self.config.selected
        self._load(primary, "")
        self.config.default_keys = set(self.config.keys)
        shown = list(self._options.values())
        for group in groups.keys() - selected.keys() if self._folder else ():
            shown.append(Option((f"+{group}=",), group, choices=tuple(groups[group])))
        # The command line may choose any member of a group, so the keys of all of them are real.
        for name in self._names:
            if group := posixpath.dirname(name):
                for package in sorted(selected.get(group) or {group.replace("/", ".")}):
                    self._load(name, package)
        return sorted(shown, key=lambda option: option.label)

    def _load(self, name: str, package: str) -> None:
        if (name, package) in self._loaded:
            return
        self._loaded.add((name, package))
        if name not in self._names or len(self._loaded) > _MOST_FILES:
            self.incomplete = True
            return
        text = self._sources.text(f"{self._folder}{name}.yaml")
        for interpolation in re.findall(r"\$\{(?:[\w.]+:)?([\w.]+)", text):
            self.config.code += f"cfg.{interpolation.lstrip('.')}\n"
        if (header := _PACKAGE.search(text)) and header[1] != "_group_":
            package = _package("", header[1])
            self.incomplete |= "_group_" in package or "_name_" in package
        try:
            entries = dict(_entries(yaml.compose(text, yaml.SafeLoader)))
        except (yaml.YAMLError, RecursionError):
            self.incomplete = True
            return
        self.incomplete |= "searchpath" in dict(_entries(entries.pop("hydra", None)))
        for entry in _members(entries.pop("defaults", None)):
            self._include(entry, posixpath.dirname(name), package)
        for key, node in entries.items():
            self._add(package, key, node)

    def _include(self, entry: Node, folder: str, package: str) -> None:
        """Follow one entry of a `defaults` list: `name`, `group: name` or `group@package: name`."""
        if isinstance(entry, ScalarNode) and entry.value != "_self_":
            name, at, placed = entry.value.removesuffix(".yaml").partition("@")
            inside = _package(package, placed if at else posixpath.dirname(name))
            self._load(_path(folder, name), inside)
        for key, node in _entries(entry):
            *keywords, written = key.split() or [""]
            relative, at, placed = written.partition("@")
            group = _path(folder, relative)
            if group.partition("/")[0] == "hydra":
                continue
            inside = _package(package, placed if at else relative)
            self.config.selected.setdefault(group, set()).add(inside)
            names = [each.value for each in _members(node) if isinstance(each, ScalarNode)]
            names = [n.removesuffix(".yaml") for n in names if n not in _NO_VALUE and "$" not in n]
            label = f"{group}@{inside}" if at else group
            choices = tuple(self.config.groups.get(group, ()))
            default = ",".join(names)
            self._options[label] = Option((f"{label}=",), label, choices=choices, default=default)
            for name in names:
                if "optional" not in keywords or name in choices:
                    self._load(f"{group}/{name}", inside)

    def _add(self, package: str, name: str, node: Node) -> None:
        self._visited += 1
        key = _joined(package, name)
        parts = key.split(".")
        # YAML's aliases can make a small file hold endless keys.
        if self._visited > _MOST_KEYS or len(parts) > _DEEPEST:
            self.incomplete = True
            return
        self.config.keys.update(".".join(parts[:end]) for end in range(1, len(parts) + 1))
        if isinstance(node, MappingNode) and node.value:
            for inner, child in _entries(node):
                self._add(key, inner, child)
            return
        value = node.value if isinstance(node, ScalarNode) else ""
        if "${" in value or value in _NO_VALUE:
            self.config.open_keys.add(key)
        if name == "_target_":
            self.targets.add(value)
            self.config.passed_whole.add(package.rpartition(".")[2])
            return
        option = self._options[key] = Option((f"{key}=",), key)
        option.kind = next((k for k, form in _KINDS.items() if re.fullmatch(form, value)), "")
        option.placeholder = "[A,B]" if isinstance(node, SequenceNode) else ""
        option.help, option.default = ("has no default", "") if value == "???" else ("", value)


def _entries(node: Node | None, depth: int = 0) -> Iterator[tuple[str, Node]]:
    """Yield a mapping's keys and values, with those that `<<` merges in."""
    for key, value in node.value if isinstance(node, MappingNode) and depth < 4 else ():
        if key.value == "<<":
            for merged in _members(value)[:8]:
                yield from _entries(merged, depth + 1)
        elif isinstance(key, ScalarNode):
            yield key.value, value


def _members(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else [node] if node else []


def _path(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name)).lstrip("/")


def _package(outer: str, written: str) -> str:
    """Return where a file's keys go, given the package of the file that includes it."""
    parts = re.split(r"[./]", written.replace("_here_", ""))
    return _joined(*parts[1:]) if parts[0] == "_global_" else _joined(outer, *parts)


def _joined(*parts: str) -> str:
    return ".".join(filter(None, parts))
