"""Writing, checking and saving scripts for a project."""

import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.errors import InvalidReply, SetupError, UsageError
from stepstack.core.events import Event
from stepstack.core.findings import Finding
from stepstack.core.text import is_binary
from stepstack.sandbox.interpreter import find_python
from stepstack.scripts.write.report import Language, ScriptReport
from stepstack.workspace.delivery import deliver_to_disk

if TYPE_CHECKING:
    from stepstack.app.project import Project
    from stepstack.scripts.write.script_writer import ScriptWriter

TRIAL_SECONDS = 60
_ASKS_FOR_PYTHON = re.compile(
    r"(?i)\b(?:in|using|with) python\b|\bpython (?:script|code|program|api)"
)
_UNCONFINED = (
    "The script was checked but not run, because there is no sandbox here (see `stepstack doctor`)."
    " `stepstack script --yes` runs it unconfined."
)


def write_script(
    project: "Project",
    request: str,
    *,
    run: bool = True,
    samples: int = 1,
    output: str | None = None,
    seconds: float | None = None,
    allow_unconfined: bool = False,
    cancel: CancelToken,
    emit: Callable[[Event], None],
) -> ScriptReport:
    """`output` is the project path that the script is meant for. Nothing is written there."""
    writer = script_writer(project, request, output, cancel, emit)
    if run and (allow_unconfined or project.sandbox.confined):
        from stepstack.scripts.write.trial import TrialRunner

        seconds = seconds or min(TRIAL_SECONDS, project.settings.test_timeout)
        writer.trials = TrialRunner(
            project.sandbox, writer.repository.sources, request, seconds, cancel
        )
    elif run:
        writer.why_not_run = _UNCONFINED
    return writer.write(samples)


def script_writer(
    project: "Project",
    request: str,
    output: str | None,
    cancel: CancelToken,
    emit: Callable[[Event], None],
) -> "ScriptWriter":
    """One that runs nothing until it is given trials."""
    if not request.strip():
        raise UsageError("Say what the script should do.")
    project.configure()
    project.model.warm()

    from stepstack.scripts.check.script_checker import ScriptChecker
    from stepstack.scripts.entrypoints.project_sources import Sources
    from stepstack.scripts.write.grounding import RepositoryReader
    from stepstack.scripts.write.script_writer import ScriptWriter

    sources = Sources(project.workspace.snapshot())
    project.services.redactor.learn(sources.tree)
    repository = RepositoryReader(
        sources, ScriptChecker(sources), lambda name: _is_installed(project, name), cancel
    )
    language = _language(request, output)
    return ScriptWriter(
        request, language, output, repository, project.model, project.settings, cancel, emit
    )


def check_script(project: "Project", path: str, text: str | None = None) -> list[Finding]:
    """`path` is relative to the project, or absolute. Runs nothing, so it needs no trust."""
    from stepstack.scripts.check import script_checker

    tree, file = project.workspace.snapshot(), (project.root / path).resolve()
    inside = file.is_relative_to(project.root)
    name = file.relative_to(project.root).as_posix() if inside else file.name
    if text is None:
        try:
            data = (tree.read(name) if inside else None) or file.read_bytes()
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}. Name a script.") from error
        if is_binary(data):
            raise UsageError(f"{path} is not text. Name a shell or Python script.")
        return script_checker.check_script_file(tree, name, data)
    return script_checker.check_script(tree, name, text)


def destination(project: "Project", output: Path) -> FileChange | None:
    """The file as it is now, so that a change during the trial is noticed. None if outside."""
    file = (project.root / output).resolve()
    if file.is_dir():
        raise UsageError(f"{output} is a folder. Name a file for the script.")
    if not file.is_relative_to(project.root):
        return None
    tree = project.workspace.snapshot()
    try:
        name = tree.resolve(file.relative_to(project.root).as_posix())
    except InvalidReply as refusal:
        raise UsageError(str(refusal)) from refusal
    return FileChange(name, tree.read(name), None)


def save_script(
    project: "Project", output: Path, found: FileChange | None, script: str
) -> Path | None:
    """Gives the place of a copy of the file that it replaced, if there was one."""
    file, data = project.root / output, script.encode("utf-8", "replace")
    try:
        kept = _keep_copy(project, file) if file.is_file() and file.read_bytes() != data else None
        if found is None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        elif found.before != data:
            change = FileChange(found.path, found.before, data)
            deliver_to_disk(project.root, [change], project.state_folder)
        mode = file.stat().st_mode
        file.chmod(mode | (mode & 0o444) >> 2)
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another.") from error
    return kept


def _keep_copy(project: "Project", file: Path) -> Path:
    folder = project.state_folder / "replaced"
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy2(file, tempfile.mkdtemp(dir=folder)))


def _language(request: str, output: str | None) -> Language | None:
    if output and output.endswith((".py", ".sh")):
        return "python" if output.endswith(".py") else "bash"
    return "python" if _ASKS_FOR_PYTHON.search(request) else None


def _is_installed(project: "Project", command: str) -> bool:
    with suppress(SetupError):
        programs = Path(find_python(project.root, project.settings)).parent
        if shutil.which(command, path=programs):
            return True
    return shutil.which(command) is not None
