"""How each tool is started, and asked for something."""

import os
import shutil
import subprocess
import sys
import time

from benchmarks import aider_peer, codex_peer
from benchmarks.waiting.bench import PATIENCE, WINDOW, Sample, started, watch
from benchmarks.waiting.tasks import NO_CHANGE
from tests.lsp.client import Client
from tests.support.endpoint import MODEL, tool
from tests.support.neovim import server_command

NOTHING = "Nothing needs to change."


class Stepstack:
    name = "Stepstack"

    def __init__(self, bench, protocol, api="chat"):
        self.bench, self.protocol, self.api = bench, protocol, api
        self.no_change = NO_CHANGE if protocol == "text" else tool("answer", value=NOTHING)

    def environment(self, home):
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("STEPSTACK", "OPENAI"))
        }
        ours = {"HOME": str(home), "PROTOCOL": self.protocol, "API": self.api}
        return inherited | self.bench.endpoint.env | {f"STEPSTACK_{k}": v for k, v in ours.items()}

    def command(self, home, request, *options):
        command = [server_command()[0], "run", "--dry-run", "--yes", *options, request]
        return command, self.environment(home)

    def shell_call(self, command):
        return tool("run", command=command)

    def run(self, project, task, home, to_the_end=False):
        bench = self.bench
        bench.expect(task.reply if to_the_end else self.no_change)
        command, env = self.command(home, task.request)
        sample = watch(bench, command, bench.project(project), env, to_the_end)
        self._check_context(task)
        return sample

    def index(self, root, home):
        """Fill the cache of the project's index."""
        command = [server_command()[0], "context", "anything"]
        subprocess.run(
            command, cwd=root, env=self.environment(home), check=True, capture_output=True
        )

    def serve(self, home, tasks):
        bench = self.bench
        self.index(bench.project("django"), home)
        with Client(bench.project("django"), env=self.environment(home)) as client:
            for task in tasks:
                bench.expect(self.no_change)
                start = time.perf_counter()
                client.finish("run", task.request)
                self._check_context(task)
                yield Sample(bench.asked_at - start)

    def _check_context(self, task):
        """A model without tools cannot look for the code, so its first prompt must hold it."""
        prompt = self.bench.prompt
        if self.protocol == "text" and not (task.path in prompt and task.code in prompt):
            sys.exit(f"The prompt for {task.request!r} lacks the code in {task.path}:\n{prompt}")


class Codex:
    name = "Codex"
    no_change = NOTHING

    def __init__(self, bench):
        self.bench = bench

    def command(self, home, request):
        command, env = codex_peer.prepare(home, self.bench.endpoint.url, MODEL, WINDOW)
        return [*command, request], env

    def shell_call(self, command):
        return tool("exec_command", cmd=command)

    def run(self, project, task, home, to_the_end=False):
        self.bench.expect(NOTHING)
        command, env = self.command(home, task.request)
        return watch(self.bench, command, self.bench.project(project), env, to_the_end)


class Aider:
    name = "Aider"

    def __init__(self, bench):
        self.bench = bench

    def _command(self, home):
        aider = aider_peer.prepare(home, self.bench.endpoint.url, MODEL, WINDOW)
        return [*aider.command, "--map-tokens=4096", "--edit-format=diff", "--dry-run"], aider.env

    def run(self, project, task, home, to_the_end=False):
        """It is told which file to change only in the small project, whose prompt is measured."""
        root = self.bench.project(project)
        if not any(home.iterdir()):
            for tags in root.glob(".aider.tags.cache.*"):
                shutil.rmtree(tags)
        command, env = self._command(home)
        command += ["--message", task.request, *([task.path] if project == "small" else [])]
        self.bench.expect(NOTHING)
        return watch(self.bench, command, root, env, to_the_end)

    def serve(self, home, tasks):
        bench, (command, env) = self.bench, self._command(home)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with started(command, bench.project("django"), env, **pipes) as process:
            for task in tasks:
                printed = b""
                while not printed.endswith(b"\ndiff> "):
                    if not (more := process.stdout.read(4096)):
                        raise RuntimeError("Aider ended instead of asking for a request.")
                    printed += more
                bench.expect(NOTHING)
                start = time.perf_counter()
                process.stdin.write(f"{task.request}\n".encode())
                if not bench.asked.wait(PATIENCE):
                    raise RuntimeError("Aider asked the model nothing.")
                yield Sample(bench.asked_at - start)
