"""python -m benchmarks.solving SET [--contenders …] [--tuning] [--limit N]

Uses the endpoint in STEPSTACK_BASE_URL and STEPSTACK_MODEL. Each result is appended to a file as
it comes, and a task that has one is not run again.
"""

import argparse
import itertools
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import openai

from benchmarks.sdists import cache_folder
from benchmarks.solving import humaneval, planted, programs, real_fixes
from benchmarks.solving.contenders import CONTENDERS, is_test
from benchmarks.solving.meter import CALL_SECONDS, Meter
from benchmarks.solving.scores import print_kinds, print_scores
from benchmarks.solving.tasks import AIDER_SUBSET, Task, passes, run_tests
from tests.support.projects import read_project, write_project

SETS = {
    "humaneval": humaneval.tasks,
    "planted": planted.tasks,
    "programs": programs.tasks,
    "real-fixes": real_fixes.tasks,
}


def attempt(task: Task, contender: str, meter: Meter, scratch: Path) -> dict[str, object]:
    folder = task.write(scratch / "work")
    before, began = read_project(folder), time.monotonic()
    CONTENDERS[contender](task, folder, meter)
    seconds = time.monotonic() - began
    changed = {
        path: data.decode()
        for path, data in read_project(folder).items()
        if path.endswith(".py") and data != before.get(path)
    }
    # Scored on the task's own tests, whatever was done to them.
    scored = task.write(scratch / "scored")
    write_project(scored, {path: text for path, text in changed.items() if not is_test(path)})
    green = solved = bool(changed) and passes(run_tests(scored, "-x"))
    if green and task.hidden:
        write_project(scored, task.hidden)
        solved = passes(run_tests(scored, "-x"))
    return {
        "task": task.name,
        "contender": contender,
        "solved": solved,
        "wrong": bool(changed) and not solved,
        "red": bool(changed) and not green,
        "first_reply_edited": meter.first_reply_edited,
        "calls": meter.calls,
        "tokens": meter.tokens,  # A stopped reply's count may still be on its way into this list.
        "seconds": round(seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--contenders", nargs="*", choices=CONTENDERS, default=[*CONTENDERS])
    parser.add_argument("--tuning", action="store_true", help="other tasks than the reported ones")
    parser.add_argument("--limit", type=int, default=40)
    parser.add_argument("--jobs", type=int, default=1, help="above 1, seconds are not kept")
    parser.add_argument("--window", type=int, default=8192)
    parser.add_argument("--results", type=Path, help="the default is in the benchmarks' cache")
    options = parser.parse_args()
    model = os.environ["STEPSTACK_MODEL"]
    key = os.environ.get("STEPSTACK_API_KEY", "none")
    url = os.environ["STEPSTACK_BASE_URL"]
    client = openai.OpenAI(base_url=url, api_key=key, timeout=CALL_SECONDS)
    kept = cache_folder() / "solving" / model.replace("/", "-")
    file = options.results or kept / f"{options.set}{'-tuning' * options.tuning}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    results = [json.loads(line) for line in file.read_text().splitlines()]
    tasks = itertools.islice(SETS[options.set](tuning=options.tuning), options.limit)
    done = {(row["task"], row["contender"]) for row in results}

    def measure(task: Task, contender: str) -> dict[str, object]:
        log = kept / "transcripts" / f"{task.name.replace('/', '-')}-{contender}.txt"
        with (
            tempfile.TemporaryDirectory() as scratch,
            Meter(client, model, options.window, log) as meter,
        ):
            row = attempt(task, contender, meter, Path(scratch))
        return row if options.jobs == 1 else row | {"seconds": None}

    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(options.jobs) as pool:
        os.environ["STEPSTACK_HOME"] = home
        wanted = [
            (task, contender)
            for number, task in enumerate(tasks)
            for contender in options.contenders
            if (task.name, contender) not in done
            if contender != "aider" or number < AIDER_SUBSET
        ]
        for finished in as_completed([pool.submit(measure, *each) for each in wanted]):
            if failure := finished.exception():
                print(f"An attempt broke down, and will be made again next time: {failure!r}")
                continue
            results.append(finished.result())
            with file.open("a") as out:
                print(json.dumps(results[-1]), file=out)
            print(json.dumps(results[-1]), flush=True)
    print_scores(results)
    print_kinds(results)


main()
