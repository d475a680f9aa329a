"""Feeds random input to one of the parsers that we wrote, and reports tracebacks and hangs.

python -m benchmarks.fuzz TARGET [--seconds 600] [--out FOLDER]
python -m benchmarks.fuzz TARGET --replay FILE

It needs `pip install atheris`, which exists for Linux and macOS. The first inputs are the strings
in the target's tests, and atheris changes them to reach new code. Text between two `\\x01` bytes is
repeated many times, which brings out deep recursion and quadratic time.

An input fails if it raises anything but a StepstackError, or passes the cap on processor time or
memory. One input of each kind of failure is saved, and the exit status is then 1.
"""

import argparse
import ast
import json
import os
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

TESTS = Path(__file__).parent.parent / "tests"
SECONDS_AN_INPUT = 10
MEMORY = 2 * 1024**3
LONGEST = 2048
REPEATS = 600
CALLS = (
    *('edit\n{"path": "a.py", "old": "1", "new": "2", "all": true}', "edit\na.md\x02one\x02two"),
    *('read\n{"path": "shop/cart.py", "start": 2, "end": "4"}', 'read\n{"symbol": "Cart.add"}'),
    *("write\na.py\x02y = 2", "patch\na.py\n```\nx = 2\n```\x02", "search\nx =.*\x02**/*.py"),
    *("files\n*.{py,md}\x02", "rename\nCart.add\x02put"),
    *("move\nshop/cart.py\x02bag.py", "delete\na.md\x02"),
)

Target = Callable[[str], object]


class TooSlow(BaseException):
    """An input passed the cap on processor time. No parser may catch this."""


def project(files: dict[str, str]):
    from stepstack.workspace.workspace import Workspace

    empty = Workspace(Path(tempfile.mkdtemp(prefix="fuzz-"))).snapshot()
    return empty.with_changes({path: text.encode() for path, text in files.items()})


def replies() -> Target:
    from stepstack.edits.apply.apply_reply import Scope, apply_reply
    from stepstack.edits.parse.reply import parse_reply
    from tests.edits.definitions.test_other_languages import FILES
    from tests.edits.replies import CART, TWO

    texts = {"a.md": "# A\n\none\n", "a.yml": "a: 1\nb: 2\n", "a.rb": "def f\n  1\nend\n"}
    tree = project({"a.py": f"x = 1\n{TWO}", "cart.py": CART, **texts, **FILES})
    return lambda text: apply_reply(parse_reply(text), tree, Scope())


def plans() -> Target:
    from stepstack.plan.document import render_document, request_in, step_lines
    from stepstack.plan.language import parse_plan
    from stepstack.plan.plan_interpreter import Execution

    def run(text: str) -> None:
        request_in(text), step_lines(text)
        plan = parse_plan(text)
        plan.preview(), plan.size, plan.source
        execution = Execution(plan)
        for answer in (None, ["a.py", "b.py"], "text", None, 3):
            if execution.next(answer) is None:
                break
            render_document("", (), execution.remaining())

    return run


def shell_scripts() -> Target:
    from stepstack.scripts.check.script_checker import check_script

    train = (
        "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('data')\n"
        "parser.add_argument('--lr', type=float)\nparser.add_argument('--mode', choices=['a'])\n"
        "parser.parse_args()\n"
    )
    tree = project({"train.py": train, "pkg/__main__.py": train, "other.sh": "python train.py\n"})
    return lambda text: check_script(tree, "run.sh", text)


def test_output() -> Target:
    from stepstack.checks.command_output import CommandOutput
    from stepstack.checks.tests.command_report import run_from_output

    tree = project({"a.py": "x = 1\n", "a_test.go": "package a\n", "test/a.test.js": "f();\n"})

    def run(text: str) -> None:
        output = CommandOutput("tests", text, 1, False, tree, (tree.root,))
        run_from_output(output, ()), output.finding()

    return run


