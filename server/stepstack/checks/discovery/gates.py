"""Finds a project's gates: the linters, type checkers and formatters that it holds itself to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from stepstack.checks.discovery.automation import Hook
from stepstack.checks.discovery.config_files import configuration
from stepstack.checks.discovery.languages import family_of
from stepstack.checks.discovery.packages import Package, Packages, folders_above, named_paths
from stepstack.checks.discovery.shell_commands import GATE_TOOLS, ShellCommand, unquoted
from stepstack.syntax.grammars import suffix_of

TYPE_CHECKERS = ("mypy", "pyright", "ty", "tsc", "vue-tsc")
FORMATTERS = ("ruff format", "black", "isort", "prettier", "gofmt", "cargo fmt")
WHOLE_PROGRAM = (*TYPE_CHECKERS, "go vet", "staticcheck", "golangci-lint", "cargo clippy")
"""These can find an error in one file because of a change in another."""

_PYTHON = ("ruff", "ruff format", "mypy", "pyright", "ty", "flake8", "pylint", "black", "isort")
_FAMILIES = {
    **dict.fromkeys(GATE_TOOLS, "javascript"),
    **dict.fromkeys(_PYTHON, "python"),
    **dict.fromkeys(("go vet", "gofmt", "staticcheck", "golangci-lint"), "go"),
    **dict.fromkeys(("cargo clippy", "cargo fmt"), "rust"),
    "shellcheck": "shell",
    "makemigrations": "python",
}
_OTHER_SUFFIXES = {
    "prettier": ("json", "css", "scss", "md", "yaml", "yml", "html"),
    "biome": ("json", "jsonc", "css"),
}
_ONLY_CHECKS = re.compile(r"(^| )(--check(-only)?|--list-different|--diff|-[lcd])( |$)")
_NOT_A_CHECK = re.compile(r"(^| )(--(version|help|init|watch|install-types$)|-w)( |$)")
_COMMANDS = {
    "ruff": "ruff check",
    "ty": "ty check",
    "makemigrations": "python manage.py makemigrations --check",
}
_SUBCOMMANDS = {"biome": ("check", "ci", "lint", "format"), "golangci-lint": ("run",)}
_IMPLIED = {
    "tsc": ("typescript", r"tsconfig\.json", "--noEmit"),
    "eslint": ("eslint", r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.\w+)?", "."),
    "biome": ("@biomejs/biome", r"biome\.jsonc?", "lint ."),
}
_HOOK_TYPES = {
    "python": "py",
    "pyi": "pyi",
    "javascript": "js",
    "markdown": "md",
    "rust": "rs",
    "shell": "sh",
}


@dataclass(frozen=True)
class Gate:
    name: str
    """The tool, or the id of one of the project's own hooks."""
    folder: str = ""
    arguments: tuple[str, ...] = ()
    """The project's own arguments, as the shell takes them."""
    configured: bool = True
    """False for ruff in a project that does not use it, where only real errors count."""
    extra_rules: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """The files and folders that it is limited to."""
    excluded: tuple[str, ...] = ()
    """Folders of other packages."""
    env: tuple[tuple[str, str], ...] = ()
    hook: Hook | None = None
    builds: tuple[ShellCommand, ...] = ()
    """What must be built first, for it to see the types of a workspace's other packages."""
    setting: str = ""
    """The entry of `check_commands` that asks for it. Such a gate runs after every change."""

    @property
    def label(self) -> str:
        return f"{self.name} in {self.folder}" if self.folder else self.name

    @property
    def family(self) -> str | None:
        return _FAMILIES.get(self.name) if self.is_known else None

    @property
    def is_known(self) -> bool:
        """Whether it is a tool that we know, and not a hook that the project wrote."""
        return not (self.hook and self.hook.command) or self.hook.command.tool in GATE_TOOLS

    @property
    def takes_files(self) -> bool:
        """Whether it is given the files to read, instead of finding them itself."""
        if self.name in ("ruff", "ruff format"):
            return True
        return bool(
            self.hook and self.hook.takes_files and self.name not in (*WHOLE_PROGRAM, "cargo fmt")
        )

    @property
    def spelled(self) -> str:
        if self.setting:
            return self.setting
        if self.hook and self.hook.command and not self.is_known:
            return self.hook.command.text
        name = _COMMANDS.get(self.name, self.name)
        text = name if self.family == "python" else " ".join([name, *self.arguments])
        return f"{text} in {self.folder}" if self.folder else text

    def covers(self, path: str) -> bool:
        if not path.startswith(self.targets or self.folder) or path.startswith(self.excluded):
            return False
        if self.hook and not _hook_covers(self.hook, path):
            return False
        if self.name == "tsc" and suffix_of(path) in ("vue", "svelte", "astro"):
            return False
        is_read = suffix_of(path) in _OTHER_SUFFIXES.get(self.name, ())
        return is_read or self.family in (None, family_of(path))


