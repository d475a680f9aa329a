"""Times tool calls: from the reply that makes one to the request that holds its result."""

import threading
import time
from statistics import median

from benchmarks.waiting.bench import PATIENCE, Sample, started
from benchmarks.waiting.contenders import Stepstack
from tests.support.endpoint import tool

COMMANDS = 21
LONG_RUN_CALLS = 1000
# Each is a file of Django, a pattern that a model might look for, and what that must find.
LOOKS = [
    ("django/utils/text.py", "def slugify", "utils/text.py"),
    ("django/utils/dateparse.py", r"parse_duration\(", "forms/fields.py"),
    ("django/middleware/csrf.py", "REASON_MALFORMED_REFERER", "middleware/csrf.py"),
    ("django/core/paginator.py", r"class \w*Paginator", "core/paginator.py"),
    ("django/db/models/query.py", "bulk_create|bulk_update", "models/query.py"),
    ("django/forms/fields.py", r"(?i)max_?length", "forms/fields.py"),
    ("django/http/request.py", r"def get_(host|port)\b", "http/request.py"),
    ("django/contrib/admin/options.py", r"get_queryset\(self, request", "admin/options.py"),
    ("django/template/base.py", r"^import re$", "template/base.py"),
]


def time_calls(contender, project, home, calls, *options):
    """Make the calls one after another. Each comes with a text that its result must hold."""
    bench, samples, failures = contender.bench, [], []
    pending, ended = iter(calls), threading.Event()
    wanted, sent = None, 0.0

    def answer(prompt):
        nonlocal wanted, sent
        now = time.perf_counter()
        if wanted is not None:
            samples.append(Sample(now - sent, megabytes=process.memory_info().rss / 1e6))
            if wanted not in prompt:
                failures.append(f"No result holds {wanted!r}:\n{prompt[-1000:]}")
        bench.endpoint.requests.clear()
        bench.endpoint.prompts.clear()
        if is_summary_request(prompt):
            reply, wanted = "The calls so far went well.", None
        else:
            reply, wanted = next(pending, (contender.no_change, None))
            if wanted is None:
                ended.set()
        sent = time.perf_counter()
        return reply

    bench.expect(answer)
    command, env = contender.command(home, "Look around", *options)
    with started(command, bench.project(project), env) as process:
        deadline = time.monotonic() + PATIENCE
        while not ended.wait(0.5):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{contender.name} made only {len(samples)} calls.")
        if failures:
            raise RuntimeError(failures[0])
    return samples


def is_summary_request(prompt):
    return "Your window is nearly full" in prompt[-500:]


def commands(contender, project):
    """Time shell commands whose output is not in their text, so that each must really run."""
    calls = [
        (contender.shell_call(f"echo result-$((1000 + {n}))"), f"result-{1000 + n}")
        for n in range(COMMANDS)
    ]
    return time_calls(contender, project, contender.bench.new_home(), calls)


def looks_and_edits(bench):
    """Return the samples of reads, searches and edits on Django, with its index cached."""
    contender, home = Stepstack(bench, "tools"), bench.new_home()
    root = bench.project("django")
    contender.index(root, home)
    # The private copy is made in the background at first. A check waits until that is over.
    calls = [(tool("check"), "")]
    for number, (path, pattern, found) in enumerate(LOOKS):
        text = (root / path).read_text(encoding="utf-8")
        line = next(
            each for each in text.split("\n") if "return " in each and text.count(each) == 1
        )
        calls += [
            (tool("read", path=path, start=1, end=100), "\n100\t"),
            (tool("search", pattern=pattern), found),
            (tool("edit", path=path, old=line, new=f"{line}  # {number}"), f"\t{line}  # {number}"),
        ]
    samples = time_calls(contender, "django", home, calls)[1:]
    return {name: samples[at::3] for at, name in enumerate(("read", "search", "edit"))}


def long_run(bench):
    """Return the mean time of a call, and the memory, in the first and last fifth of a run."""
    contender, calls = Stepstack(bench, "tools"), []
    # The window then fills several times in each fifth, so that requests are as long in both.
    remarks = "# A line of about the length that is usual in code.\n" * 80
    for n in range(LONG_RUN_CALLS // 4):
        path = f"notes/note{n}.py"
        calls += [
            (tool("write", path=path, content=f"VALUE = {n}\n{remarks}"), path),
            (tool("edit", path=path, old="VALUE", new="NUMBER"), f"\tNUMBER = {n}"),
            (tool("search", pattern=f"NUMBER = {n}$"), f"{path}:1:"),
            (contender.shell_call(f"echo result-$((1000 + {n}))"), f"result-{1000 + n}"),
        ]
    budget = f"--max-calls={2 * LONG_RUN_CALLS}"
    samples = time_calls(contender, "small", bench.new_home(), calls, budget)
    fifth = len(samples) // 5
    return [
        Sample(
            sum(each.seconds for each in part) / fifth,
            megabytes=median(each.megabytes for each in part),
        )
        for part in (samples[:fifth], samples[-fifth:])
    ]
