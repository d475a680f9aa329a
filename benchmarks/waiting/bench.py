"""The endpoint, the projects and the processes of the benchmark."""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import aider_peer
from benchmarks.sdists import fetch_sdist
from benchmarks.waiting.tasks import SMALL_PROJECT
from tests.support.endpoint import ScriptedEndpoint
from tests.support.projects import write_project

WINDOW = 32_768
PATIENCE = 900
DJANGO = "django==5.2"


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float = 0
    megabytes: float = 0
    characters: int = 0
    kilobytes: float = 0


class Bench:
    """The endpoint and the projects, which are made when first needed."""

    def __init__(self, folder):
        self.folder = folder
        self.endpoint = ScriptedEndpoint(self._answer, WINDOW)
        self.asked = threading.Event()
        self.asked_at, self.prompt, self.body, self.reply = 0.0, "", {}, ""

    def _answer(self, prompt):
        if not self.asked.is_set():
            self.asked_at, self.prompt = time.perf_counter(), prompt
            self.body = self.endpoint.requests[-1]
            self.asked.set()
        return self.reply

    def expect(self, reply):
        """Answer with this from now on. It may be a function of the prompt."""
        self.reply = reply
        self.endpoint.requests.clear()
        self.endpoint.prompts.clear()
        self.asked.clear()

    def new_home(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def project(self, name):
        root = self.folder / name
        if not root.exists():
            if name == "small":
                write_project(root, SMALL_PROJECT)
            else:
                for copy in ["."] if name == "django" else [f"copy{n}" for n in range(10)]:
                    shutil.copytree(fetch_sdist(DJANGO), root / copy)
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
    """Run the command until its first model request, or to the end."""
    start, peak, cpu = time.perf_counter(), 0, 0.0
    with started(command, root, env) as process:
        while process.poll() is None and time.perf_counter() < start + PATIENCE:
            asked = bench.asked.is_set()
            with suppress(psutil.Error):
                members = family(process)
                peak = max(peak, sum(member.memory_info().rss for member in members))
                cpu = max(cpu, sum(sum(member.cpu_times()[:4]) for member in members))
            if asked and not to_the_end:
                break
            # Listing a family is costly enough to slow it down, so timed runs look less often.
            time.sleep(0.03) if to_the_end else bench.asked.wait(0.5)
        if not bench.asked.is_set() or (to_the_end and process.poll() != 0):
            raise RuntimeError(f"{command[0]} did not get as far as it should.")
    size = len(json.dumps(bench.body, separators=(",", ":"), ensure_ascii=False).encode())
    return Sample(bench.asked_at - start, cpu, peak / 1e6, len(bench.prompt), size / 1000)