def tool_arguments() -> Target:
    """Read a call and make it, with the tools that need nothing but a snapshot.

    An input is a tool's name and a newline, then JSON, or values between `\\x02` bytes.
    """
    from stepstack.core.cancel import CancelToken
    from stepstack.tools import edit, find, read, refactoring
    from stepstack.tools.arguments import call_label, read_arguments
    from stepstack.tools.tool_protocol import ToolContext
    from tests.edits.replies import CART

    files = {"a.py": "x = 1\n", "shop/cart.py": CART, "a.md": "# A\r\n\r\none"}
    tree = project(files)
    kinds = (
        *(edit.EditTool, edit.WriteTool, edit.PatchTool, read.ReadTool, read.SearchTool),
        *(find.FilesTool, refactoring.RenameTool, refactoring.MoveTool),
        refactoring.DeleteTool,
    )
    tools = {kind.spec.name: kind() for kind in kinds}
    context = Mock(
        ToolContext,
        caller="model",
        label="call",
        cancel=CancelToken(),
        files_read=files,
        result_tokens=2000,
    )

    def run(text: str) -> None:
        name, _, written = text.partition("\n")
        tool = tools.get(name, tools["edit"])
        if "\x02" in written:
            written = json.dumps(
                dict(zip(tool.spec.parameters, written.split("\x02"), strict=False))
            )
        call_label(name, written)
        tool.run(read_arguments(tool.spec, written), tree, context)

    return run


TARGETS: dict[str, tuple[Callable[[], Target], str]] = {
    "replies": (replies, "edits"),
    "plans": (plans, "plan"),
    "shell-scripts": (shell_scripts, "scripts/check"),
    "test-output": (test_output, "checks"),
    "tool-arguments": (tool_arguments, "tools"),
}
"""By name: what sets the target up, and the folder of tests whose strings are its first inputs."""


def first_inputs(name: str) -> Iterator[str]:
    if name == "replies":
        from tests.edits.test_properties import REPLIES

        yield from REPLIES
    if name == "tool-arguments":
        yield from CALLS
    for file in sorted((TESTS / TARGETS[name][1]).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
    yield from (f"\x01{piece}\x01" for piece in ("a", "(", " ", "a\n", "a | ", "- a\n", "`"))


def text_of(data: bytes) -> str:
    text = data.decode("utf-8", "replace")
    return re.sub("\x01([^\x01]{1,40})\x01", lambda piece: piece[1] * REPEATS, text, count=2)


def run_one(target: Target, data: bytes) -> None:
    from stepstack.core.errors import StepstackError

    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_AN_INPUT)
    try:
        with suppress(StepstackError):
            target(text_of(data))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def fuzz(name: str, seconds: float, out: Path) -> None:
    import atheris

    with atheris.instrument_imports(include=["stepstack"]):
        target = TARGETS[name][0]()
    corpus = out / f"{name}-corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(dict.fromkeys(first_inputs(name))):
        (corpus / f"first-{number}").write_bytes(text.encode("utf-8", "replace"))
    failures: set[str] = set()
    count, deadline, start = 0, time.monotonic() + seconds, time.process_time()

    def try_input(data: bytes) -> None:
        nonlocal count
        count += 1
        try:
            run_one(target, data)
        except (Exception, TooSlow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((f for f in reversed(frames) if "stepstack" in f.filename), frames[-1])
            kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.name.strip('<>')}"
            if kind not in failures:
                failures.add(kind)
                (out / f"{name}-{kind}").write_bytes(data)
                print(f"Failed: {out / f'{name}-{kind}'}", flush=True)
        if time.monotonic() > deadline:
            used = time.process_time() - start
            print(f"{name}: {count:,} inputs in {used:.0f} processor seconds, ", end="")
            print(f"{len(failures)} kinds of failure", flush=True)
            os._exit(bool(failures))  # The fuzzer's loop never returns.

    # The fuzzer's own, longer timeout catches native code, which Python's signals cannot stop.
    options = [f"-max_len={LONGEST}", "-seed=1", "-timeout=300", f"-artifact_prefix={out}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options, "-verbosity=0"], try_input)
    atheris.Fuzz()


def _too_slow(*_: object) -> None:
    raise TooSlow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "stepstack-fuzz"))
    parser.add_argument("--replay", type=Path, help="run one saved input, and show its traceback")
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _too_slow)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    if options.replay:
        run_one(TARGETS[options.target][0](), options.replay.read_bytes())
    else:
        fuzz(options.target, options.seconds, options.out)


if __name__ == "__main__":
    main()
