"""The files that Stepstack writes itself: a fixture for the tests, and a service without routes.

A small model rarely gets sockets, ports and headers right, and no requirement is about them.
"""

import json
import re

from stepstack.core.changes import Contents
from stepstack.strategies.domain import Domain
from stepstack.strategies.small.features.specification import Specification
from stepstack.workspace.snapshot import Snapshot

_PORT_ALONE = re.compile(r"(?:(--?[a-z][\w-]*)[ =])?PORT")
_NAMED_PORT = re.compile(r"(?i)(?:port[ =]|localhost:|\.\d:|\.py )([1-9]\d{1,4})\b")


def starting_files(domain: Domain, specification: Specification, tree: Snapshot) -> Contents:
    """Return those that the tree does not have yet."""
    texts = {
        "conftest.py": _fixture(domain, specification),
        specification.path: _service(domain, specification),
    }
    return {
        path: f"{text}\n".encode()
        for path, text in texts.items()
        if text and path not in tree.paths
    }


def _fixture(domain: Domain, specification: Specification) -> str:
    if specification.kind == "library":
        return ""
    script, arguments = map(json.dumps, (specification.path, specification.command.arguments))
    return domain.render(f"fixture_{specification.kind}.txt", script=script, arguments=arguments)


def _service(domain: Domain, specification: Specification) -> str:
    overview = specification.overview
    arguments = _PORT_ALONE.fullmatch(" ".join(specification.command.arguments))
    speaks_json = re.search(r"(?i)\bjson\b|\{\"", " ".join([overview, *specification.requirements]))
    if (
        specification.kind != "service"
        or specification.names_a_framework
        or not (arguments and speaks_json)
    ):
        return ""
    port = _NAMED_PORT.search(overview)
    host = "0.0.0.0" if "0.0.0.0" in overview else "127.0.0.1"
    return domain.render(
        "starter_service.txt", flag=arguments[1], port=port[1] if port else 8000, host=host
    )