def gate_of(command: ShellCommand, packages: Packages) -> Gate | None:
    """Return the gate that a command runs, if it is one that we can read."""
    tool, arguments = command.tool, command.arguments
    text = " ".join(arguments)
    if tool not in GATE_TOOLS or _NOT_A_CHECK.search(text):
        return None
    if tool in FORMATTERS and not _ONLY_CHECKS.search(text):
        return None
    if tool in _SUBCOMMANDS and (not arguments or arguments[0] not in _SUBCOMMANDS[tool]):
        return None
    if command.folder not in packages.tree.listing.folders:
        return None
    if re.search(r"\$|\{\w[^,}]*\}", text):  # Only the CI knows what its variables stand for.
        arguments = [word for word in arguments if not re.search(r"[${]", word)]
    named = named_paths(map(unquoted, arguments), command.folder, packages.tree)
    targets = [path for path in named if family_of(path) or not path or path.endswith("/")]
    follows_imports = (
        tool in WHOLE_PROGRAM or "*" in text or re.search("ignore|exclude|skip|config", text)
    )
    return Gate(
        tool,
        command.folder,
        tuple(arguments),
        targets=() if follows_imports else tuple(targets),
        env=tuple(each for each in command.env if not each[0].startswith("npm_")),
    )


def find_gates(packages: Packages, named: Iterable[Gate], hooks: Iterable[Hook]) -> list[Gate]:
    """Return each gate once. Those that a command names come before those that are implied."""
    gates: dict[tuple[str, ...], Gate] = {}
    for gate in named:
        for each in _per_package(gate, packages):
            gates.setdefault(_identity(each), each)
    for gate in (*_from_hooks(hooks, packages), *_implied(packages)):
        for each in _per_package(gate, packages):
            # In a workspace, one linter at the root reads every package.
            above = (
                [each.folder]
                if each.name in TYPE_CHECKERS or each.family == "python"
                else folders_above(each.folder)
            )
            names = ("tsc", "vue-tsc") if each.name == "tsc" else (each.name,)
            if not {(name, folder) for folder in above for name in names} & {
                key[:2] for key in gates
            }:
                gates[_identity(each)] = each
    return sorted(gates.values(), key=lambda gate: (gate.name != "ruff", gate.folder))


def _identity(gate: Gate) -> tuple[str, ...]:
    """Return what makes two runs of one tool different: mostly the files that they are given."""
    if gate.name in ("tsc", "vue-tsc"):
        projects = [
            unquoted(w).removeprefix("./")
            for w in gate.arguments
            if not re.match(r"-|false$|true$", w)
        ]
        return gate.name, gate.folder, *(p for p in projects if p not in (".", "tsconfig.json"))
    return gate.name, gate.folder, *(() if gate.name == "ruff" else gate.targets)


