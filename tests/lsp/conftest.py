from contextlib import ExitStack

import pytest

from tests.lsp.client import Client
from tests.lsp.shop import CART
from tests.support.endpoint import ScriptedEndpoint
from tests.support.projects import write_project


@pytest.fixture
def start(tmp_path):
    """Starts a server on a project, with an endpoint that is the client's `.endpoint`."""
    with ExitStack() as stack:
        clients = []

        def start(replies=(), files=None, *, root=None, env=None, **arguments):
            files = {"cart.py": CART} if files is None else files
            root = write_project(root or tmp_path / "my café", files)
            endpoint = stack.enter_context(ScriptedEndpoint(replies))
            env = endpoint.env if env is None else env
            client = stack.enter_context(Client(root, env=env, **arguments))
            client.endpoint = endpoint
            clients.append(client)
            return client

        yield start
        for client in clients:
            assert "Traceback" not in client.log(), client.log()
