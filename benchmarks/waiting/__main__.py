"""How long a user waits, beside Codex CLI and Aider, with an endpoint that answers at once.

    python -m benchmarks.waiting [--rows small cold ...] [--repeats 3] [--peers codex aider]

Figures are medians. Beside Codex, Stepstack uses the tools protocol. Beside Aider it uses the text
protocol, as Aider does, and a prompt that lacks the code to be changed stops the benchmark.

Django's own tests are replaced by an empty command, since the peers run none. Memory is the sum
over a process and all its children, and `memory` follows a request to its end.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median

import stepstack
from benchmarks import aider_peer, codex_peer
from benchmarks.sdists import fetch_sdist
from benchmarks.waiting import tool_calls
from benchmarks.waiting.bench import DJANGO, Bench
from benchmarks.waiting.contenders import Aider, Codex, Stepstack
from benchmarks.waiting.offline import leave_the_network
from benchmarks.waiting.tasks import DJANGO_TASKS, SMALL_TASK
from stepstack.workspace.disk.scan import MAX_FILES
from tests.lsp.client import Client
from tests.support.neovim import server_command
from tests.support.projects import write_project

EMPTY_SERVER = "from pygls.lsp.server import LanguageServer as S; S('empty', '1').start_io()"
PEERS = {"codex": codex_peer, "aider": aider_peer}
# Row: its words, its experiment, its measure, its peer, and our target as a share of the peer's.
COMPARED = {
    "small": ("Start to the first request, small project", "small", "seconds", "codex", 3),
    "cold": ("The same on Django, cold", "cold", "seconds", "codex", 4),
    "command": ("A command's round trip, small project", "commands", "seconds", "codex", 1),
    "command-django": ("The same on Django", "django-commands", "seconds", "codex", 1),
    "size": ("The first request's size", "small", "kilobytes", "codex", 1 / 4),
    "text-small": ("Text: start to the first request", "small", "seconds", "aider", 1 / 3),
    "text-cold": ("Text: the same on Django, cold", "cold", "seconds", "aider", 1 / 8),
    "text-warm": ("Text: the same, warm cache", "warm", "seconds", "aider", 1 / 8),
    "text-server": ("Text: a request in a running server", "server", "seconds", "aider", 1 / 20),
    "memory": ("Text: peak memory on Django", "whole", "megabytes", "aider", 1 / 3),
    "prompt": ("Text: prompt for a one-line change", "small", "characters", "aider", 1 / 3),
}
FORMATS = {
    "seconds": "{:.3f} s",
    "megabytes": "{:.0f} MB",
    "kilobytes": "{:.1f} kB",
    "characters": "{:,.0f} characters",
}


def experiments(contender, repeats):
    """Return a function from the name of an experiment to its samples. Rows share experiments."""
    bench, run, homes = contender.bench, contender.run, {}
    first, *others = DJANGO_TASKS
    varied = [others[n % len(others)] for n in range(repeats)]

    @cache
    def samples(name):
        if name == "small":
            run("small", SMALL_TASK, home := bench.new_home())  # Fills the disk cache.
            return [run("small", SMALL_TASK, home) for _ in range(repeats)]
        if name in ("commands", "django-commands"):
            return tool_calls.commands(contender, "small" if name == "commands" else "django")
        if name in ("cold", "tenfold", "whole"):
            project = "tenfold" if name == "tenfold" else "django"
            homes[project] = [bench.new_home() for _ in range(repeats)]
            return [run(project, first, home, name == "whole") for home in homes[project]]
        if "django" not in homes:
            samples("cold")
        if name == "warm":
            return [run("django", task, homes["django"][-1]) for task in varied]
        return list(contender.serve(homes["django"][-1], [first, *varied]))[1:]

    return samples


def middle(samples, measure):
    return median(getattr(sample, measure) for sample in samples)


def report(words, ours, beside="", ratio="", target="", met=None):
    verdict = {None: "", True: ": met", False: ": MISSED"}[met]
    print(f"| {words} | {ours} | {beside} | {ratio} | {target}{verdict} |", flush=True)


def compare(row, ours, theirs):
    words, experiment, measure, peer, target = COMPARED[row]

    def shown(samples):
        figure = FORMATS[measure].format(middle(samples, measure))
        if experiment.endswith("commands"):
            return f"{figure} (the first {samples[0].seconds:.2f} s)"
        cpu = measure == "seconds" and middle(samples, "cpu_seconds")
        return f"{figure} (CPU {cpu:.2f} s)" if cpu else figure

    mine = ours[peer](experiment)
    if peer not in theirs:
        return report(words, shown(mine), "not run")
    other = theirs[peer](experiment)
    ratio = middle(mine, measure) / middle(other, measure)
    beside = f"{peer.title()}: {shown(other)}"
    return report(words, shown(mine), beside, f"{ratio:.3f}", f"≤ {target:.3g}", ratio <= target)


def initialize(bench, repeats):
    def answered(command):
        root, env = bench.project("small"), Stepstack(bench, "tools").environment(bench.new_home())
        start = time.perf_counter()
        with Client(root, env=env, command=command):
            return time.perf_counter() - start

    commands = (server_command(), [sys.executable, "-c", EMPTY_SERVER])
    pairs = [list(map(answered, commands)) for _ in range(1 + 3 * repeats)][1:]
    ours, empty = map(median, zip(*pairs, strict=True))
    figures = f"{ours:.2f} s", f"Empty pygls server: {empty:.2f} s", f"{ours / empty:.2f}"
    report("`initialize` answered", *figures, "≤ 1.2", ours <= 1.2 * empty)


def tenfold(ours):
    big, usual = (middle(ours(name), "seconds") for name in ("tenfold", "cold"))
    figures = f"{big:.2f} s", f"Django: {usual:.2f} s", f"{big / usual:.1f}"
    report("Start to the first request, ten Djangos, cold", *figures, "≤ 3", big <= 3 * usual)


def server(ours):
    seconds = middle(ours("server"), "seconds")
    words = "A new request in a running server, Django"
    report(words, f"{seconds:.3f} s", target="≤ 0.04 s", met=seconds <= 0.04)


def other_apis(bench, repeats):
    for api in ("responses", "anthropic"):
        samples = experiments(Stepstack(bench, "tools", api), repeats)("small")
        report(f"Start to the first request, `{api}` API", f"{middle(samples, 'seconds'):.2f} s")


def looks(bench):
    for name, samples in tool_calls.looks_and_edits(bench).items():
        seconds, slowest = middle(samples, "seconds"), max(each.seconds for each in samples)
        figure = f"{seconds:.3f} s (the slowest {slowest:.2f} s)"
        report(f"One {name} on Django, indexed", figure, target="≤ 0.05 s", met=seconds <= 0.05)


def long_run(bench):
    first, last = (
        f"{part.seconds * 1000:.1f} ms, {part.megabytes:.0f} MB"
        for part in tool_calls.long_run(bench)
    )
    report("A call in the last fifth of 1,000", last, f"The first fifth: {first}", target="Flat")


def refusal(bench):
    count = MAX_FILES + 1000
    root = write_project(bench.new_home(), {f"d{n // 500}/f{n}.py": "" for n in range(count)})
    command, env = Stepstack(bench, "tools").command(bench.new_home(), "Anything")
    start = time.perf_counter()
    done = subprocess.run(command, cwd=root, env=env, capture_output=True)
    if done.returncode != 2:
        sys.exit(f"{count:,} files were not refused:\n{done.stderr.decode()}")
    report(f"Refusing more than {MAX_FILES:,} files", f"{time.perf_counter() - start:.2f} s")


def main():
    alone = {
        "tenfold": lambda: tenfold(ours["codex"]),
        "server": lambda: server(ours["codex"]),
        "looks": lambda: looks(bench),
        "long-run": lambda: long_run(bench),
        "apis": lambda: other_apis(bench, options.repeats),
        "initialize": lambda: initialize(bench, options.repeats),
        "refusal": lambda: refusal(bench),
    }
    rows = [*COMPARED, *alone]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--aider-repeats", type=int, help="if not as many as --repeats")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()

    fetch_sdist(DJANGO)
    for peer in options.peers:
        PEERS[peer].install()
    if options.peers:
        leave_the_network()
    # An editable install has no bytecode until something writes it; pip's ordinary ones do.
    compileall.compile_dir(Path(stepstack.__file__).parent, quiet=1)
    print("| Measure | Stepstack | Beside | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bench = Bench(Path(folder).resolve())
        ours = {
            "codex": experiments(Stepstack(bench, "tools"), options.repeats),
            "aider": experiments(Stepstack(bench, "text"), options.repeats),
        }
        peers = {
            "codex": experiments(Codex(bench), options.repeats),
            "aider": experiments(Aider(bench), options.aider_repeats or options.repeats),
        }
        theirs = {peer: peers[peer] for peer in options.peers}
        with bench.endpoint:
            for row in options.rows:
                alone[row]() if row in alone else compare(row, ours, theirs)


if __name__ == "__main__":
    main()
