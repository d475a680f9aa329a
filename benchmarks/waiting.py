"""How long a user waits, beside Aider, with an endpoint that answers at once.

    python -m benchmarks.waiting [--rows cold warm ...] [--repeats 3] [--no-aider]

Figures are medians. Stepstack uses the text protocol, as Aider does. A prompt of ours that lacks
the code to be changed stops the benchmark.

Django's own tests are replaced by an empty command, since Aider runs none. Memory is the sum over
a process and all its children, and `memory` follows a request to its end.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import psutil

import stepstack
from benchmarks import aider_peer
from benchmarks.sdists import fetch_sdist
from stepstack.workspace.disk.scan import MAX_FILES
from tests.lsp.client import Client
from tests.support.endpoint import MODEL, ScriptedEndpoint
from tests.support.neovim import server_command
from tests.support.projects import write_project

WINDOW = 32_768
PATIENCE = 900
STEPSTACK = server_command()[0]
EMPTY_SERVER = "from pygls.lsp.server import LanguageServer as S; S('empty', '1').start_io()"
NO_CHANGE = '```plan\nanswer("Nothing needs to change.")\n```'


@dataclass(frozen=True)
class Task:
    request: str
    path: str
    code: str
    """Part of the body that has to change, which no outline would show."""
    reply: str = NO_CHANGE


SMALL_PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
SMALL_TASK = Task("Make add return the sum", "calc.py", "return a - b")
DJANGO_TASKS = [
    Task(
        "Make slugify keep dots",
        "django/utils/text.py",
        'value.lower())\n    return re.sub(r"[-\\s]+", "-", value)',
        "django/utils/text.py\n```python\ndef slugify(value, allow_unicode=False):\n"
        '    return re.sub(r"[^\\w.]+", "-", str(value).lower())\n```',
    ),
    Task("parse_duration should accept weeks", "django/utils/dateparse.py", "kw = match.groupdict"),
    Task(
        "The CSRF middleware should accept a referer whose host is in capitals",
        "django/middleware/csrf.py",
        "raise RejectRequest(REASON_MALFORMED_REFERER)",
    ),
    Task(
        "When a page number is not an integer, the paginator should say what it was given",
        "django/core/paginator.py",
        "raise PageNotAnInteger(",
    ),
]


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float = 0
    megabytes: float = 0
    characters: int = 0


class Bench:
    """The endpoint and the projects, which are made when first needed."""

    def __init__(self, folder):
        self.folder = folder
        self.endpoint = ScriptedEndpoint(self._answer, WINDOW)
        self.asked = threading.Event()
        self.asked_at, self.prompt, self.reply = 0.0, "", ""

    def _answer(self, prompt):
        if not self.asked.is_set():
            self.asked_at, self.prompt = time.perf_counter(), prompt
            self.asked.set()
        return self.reply

    def expect(self, reply):
        self.reply = reply
        self.asked.clear()

    def new_home(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def environment(self, home):
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("STEPSTACK", "OPENAI"))
        }
        ours = {"STEPSTACK_HOME": str(home), "STEPSTACK_PROTOCOL": "text"}
        return inherited | self.endpoint.env | ours

    def project(self, name):
        root = self.folder / name
        if not root.exists():
            if name == "small":
                write_project(root, SMALL_PROJECT)
            else:
                for copy in ["."] if name == "django" else [f"copy{n}" for n in range(10)]:
                    shutil.copytree(fetch_sdist("django==5.2"), root / copy)
                (root / "stepstack.toml").write_text('test_command = "exit 0"\n')
            if name != "tenfold":
                aider_peer.commit_all(root)
            time.sleep(3)  # Files written a moment ago get extra care, unlike a real project's.
        return root


def family(process):
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


@contextmanager
def started(command, root, env, **streams):
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams
        with psutil.Popen(command, cwd=root, env=env, **streams) as process:
            try:
                yield process
            except RuntimeError as error:
                log.seek(0)
                sys.exit(f"{error}\n{log.read()[-2000:].decode(errors='replace')}")
            finally:
                for member in family(process):
                    with suppress(psutil.Error):
                        member.kill()


def watch(bench, command, root, env, to_the_end):
    """Runs until the first model request, or to the end."""
    start, peak, cpu = time.perf_counter(), 0, 0.0
    with started(command, root, env) as process:
        while process.poll() is None and time.perf_counter() < start + PATIENCE:
            asked = bench.asked.is_set()
            with suppress(psutil.Error):
                peak = max(peak, sum(member.memory_info().rss for member in family(process)))
                cpu = sum(process.cpu_times()[:4])
            if asked and not to_the_end:
                break
            # Listing a family is costly enough to slow it down, so timed runs look less often.
            time.sleep(0.03 if to_the_end else 0.15)
        if not bench.asked.is_set() or (to_the_end and process.poll() != 0):
            raise RuntimeError(f"{command[0]} did not get as far as it should.")
    return Sample(bench.asked_at - start, cpu, peak / 1e6, len(bench.prompt))


def check_context(bench, task):
    if task.path not in bench.prompt or task.code not in bench.prompt:
        sys.exit(f"The prompt for {task.request!r} lacks the code in {task.path}:\n{bench.prompt}")


def run_stepstack(bench, project, task, home, to_the_end=False):
    bench.expect(task.reply if to_the_end else NO_CHANGE)
    command = [STEPSTACK, "run", "--dry-run", "--yes", task.request]
    sample = watch(bench, command, bench.project(project), bench.environment(home), to_the_end)
    check_context(bench, task)
    return sample


def aider_for(bench, home):
    aider = aider_peer.prepare(home, bench.endpoint.url, MODEL, WINDOW)
    options = ["--map-tokens=4096", "--edit-format=diff", "--dry-run"]
    return [*aider.command, *options], aider.env


def run_aider(bench, project, task, home, to_the_end=False):
    """It is told which file to change only in the small project, where the prompt is measured."""
    root = bench.project(project)
    if not any(home.iterdir()):
        for tags in root.glob(".aider.tags.cache.*"):
            shutil.rmtree(tags)
    command, env = aider_for(bench, home)
    files = [task.path] if project == "small" else []
    bench.expect("Nothing needs to change.")
    return watch(bench, [*command, "--message", task.request, *files], root, env, to_the_end)


def serve_stepstack(bench, home, tasks):
    with Client(bench.project("django"), env=bench.environment(home)) as client:
        for task in tasks:
            bench.expect(NO_CHANGE)
            start = time.perf_counter()
            client.finish("run", task.request)
            check_context(bench, task)
            yield Sample(bench.asked_at - start)


def serve_aider(bench, home, tasks):
    command, env = aider_for(bench, home)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with started(command, bench.project("django"), env, **pipes) as process:
        for task in tasks:
            printed = b""
            while not printed.endswith(b"\ndiff> "):
                if not (more := process.stdout.read(4096)):
                    raise RuntimeError("Aider ended instead of asking for a request.")
                printed += more
            bench.expect("Nothing needs to change.")
            start = time.perf_counter()
            process.stdin.write(f"{task.request}\n".encode())
            if not bench.asked.wait(PATIENCE):
                raise RuntimeError("Aider asked the model nothing.")
            yield Sample(bench.asked_at - start)


def contender(bench, run, serve, repeats):
    """A function from the name of an experiment to its samples. Rows share experiments."""

    @cache
    def samples(name):
        first, *others = DJANGO_TASKS
        varied = [others[n % len(others)] for n in range(repeats)]
        if name == "small":
            run(bench, "small", SMALL_TASK, home := bench.new_home())  # Fills the disk cache.
            return [run(bench, "small", SMALL_TASK, home) for _ in range(repeats)]
        if name in ("cold", "tenfold", "whole"):
            project = "tenfold" if name == "tenfold" else "django"
            homes[project] = [bench.new_home() for _ in range(repeats)]
            return [run(bench, project, first, home, name == "whole") for home in homes[project]]
        if name == "tenfold-warm":
            samples("tenfold")
            return [run(bench, "tenfold", task, homes["tenfold"][-1]) for task in varied]
        if "django" not in homes:
            samples("cold")
        if name == "warm":
            return [run(bench, "django", task, homes["django"][-1]) for task in varied]
        return list(serve(bench, homes["django"][-1], [first, *varied]))[1:]

    homes = {}
    return samples


def middle(samples, measure):
    return median(getattr(sample, measure) for sample in samples)


# Row: its words, its experiment, its measure, and how many times better than Aider we aim to be.
COMPARED = {
    "small": ("Start to first model request, small project", "small", "seconds", 3),
    "cold": ("The same on Django, cold", "cold", "seconds", 8),
    "warm": ("The same, warm cache", "warm", "seconds", 8),
    "server": ("A new request in a running server, Django", "server", "seconds", 20),
    "memory": ("Peak memory on Django", "whole", "megabytes", 3),
    "prompt": ("Prompt for a one-line change in two files", "small", "characters", 3),
}
FORMATS = {"seconds": "{:.2f} s", "megabytes": "{:.0f} MB", "characters": "{:,.0f} characters"}


def report(words, ours, beside, ratio="", target="", met=None):
    verdict = {None: "", True: ": met", False: ": MISSED"}[met]
    print(f"| {words} | {ours} | {beside} | {ratio} | {target}{verdict} |", flush=True)


def compare(row, ours, theirs):
    words, experiment, measure, target = COMPARED[row]
    mine = middle(ours(experiment), measure)
    shown = FORMATS[measure].format(mine)
    if measure == "seconds" and (cpu := middle(ours(experiment), "cpu_seconds")):
        shown += f" (CPU {cpu:.2f} s)"
    if theirs is None:
        return report(words, shown, "not run")
    peer = middle(theirs(experiment), measure)
    beside = f"Aider: {FORMATS[measure].format(peer)}"
    return report(words, shown, beside, f"{peer / mine:.1f}", f"≥ {target}", peer >= target * mine)


def initialize(bench, repeats):
    def answered(command):
        root, env = bench.project("small"), bench.environment(bench.new_home())
        start = time.perf_counter()
        with Client(root, env=env, command=command):
            return time.perf_counter() - start

    commands = (server_command(), [sys.executable, "-c", EMPTY_SERVER])
    pairs = [list(map(answered, commands)) for _ in range(1 + 3 * repeats)][1:]
    ours, empty = map(median, zip(*pairs, strict=True))
    figures = f"{ours:.2f} s", f"Empty pygls server: {empty:.2f} s", f"{ours / empty:.2f}"
    report("`initialize` answered", *figures, "≤ 1.2", ours <= 1.2 * empty)


def tenfold(ours):
    for words, large, usual, measure in (
        ("cold", "tenfold", "cold", "seconds"),
        ("warm", "tenfold-warm", "warm", "seconds"),
        ("memory to the first request", "tenfold", "cold", "megabytes"),
    ):
        big, small = middle(ours(large), measure), middle(ours(usual), measure)
        figures = FORMATS[measure].format(big), f"Django: {FORMATS[measure].format(small)}"
        report(f"Ten Djangos, {words}", *figures, f"{big / small:.1f}", "≤ 10", big <= 10 * small)


def refusal(bench):
    count = MAX_FILES + 1000
    root = write_project(bench.new_home(), {f"d{n // 500}/f{n}.py": "" for n in range(count)})
    env, start = bench.environment(bench.new_home()), time.perf_counter()
    done = subprocess.run([STEPSTACK, "run", "Anything"], cwd=root, env=env, capture_output=True)
    if done.returncode != 2:
        sys.exit(f"{count:,} files were not refused:\n{done.stderr.decode()}")
    report(f"Refusing more than {MAX_FILES:,} files", f"{time.perf_counter() - start:.2f} s", "")


def main():
    rows = [*COMPARED, "initialize", "tenfold", "refusal"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--aider-repeats", type=int, help="if not as many as --repeats")
    parser.add_argument("--no-aider", action="store_true")
    options = parser.parse_args()

    # An editable install has no bytecode until something writes it; pip's ordinary ones do.
    compileall.compile_dir(Path(stepstack.__file__).parent, quiet=1)
    print("| Measure | Stepstack | Beside | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bench = Bench(Path(folder).resolve())
        ours = contender(bench, run_stepstack, serve_stepstack, options.repeats)
        theirs = contender(bench, run_aider, serve_aider, options.aider_repeats or options.repeats)
        alone = {
            "initialize": lambda: initialize(bench, options.repeats),
            "tenfold": lambda: tenfold(ours),
            "refusal": lambda: refusal(bench),
        }
        with bench.endpoint:
            for row in options.rows:
                if row in alone:
                    alone[row]()
                else:
                    compare(row, ours, None if options.no_aider else theirs)


if __name__ == "__main__":
    main()
