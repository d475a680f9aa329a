"""The ways to attempt a task. Each works in a folder, through an endpoint that counts its calls.

Resampling and Aider are told which file holds the fault. Stepstack has to find it.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import stepstack
from benchmarks import aider_peer
from benchmarks.solving.meter import CALL_SECONDS, MOST_CALLS, Meter
from benchmarks.solving.tasks import PYTEST, TEST_SECONDS, Task, passes, run_tests
from stepstack.app.project import Project
from stepstack.context.index.query import Query
from stepstack.context.render.selection import select
from stepstack.core.errors import InvalidReply
from stepstack.core.findings import Span
from stepstack.core.messages import Message, ModelRequest
from stepstack.core.tokens import clip
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.model.profile import SMALL
from stepstack.strategies.small.runaway import is_runaway
from stepstack.workspace.delivery import deliver_to_disk
from tests.support.projects import read_project

PLAIN_RULES = (
    "You are a careful programmer. Reply with the file's path on a line, then a code block with "
    "each function that you change, complete. Do not change the tests. Give no explanation."
)

# Without this at the prompt's end, a small model copies out every excerpt and the tests.
ONE_FUNCTION = (
    "The fault is in one function of {path}. Reply with a single code block that holds only that "
    "function, corrected."
)


def with_stepstack(task: Task, folder: Path, meter: Meter) -> None:
    stepstack.run(task.request, root=folder, settings=_settings(meter), max_calls=MOST_CALLS)


def by_resampling(task: Task, folder: Path, meter: Meter) -> None:
    """One prompt, asked until an answer passes. It borrows our excerpts and edit parser."""
    failure = run_tests(folder, "-x").output
    frames = re.findall(r"^(\S+\.py):(\d+): in ", failure, re.MULTILINE)
    spans = [Span(path, int(line), int(line)) for path, line in reversed(frames)]
    cancel = stepstack.CancelToken()
    with closing(Project(folder, _settings(meter))) as project:
        tree = project.workspace.snapshot()
        query = Query(task.request, files=[task.faulty_file], spans=spans)
        seen = select(project.index, tree, query, SMALL.code_tokens, cancel)
        prompt = f"{seen.text}\n\npytest says:\n{clip(failure, 400)}\n\n{task.request}"
        stop = is_runaway
        if task.source:
            prompt += f"\n{ONE_FUNCTION.format(path=task.faulty_file)}"
            stop = _has_a_block
        for sample in range(MOST_CALLS):
            messages = [Message.of("system", PLAIN_RULES), Message.of("user", prompt)]
            request = ModelRequest(messages, SMALL.reply_tokens, 0.8 if sample else 0.1, stop=stop)
            completion = project.model.complete(request, lambda _: None, cancel)
            with suppress(InvalidReply):
                edits = apply_reply(
                    parse_reply(completion.text), tree, Scope(seen.files, seen.whole)
                )
                code = {path: data for path, data in edits.contents.items() if not is_test(path)}
                changes = tree.with_changes(code).changes()
                deliver_to_disk(folder, changes, project.state_folder)
                meter.first_reply_edited |= bool(changes) and not sample
                if passes(run_tests(folder, "-x")):
                    return
                deliver_to_disk(folder, [each.reversed() for each in changes], project.state_folder)


def with_aider(task: Task, folder: Path, meter: Meter) -> None:
    aider_peer.commit_all(folder)
    tests = shlex.join(["timeout", str(TEST_SECONDS), *PYTEST, "-x"])
    failure = clip(run_tests(folder, "-x").output, 400)
    options = ["--edit-format=whole", "--map-tokens=0", "--auto-test", f"--test-cmd={tests}"]
    options.append(f"--max-chat-history-tokens={meter.window}")  # Or summaries use up its calls.
    message = f"--message={task.request}\n\npytest says:\n{failure}"
    with tempfile.TemporaryDirectory() as home:
        aider = aider_peer.prepare(Path(home), meter.url, meter.model, meter.window)
        ignored = Path(home, "ignored")
        ignored.write_text("".join(f"/{path}\n" for path in _too_long(folder, meter.window)))
        command = [*aider.command, *options, f"--aiderignore={ignored}", message, task.faulty_file]
        subprocess.run(command, cwd=folder, env=aider.env, input=b"", capture_output=True)


def _too_long(folder: Path, window: int) -> list[str]:
    """Unattended, Aider adds every file that is named. A user would decline one that overflows."""
    # A byte for each token of the window is about a quarter of it.
    return [path for path, data in read_project(folder).items() if len(data) > window]


def _has_a_block(text: str) -> bool:
    return is_runaway(text) or bool(re.search(r"```python\n.*\n```\n", text, re.DOTALL))


def is_test(path: str) -> bool:
    return bool(re.search(r"(^|/)(tests?/|test_|conftest\.py)", path))


def _settings(meter: Meter) -> dict[str, object]:
    endpoint = {"base_url": meter.url, "model": meter.model, "context_tokens": meter.window}
    endpoint["request_timeout"] = CALL_SECONDS
    return {**endpoint, "python": sys.executable, "api_key": os.environ.get("STEPSTACK_API_KEY")}


CONTENDERS = {"resampling": by_resampling, "stepstack": with_stepstack, "aider": with_aider}
