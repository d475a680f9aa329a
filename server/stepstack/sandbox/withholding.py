"""The copy for a model's own command, whose output the model reads."""

import re
from dataclasses import replace

from stepstack.sandbox.interpreter import is_environment
from stepstack.sandbox.layout import Layout
from stepstack.sandbox.sources import Link
from stepstack.workspace.secret_files import is_secret_file
from stepstack.workspace.snapshot import Snapshot

_NEEDED_TO_RUN = re.compile(
    r"(^|/)(\.git|node_modules|[^/]+\.(egg|dist)-info)(/|$)"
    r"|(\.(so(\.\d+)*|pyd|dylib|dll|node|wasm)|version(__)?\.py|_pb2(_grpc)?\.pyi?)$"
)


def without_hidden_files(layout: Layout, tree: Snapshot) -> Layout:
    """Drops secret files, and ignored ones other than dependencies and what imports need."""
    environments = tuple(
        path.removesuffix("pyvenv.cfg") for path in layout.extras if path.endswith("/pyvenv.cfg")
    )
    extras = {
        path: source
        for path, source in layout.extras.items()
        if path.startswith(environments)
        or ((isinstance(source, Link) or _NEEDED_TO_RUN.search(path)) and not is_secret_file(path))
    }
    mounts = [
        mount
        for mount in layout.mounts
        if not mount.target.is_relative_to(tree.root)
        or mount.target != mount.source
        or is_environment(mount.target)
        or _NEEDED_TO_RUN.search(mount.target.name)
    ]
    withheld = list(filter(is_secret_file, tree.paths))
    return replace(layout, extras=extras, mounts=mounts, withheld=withheld)
