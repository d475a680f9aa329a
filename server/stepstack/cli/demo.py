"""The `demo` command, which runs a real request on a copy of a small bundled project."""

import shutil
import tempfile
from pathlib import Path

from stepstack.app.settings import OPENAI_URL, load_settings
from stepstack.cli.output import execute, print_result
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.runs import Request
from stepstack.core.settings import LOCAL_MODEL

EXAMPLE = Path(__file__).parent / "demo_project"
REQUEST = """Finish the shop so that the tests pass:
1. In shop/prices.py, implement discounted.
2. In shop/cart.py, fix Cart.total, which ignores the quantities.
3. In shop/receipt.py, implement receipt."""


def needs_embedded_model() -> bool:
    """Return whether the demo must use the embedded model, as no endpoint is set up."""
    settings = load_settings(EXAMPLE, {})
    only_a_key = settings.base_url == OPENAI_URL and not settings.model
    return settings.model == LOCAL_MODEL or not settings.base_url or only_a_key


@project_command("demo")
def demo(terminal: Terminal) -> int:
    """Run a real request on a bundled example, in a temporary folder."""
    terminal.folder = Path(tempfile.mkdtemp(prefix="stepstack-demo-"))
    shutil.copytree(
        EXAMPLE, terminal.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    if needs_embedded_model():
        terminal.overrides["model"] = LOCAL_MODEL
    settings = terminal.project.settings
    embedded = settings.model == LOCAL_MODEL
    model = f"{settings.local_model}, embedded" if embedded else settings.base_url
    lines = [f"Project: {terminal.folder}", f"Model: {model}"]
    terminal.err.print("\n".join([*lines, "", REQUEST, ""]), soft_wrap=True)
    return print_result(terminal, execute(terminal, terminal.project.start(Request(REQUEST))))
