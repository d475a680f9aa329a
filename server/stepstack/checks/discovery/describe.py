"""What `doctor` says about the packages and their checks. Nothing is run."""

import re
from collections.abc import Iterator
from contextlib import suppress

from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.gates import TYPE_CHECKERS, Gate
from stepstack.checks.discovery.programs import (
    find_program,
    gate_program,
    how_to_install,
    python_for,
)
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.discovery.runners import Runner, lacks_modules
from stepstack.core.errors import SetupError
from stepstack.core.findings import SetupNote
from stepstack.core.settings import Settings

_SHELL_WORDS = (".", "cd", "echo", "exec", "exit", "export", "for", "if", "set", "source")
_USUAL_COMMANDS = {
    "Gradle": "./gradlew --offline test",
    "sbt": "sbt test",
    "Ant": "ant test",
    "Meson": "meson setup build && meson test -C build",
    "Autotools": "./configure && make check",
    "Bazel": "bazel test //...",
    "CMake": "cmake -B build && cmake --build build && ctest --test-dir build",
    ".NET": "dotnet test",
    "Bundler": "bundle exec rake",
    "Composer": "vendor/bin/phpunit",
    "Mix": "mix test",
    "SwiftPM": "swift test",
    "pub": "dart test",
    "Cabal": "cabal test",
    "Dune": "dune test",
    "Zig": "zig build test",
    "Deno": "deno test",
}
SET_A_TEST_COMMAND = "Set `test_command` in stepstack.toml."


def setup_notes(project: ProjectChecks, settings: Settings) -> list[SetupNote]:
    try:
        notes = [SetupNote("python", "ok", python_for(project.tree.root, "", settings))]
    except SetupError as error:
        needed = settings.python or any(runner.uses_pytest for runner in project.runners)
        notes = [SetupNote("python", "error" if needed else "warning", str(error))]
    notes += _package_notes(project)
    notes += [_runner_note(runner, project, settings) for runner in project.runners]
    for package in project.not_run:
        found = f"{package.system} in {package.folder or 'the root'} is not run"
        notes.append(SetupNote("tests", "warning", found, proposal(package.system, package.folder)))
    if orphans := project.tests_without_runner(project.test_files):
        found = f"nothing runs {some_of(orphans)}"
        notes.append(SetupNote("tests", "warning", found, SET_A_TEST_COMMAND))
    if not any(note.topic == "tests" for note in notes):
        fix = "If the project has tests, set `test_command` in stepstack.toml."
        notes.append(SetupNote("tests", "warning", "none found", fix))
    notes += [_gate_note(gate, project, settings) for gate in project.gates]
    if foreign := [hook.name for hook in project.hooks if hook.command is None]:
        fix = 'To run them too, set `check_commands = ["pre-commit run --all-files"]`.'
        found = f"pre-commit hooks that are not run: {some_of(foreign)}"
        notes.append(SetupNote("lint", "warning", found, fix))
    return notes


def proposal(system: str, folder: str) -> str:
    """Return the setting that would run the tests of a build system that we do not run."""
    command = (f"cd {folder[:-1]} && " if folder else "") + _USUAL_COMMANDS[system]
    return f'Set `test_command` in stepstack.toml, for example to "{command}".'


def _package_notes(project: ProjectChecks) -> Iterator[SetupNote]:
    """Yield a line for each package with its checks, if the project has several."""
    packages = [p for p in project.packages.all if project.packages.sources(p)]
    if not any(package.folder for package in packages):
        return
    for package in packages:
        sources = project.packages.sources(package)
        names = [
            runner.tool_name if runner.package in (package, None) else runner.name
            for runner in project.runners
            if package.folder.startswith(runner.folder) and project.reads(runner, sources[0])
        ]
        names += [gate.name for gate in project.gates if any(map(gate.covers, sources))]
        found = f"{package.folder or './'} ({package.system}): {', '.join(dict.fromkeys(names))}"
        if names:
            yield SetupNote("package", "ok", found)
        elif package not in project.not_run:
            fix = "Give it a test script, or set `test_command` in stepstack.toml."
            yield SetupNote("package", "warning", found + "no checks", fix)


def _runner_note(runner: Runner, project: ProjectChecks, settings: Settings) -> SetupNote:
    topic, tree = "checks" if runner.kind == "check_command" else "tests", project.tree
    if lacks_modules(runner, tree):
        found = f"{runner.spelled}: no node_modules"
        return SetupNote(topic, "warning", found, "Run `npm install`.")
    for step in runner.steps:
        # Only a plain first word is looked for; the shell knows the rest.
        first = re.match(r"\s*([\w.-]+)(?:\s|$)", step.text)
        python = _python(project, step.folder, settings)
        if not first or first[1] in _SHELL_WORDS or (python and first[1] == "python"):
            continue
        if not find_program(first[1], tree.root, step.folder, python):
            fix = f"Install {first[1]}{'' if runner.package else ', or fix the command'}."
            return SetupNote(topic, "warning", f"{runner.spelled}: {first[1]} is not on PATH", fix)
    return SetupNote(topic, "ok", runner.spelled)


def _gate_note(gate: Gate, project: ProjectChecks, settings: Settings) -> SetupNote:
    topic = "types" if gate.name in TYPE_CHECKERS else "lint"
    python = _python(project, gate.folder, settings)
    if gate_program(gate, project.tree.root, python) is None:
        found = f"{gate.label} is configured, not installed"
        return SetupNote(topic, "warning", found, how_to_install(gate, python))
    rules = "with the project's configuration" if gate.configured else "for real errors only"
    return SetupNote(topic, "ok", f"{gate.label}, {rules}")


def _python(project: ProjectChecks, folder: str, settings: Settings) -> str | None:
    with suppress(SetupError):
        return python_for(project.tree.root, folder, settings)
    return None