def _per_package(gate: Gate, packages: Packages) -> Iterator[Gate]:
    """Yield the gate for each Go module that it reaches, and keep ruff out of sub-projects."""
    if gate.family == "go" and gate.name != "gofmt" and not gate.setting:
        for module in packages.of("go"):
            if module.folder.startswith(gate.folder) and not module.optional:
                inner = tuple(each.folder for each in packages.inside(module))
                yield replace(gate, folder=module.folder, excluded=inner)
    elif gate.name == "ruff":
        owner = packages.owner(gate.folder, "python")
        inner = (
            tuple(p.folder for p in packages.inside(owner) if _has_own_ruff(p, packages))
            if owner
            else ()
        )
        is_configured = any(
            configuration(packages.tree, "ruff", f) for f in folders_above(gate.folder)
        )
        # A configuration says which files it is for, so the command's own choice is not needed.
        yield replace(gate, excluded=inner, targets=() if is_configured else gate.targets)
    else:
        yield gate


def _has_own_ruff(package: Package, packages: Packages) -> bool:
    return bool(configuration(packages.tree, "ruff", package.folder))


def _from_hooks(hooks: Iterable[Hook], packages: Packages) -> Iterator[Gate]:
    for hook in hooks:
        if (
            hook.command is None
            or not hook.command.words
            or re.search(r"\block\b|\btests?\b|pytest", hook.command.text)
        ):
            continue
        command = hook.command
        if command.tool in FORMATTERS:
            flag = "-l" if command.tool == "gofmt" else "--check"
            arguments = [word for word in command.arguments if word not in ("-w", flag)]
            command = replace(command, text=" ".join([*command.head, flag, *arguments]))
        if gate := gate_of(command, packages):
            yield replace(gate, hook=hook)
        elif not command.tool or command.tool == "make":
            yield Gate(hook.name, hook=hook)


def _implied(packages: Packages) -> Iterator[Gate]:
    """Yield the gates that a package has configured, although no command names them."""
    tree = packages.tree
    for package in packages.of("python"):
        folder = package.folder
        if not folder or _has_own_ruff(package, packages):
            yield Gate("ruff", folder, configured=_has_own_ruff(package, packages))
        is_django = "django" in tree.peek_text(folder + "manage.py").lower()
        if is_django and any("migrations/" in path for path in packages.sources(package)):
            yield Gate("makemigrations", folder)
        for name in ("mypy", "pyright", "ty"):
            if configuration(tree, name, folder):
                inner = [
                    p.folder
                    for p in packages.inside(package)
                    if configuration(tree, name, p.folder)
                ]
                yield Gate(name, folder, excluded=tuple(inner))
    for package in packages.of("npm"):
        listed = tree.listing.folders.get(package.folder)
        paths = [*(listed.files if listed else ()), *tree.overlay]
        names = [
            p.rpartition("/")[2]
            for p in paths
            if package.folder + p.rpartition("/")[2] in tree.paths
        ]
        above = [each for each in packages.around(package.folder) if each.system == "npm"]
        declared = {name for each in above for name in packages.declared_names(each)}
        for tool, (dependency, config, arguments) in _IMPLIED.items():
            if dependency not in declared or not any(re.fullmatch(config, name) for name in names):
                continue
            if (
                tool == "tsc"
                and packages.inside(package)
                and not any(map(_is_typescript, packages.sources(package)))
            ):
                continue  # It only holds the settings that a workspace's packages share.
            if tool == "tsc" and '"references"' in tree.peek_text(package.folder + "tsconfig.json"):
                arguments = "--build"
            tool = "vue-tsc" if tool == "tsc" and "vue-tsc" in declared else tool
            yield Gate(tool, package.folder, tuple(arguments.split()))


def _is_typescript(path: str) -> bool:
    return suffix_of(path) in ("ts", "tsx", "mts", "cts") and ".config." not in path


def _hook_covers(hook: Hook, path: str) -> bool:
    suffixes = {_HOOK_TYPES.get(kind, kind) for kind in hook.types} - {"file", "text"}
    try:
        named = re.search(hook.files, path) and not any(re.search(e, path) for e in hook.exclude)
    except re.error:
        return False  # pre-commit refuses such a configuration too.
    return bool(named) and (not suffixes or suffix_of(path) in suffixes)
