"""Finds the changed files that say what the checks do or expect, whatever they are called."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from stepstack.checks.discovery.automation import shell_script_of
from stepstack.checks.discovery.config_files import manifest, table
from stepstack.checks.discovery.languages import family_of, is_prose
from stepstack.checks.discovery.makefiles import made_by
from stepstack.checks.discovery.packages import folder_of, named_paths, system_of
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.discovery.shell_commands import ShellCommand, commands_in
from stepstack.syntax.test_files import is_python_test, is_test_file
from stepstack.workspace.snapshot import Snapshot

_INTERPRETERS = ("python", "node", "tsx", "ruby", "perl", "php", "lua")
_EXPECTED = re.compile(
    r"(^|/)_*(fixtures?|expected|goldens?|snapshots?|baselines?|cassettes)_*/"
    r"|\.(snap|golden|expected|approved)(\.\w+)?$",
    re.IGNORECASE,
)
_BUILD_FILE = re.compile(r"(^|/)(CMakeLists\.txt|(GNUm|[Mm])akefile)$|\.(mk|cmake)$")
_COMPILES = re.compile(r" -[co] |^(ar|ranlib|echo|printf|mkdir|rm) ")
_CMAKE_TEST = re.compile(r"(?i)\b(?:add_test|set_tests_properties)\s*\([^)]*\)")
_VITE = re.compile(r"vite\.config\.[cm]?[jt]s")
# For each tool: its own configuration files, and its key in package.json or section elsewhere.
_CONFIGURATION = {
    "tsc": r"[jt]sconfig(\..+)?\.json",
    "vue-tsc": r"tsconfig(\..+)?\.json",
    "eslint": r"eslint\.config\..+|\.eslint(rc.*|ignore)",
    "biome": r"biome\.jsonc?",
    "prettier": r"\.prettier(rc.*|ignore)|prettier\.config\..+",
    "oxlint": r"\.oxlintrc\.json",
    "jshint": r"\.jshint(rc|ignore)",
    "golangci-lint": r"\.golangci\.\w+",
    "staticcheck": r"staticcheck\.conf",
    "cargo clippy": r"\.?clippy\.toml",
    "cargo fmt": r"\.?rustfmt\.toml",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "isort": r"\.isort\.cfg",
    "shellcheck": r"\.shellcheckrc",
    "jest": r"jest\.config\..+",
    "vitest": r"vitest\.(config|workspace)\..+",
    "mocha": r"\.mocharc\..+|mocha\.opts",
}
_SHARED_FILES = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml")
_SECTIONS = {"eslint": "eslintConfig", "cargo clippy": "lints"}


def defining_files(old: ProjectChecks, before: Snapshot, tree: Snapshot) -> set[str]:
    """Return the changed files, beyond the tests, that are put back to see if the checks pass."""
    changed = {path for path in before.differing(tree) if path in before.paths}
    scripts = {path for step in _steps(old) for path, _ in _scripts_behind(step, old.tree)}
    found = {
        path
        for path in changed
        if path in scripts
        or (_VITE.fullmatch(path.rpartition("/")[2]) and _test_section(before.peek_text(path)))
        or (_BUILD_FILE.search(path) and any(s.tool in ("make", "ctest") for s in _steps(old)))
        or (path.endswith(".py") and _is_among_tests(path, old))
    }
    found -= {p for p in found if _BUILD_FILE.search(p) and _only_adds_sources(p, before, tree)}
    data = [p for p in changed - found if not (system_of(p) or is_test_file(p))]
    return found | set(_test_data(data, scripts, old.tree, tree))


def edited_definitions(old: ProjectChecks, new: ProjectChecks) -> Iterator[str]:
    """Yield the edits to commands and configurations that need approval whatever the code does."""
    before, tree = old.tree, new.tree
    changed = sorted(before.differing(tree))
    kept = {replace(gate, excluded=(), builds=(), targets=()) for gate in new.gates}
    folders = {package.folder for package in new.packages.all} | {""}
    for gate in old.gates:
        is_named = gate.arguments or gate.hook or gate.family != "python"
        if (
            is_named
            and gate.folder in folders
            and replace(gate, excluded=(), builds=(), targets=()) not in kept
        ):
            yield f"The change removes or alters the check `{gate.spelled}`."
    commands = {(step.text, step.folder) for runner in new.runners for step in runner.steps}
    for runner in old.runners:
        lost = [s for s in runner.steps if not s.builds and (s.text, s.folder) not in commands]
        for step in lost if runner.folder in folders and _from_npm(lost) else ():
            yield f"The change edits the test script in {step.folder}package.json."
    for step in _steps(old):
        now = dict(_scripts_behind(step, tree))
        for path, lines in _scripts_behind(step, before):
            if path in changed and lines - now.get(path, Counter()):
                yield f"The change edits {path}, which `{step.text}` runs to check it."
    tools = {gate.name for gate in old.gates} | {step.tool for step in _steps(old)}
    for path in changed:
        if _edits_configuration(path, tools, before, tree):
            yield f"The change edits the configuration of the checks in {path}."


def _from_npm(steps: list[ShellCommand]) -> bool:
    return any(name == "npm_lifecycle_event" for step in steps for name, _ in step.env)


def _steps(project: ProjectChecks) -> list[ShellCommand]:
    hooks = [gate.hook.command for gate in project.gates if gate.hook and gate.hook.command]
    return [*(s for runner in project.runners for s in runner.steps if not s.builds), *hooks]


def _scripts_behind(step: ShellCommand, tree: Snapshot) -> Iterator[tuple[str, Counter[str]]]:
    """Yield each file that a command runs, with its lines of shell. Other languages give none."""
    pending, seen = list(commands_in(step.text, step.folder)), set()
    while pending:
        command = pending.pop()
        if (command.text, command.folder) in seen:
            continue
        seen.add((command.text, command.folder))
        if made := made_by(command, tree):
            yield made[0].path, Counter(line for line in made[1] if not _COMPILES.search(line))
            pending += [c for line in made[1] for c in commands_in(line, folder_of(made[0].path))]
        elif script := shell_script_of(command, tree):
            inner = list(commands_in(tree.peek_text(script), command.folder))
            yield script, Counter(each.text for each in inner if each.program != "echo")
            pending += inner
        elif not command.tool:
            yield from ((path, Counter()) for path in _program_files(command, tree))


def _program_files(command: ShellCommand, tree: Snapshot) -> list[str]:
    """Return the project's file that the command runs, itself or through an interpreter."""
    names = [ShellCommand(word).program for word in command.words[:4]]
    start = next((i + 1 for i, name in enumerate(names) if name in _INTERPRETERS), 0)
    words = command.words[start:]
    named = [word for word in words if not word.startswith("-")][:1]
    if words[:1] == ["-m"] and named:
        named = [named[0].replace(".", "/") + ending for ending in (".py", "/__main__.py")]
    return [path for path in named_paths(named, command.folder, tree) if path in tree.paths]


