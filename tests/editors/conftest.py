from contextlib import ExitStack

import pytest

from tests.editors import shop
from tests.editors.neovim_plugin import with_plugin
from tests.support.endpoint import ScriptedEndpoint
from tests.support.projects import write_project


@pytest.fixture
def neovim(tmp_path):
    """Opens the shop's cart.py in Neovim with the plugin. Returns the editor and the endpoint."""
    with ExitStack() as stack:

        def start(replies=(), options="trusted = true", *, files=shop.FILES, configured=True):
            folder = write_project(tmp_path / "my shöp", files)
            endpoint = stack.enter_context(ScriptedEndpoint(replies))
            env = endpoint.env if configured else None
            editor = stack.enter_context(with_plugin(folder, options, env))
            editor.command("edit cart.py")
            return editor, endpoint

        yield start
