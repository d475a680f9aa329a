"""Gives one task to Stepstack, and returns its prediction."""

import os
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.swebench import repositories
from benchmarks.swebench.tasks import Task
from stepstack.app.disk_front import DiskFront
from stepstack.app.project import Project
from stepstack.app.settings import load_settings
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, EndpointError, SetupError, UsageError
from stepstack.core.runs import Question, Request, RunReport
from stepstack.workspace.paths import project_key

RESULT_FORMAT = 1
INSTRUCTION = "Resolve this issue by changing the project's code."
NOBODY_THERE = "Nobody can answer. Decide from the issue and the code."
_REPORTED = (
    *("status", "stop_code", "reason", "verdict", "evidence", "changed"),
    *("calls", "usage", "cost", "seconds", "confined"),
)


@dataclass(frozen=True)
class Options:
    tasks: Path
    output: Path
    repos: Path | None
    clone_url: str
    python: str
    setup: str
    name: str
    unverified: bool
    unconfined: bool


def attempt(task: Task, options: Options, cancel: CancelToken) -> dict[str, object]:
    """Return the task's prediction. A run that was interrupted goes on where it stopped."""
    folder = options.output / "work" / task.instance_id
    run_file = folder / ".git" / "stepstack-run"
    if not run_file.exists():
        _prepare(task, options, folder)
    with closing(Project(folder, _settings(task, options))) as project:
        if not (project.sandbox.confined or options.unconfined):
            raise UsageError(
                "There is no sandbox here, so the model's commands could read the solutions. "
                "`stepstack doctor` says how to get one. To go on without it, pass --unconfined."
            )
        report = _solve(project, task, options, run_file, cancel)
        document = options.output / "runs" / f"{task.instance_id}.md"
        document.parent.mkdir(exist_ok=True)
        document.write_text(project.show_document(report.run), encoding="utf-8")
        facts = report.to_json()
        return {
            "instance_id": task.instance_id,
            "model_name_or_path": options.name or f"stepstack-{project.model.name}",
            "model_patch": repositories.patch_of(folder, task.base_commit, report.changed),
            "stepstack": {"version": RESULT_FORMAT} | {name: facts[name] for name in _REPORTED},
        }


def clean_up(task: Task, options: Options, cache: Path) -> None:
    """Remove a finished task's checkout and private copies, as hundreds would fill a disk."""
    folder = options.output / "work" / task.instance_id
    repositories.remove(cache / "projects" / project_key(folder))
    repositories.remove(folder)


def _prepare(task: Task, options: Options, folder: Path) -> None:
    clones = options.output / "clones"
    source = repositories.find_repository(task, options.repos, clones, options.clone_url)
    repositories.check_out(source, task.base_commit, folder)
    if not (command := task.setup or options.setup):
        return
    log = options.output / "runs" / f"{task.instance_id}.setup.log"
    log.parent.mkdir(exist_ok=True)
    about = {"INSTANCE_ID": task.instance_id, "REPO": task.repo, "VERSION": task.version}
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        status = subprocess.call(command, shell=True, cwd=folder, env=os.environ | about, **streams)
    if status:
        raise SetupError(f"The set-up command exited with {status}. Its output is in {log}.")


def _settings(task: Task, options: Options) -> dict[str, object]:
    downloads = Path(os.environ.get("HF_HOME") or Path.home() / ".cache" / "huggingface")
    own = load_settings(options.output, {}).sandbox_hide
    hidden = [*own, options.tasks, options.output, options.repos, downloads]
    settings: dict[str, object] = {
        "sandbox_hide": [str(path) for path in hidden if path],
        "sandbox_network": False,
        "deliver": "end",
    }
    if python := task.python or options.python:
        settings["python"] = task.filled(python)
    return settings


def _solve(
    project: Project, task: Task, options: Options, run_file: Path, cancel: CancelToken
) -> RunReport:
    def answer(question: Question) -> str:
        return question.choices[-1] if question.choices else NOBODY_THERE

    front = DiskFront(project, on_question=answer)
    project.recover()
    report = project.report(run_file.read_text() or "none") if run_file.exists() else None
    if report is None:
        # The harness brings its own tests, so a change to the project's needs no approval.
        text = f"{INSTRUCTION}\n\n{task.problem_statement}"
        job = project.start(
            Request(text, allow_test_changes=True, allow_unconfined=options.unconfined)
        )
        run_file.write_text(job.run)
        report = job.execute_until(cancel, front)
    elif report.status == "cancelled" or report.stop_code in ("endpoint", "setup"):
        report = project.resume(report.run).execute_until(cancel, front)
    if report.status == "cancelled":
        raise Cancelled
    if report.stop_code == "endpoint":
        raise EndpointError(report.reason)
    if report.stop_code == "setup":
        raise SetupError(report.reason)
    if options.unverified and report.proposed:
        return project.accept(report.run, unverified=True).execute_until(cancel, front)
    return report