def _is_among_tests(path: str, project: ProjectChecks) -> bool:
    """Return whether a Python file is in a `test` folder that holds tests, and so is a helper."""
    folder = path.rpartition("/test/")[0] + "/test/"
    return any(each.startswith(folder) and is_python_test(each) for each in project.test_files)


def _only_adds_sources(path: str, before: Snapshot, tree: Snapshot) -> bool:
    old, new = (Counter(re.findall(r"[^\s()\\]+", t.peek_text(path))) for t in (before, tree))
    return not old - new and all(
        word.endswith(".o") or family_of(word) == "c" for word in new - old
    )


def _test_data(
    paths: list[str], scripts: set[str], before: Snapshot, tree: Snapshot
) -> Iterator[str]:
    """Yield those of the files that the tests name and the code under test does not."""
    paths = [path for path in paths if not family_of(path) or _EXPECTED.search(path)]
    if not paths:
        return
    readers = [p for p in before.paths if p in scripts or (family_of(p) and is_test_file(p))]
    tests = "\n".join(map(before.peek_text, readers))
    code: str | None = None
    for path in paths:
        *folders, name = path.split("/")
        # From the most to the least telling: its name, its folders, a pattern for its suffix.
        clues = [rf"(?<![\w.-]){re.escape(name)}\b"]
        if not is_prose(path) or folders[:1] not in ([], ["docs"], ["doc"]):
            clues += [rf"""["'/ ]{re.escape(each)}["'/]""" for each in reversed(folders)]
            clues += [rf"""[*"'}}]\.{re.escape(name.rpartition(".")[2])}["'`]"""]
        if not any(re.search(clue, tests) for clue in clues):
            yield from [path] if _EXPECTED.search(path) else ()
            continue
        if code is None:
            own = (
                p for p in tree.paths if family_of(p) and not is_test_file(p) and p not in scripts
            )
            # The old code decides: a change must not excuse a file by mentioning it.
            code = "\n".join(map(before.peek_text, own))
        first = next(clue for clue in clues if re.search(clue, tests) or re.search(clue, code))
        if _EXPECTED.search(path) or not re.search(first, code):
            yield path


def _edits_configuration(path: str, tools: set[str], before: Snapshot, tree: Snapshot) -> bool:
    name = path.rpartition("/")[2]
    if is_test_file(path) and name != "mocha.opts":
        return False
    if _VITE.fullmatch(name) and "vitest" in tools:
        return _test_section(before.peek_text(path)) != _test_section(tree.peek_text(path))
    if name == "CMakeLists.txt":
        old, new = (
            Counter(_CMAKE_TEST.findall(" ".join(t.peek_text(path).split())))
            for t in (before, tree)
        )
        return bool(old - new) and path in tree.paths
    if name in _SHARED_FILES and path in before.paths and path in tree.paths:
        sections = {_SECTIONS.get(tool, tool) for tool in tools} - {
            "ruff",
            "mypy",
            "pyright",
            "ty",
            "pytest",
        }
        return _sections(before, path, sections) != _sections(tree, path, sections)
    # A first tsconfig.json adds a check. Other new files override what applies already.
    is_first = path not in before.paths and (
        name.endswith("config.json") or folder_of(path) not in before.listing.folders
    )
    return not is_first and any(re.fullmatch(_CONFIGURATION.get(t, ""), name) for t in tools)


def _sections(tree: Snapshot, path: str, names: set[str]) -> list[object]:
    data = manifest(tree, path)
    holders = (data, table(data, "tool"), table(data, "workspace"))
    return [holder.get(name) for holder in holders for name in sorted(names)]


def _test_section(text: str) -> str:
    """Return the `test: {...}` part of a Vite configuration, without its white space."""
    start = re.search(r"""\btest["']?\s*:""", text)
    depth = 0
    for mark in re.finditer(r"[{}(),]", text[start.end() :]) if start else ():
        depth += {"{": 1, "(": 1, ",": 0}.get(mark[0], -1)
        if depth <= 0 and start:
            return "".join(text[start.start() : start.end() + mark.end()].split())
    return ""
