"""python -m benchmarks.swebench TASKS --output FOLDER

Gives each task to Stepstack, with the endpoint and budget of your settings, and writes
FOLDER/predictions.jsonl. Run it again to go on where it stopped. docs/swebench.md has the rest.
"""

import argparse
import json
import signal
import sys
from dataclasses import fields
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.swebench.attempt import Options, attempt, clean_up
from benchmarks.swebench.tasks import Task, read_rows, read_tasks
from stepstack.app.settings import load_settings
from stepstack.cli.safe_console import visible
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError, StepstackError, UsageError
from stepstack.core.phrases import counted, headline, listed


def main() -> int:
    given = _parser().parse_args()
    options = Options(**{each.name: getattr(given, each.name) for each in fields(Options)})
    cancel = CancelToken()
    signal.signal(signal.SIGINT, lambda *_: cancel.cancel())
    try:
        tasks = _chosen(read_tasks(options.tasks), given.only)
        options.output.mkdir(parents=True, exist_ok=True)
        with FileLock(options.output / "lock", blocking=False):
            return _run_all(tasks, options, cancel)
    except Timeout:
        print(f"Another process writes to {options.output}. Choose another.", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"Cannot write to {options.output}: {error}.", file=sys.stderr)
        return 2
    except StepstackError as error:
        print(visible(str(error)), file=sys.stderr)
        return error.exit_status


def _run_all(tasks: list[Task], options: Options, cancel: CancelToken) -> int:
    file = options.output / "predictions.jsonl"
    rows = read_rows(file) if file.exists() else []
    done, skipped = {row["instance_id"] for row in rows}, []
    cache = load_settings(options.output, {}).folders.cache
    for task in (task for task in tasks if task.instance_id not in done):
        cancel.check()
        print(f"{task.instance_id}: ", end="", flush=True)
        try:
            rows.append(attempt(task, options, cancel))
        except SetupError as error:
            skipped.append(task.instance_id)
            print(f"not set up. {visible(str(error))}")
            continue
        except StepstackError:
            print("stopped. The same command goes on from here.", flush=True)
            raise
        # The whole file is replaced, so that a kill cannot leave half a line in it.
        partial = file.with_suffix(".partial")
        partial.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        partial.replace(file)
        clean_up(task, options, cache)
        facts = rows[-1]["stepstack"]
        patch = "a patch" if rows[-1]["model_patch"] else "no patch"
        reason = visible(headline(facts["reason"], 200))
        print(f"{patch}, {counted(facts['calls'], 'call')}, ${facts['cost']:.2f}. {reason}")
    patches = sum(bool(row["model_patch"]) for row in rows)
    cost = sum(row["stepstack"]["cost"] for row in rows)
    print(f"{file}: {counted(len(rows), 'prediction')}, {patches} with a patch, ${cost:.2f}.")
    if skipped:
        print(f"Not set up, and tried again next time: {listed(skipped)}.")
    return 1 if skipped else 0


def _chosen(tasks: list[Task], only: list[str]) -> list[Task]:
    if unknown := sorted(set(only) - {task.instance_id for task in tasks}):
        raise UsageError(f"There is no task {listed(unknown)}. Pass an instance_id of the file.")
    return [task for task in tasks if not only or task.instance_id in only]


def _parser() -> argparse.ArgumentParser:
    def path(text: str) -> Path:
        return Path(text).expanduser().resolve()

    parser = argparse.ArgumentParser(usage=__doc__)
    add = parser.add_argument
    add("tasks", type=path, help="a JSON or JSONL file")
    add("--output", type=path, required=True, help="the folder for the predictions")
    add("--only", nargs="+", default=[], metavar="ID", help="run only these tasks")
    add("--repos", type=path, help="a folder of local repositories, used instead of cloning")
    add("--clone-url", default="https://github.com", help="what a task's repo is relative to")
    add("--python", default="", help="the interpreter; may hold {instance_id}, {repo}, {version}")
    add("--setup", default="", help="a shell command to run in each checkout first")
    add("--name", default="", help="the predictions' model_name_or_path")
    add("--unverified", action="store_true", help="also submit work that did not pass the checks")
    add("--unconfined", action="store_true", help="go on where there is no sandbox")
    return parser


if __name__ == "__main__":
    sys.exit(main())
