"""A long plan in a 4,096-token window: do time per step and memory stay flat?

python -m benchmarks.long_plan [STEPS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil

from stepstack.core.tokens import estimate_tokens
from tests.support.endpoint import ScriptedEndpoint

WINDOW = 4096


def main(steps: int) -> None:
    samples: list[tuple[float, int]] = []

    def model(prompt: str) -> str:
        instruction = prompt.rsplit("\n", 1)[-1]
        if not instruction.startswith("Add constant"):
            return "Constants were added to the part modules."
        samples.append((time.perf_counter(), psutil.Process(child.pid).memory_info().rss))
        number = int(instruction.split()[2])
        code = f"def constant_{number}():\n    return {number}"
        return f"Added it.\n\nparts/part_{number // 20}.py\n```python\n{code}\n```\n"

    with tempfile.TemporaryDirectory() as scratch, ScriptedEndpoint(model, WINDOW) as endpoint:
        project, plan = Path(scratch, "project"), Path(scratch, "plan.md")
        project.mkdir()
        (project / "main.py").write_text("print('parts')\n")
        lines = (f"- Add constant {n} to parts/part_{n // 20}.py\n" for n in range(steps))
        plan.write_text("".join(lines))
        child = subprocess.Popen(
            [sys.executable, "-m", "stepstack", "run", "Add the constants", "--plan", plan],
            cwd=project,
            env={**os.environ, **endpoint.env, "STEPSTACK_HOME": str(Path(scratch, "home"))},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        _, log = child.communicate()
        written = sum(file.read_text().count("def ") for file in project.glob("parts/*.py"))
    if child.returncode or written != steps:
        sys.exit(f"Only {written} of {steps} steps arrived:\n{log[-2000:]}")
    largest = max(
        estimate_tokens(prompt) + request["max_tokens"]
        for prompt, request in zip(endpoint.prompts, endpoint.requests, strict=True)
    )
    print(
        f"{steps} steps, {len(endpoint.prompts)} calls; prompt plus reply at most {largest} tokens"
    )
    tenth = steps // 10
    for start in range(0, steps, tenth):
        part = samples[start : start + tenth]
        gaps = [after[0] - before[0] for before, after in pairwise(part)]
        milliseconds, megabytes = statistics.median(gaps) * 1000, part[-1][1] / 1e6
        print(f"steps {start + 1:>5}+: {milliseconds:5.0f} ms a step, {megabytes:4.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
