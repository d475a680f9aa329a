import pytest

from stepstack.context.index.project_index import Index
from stepstack.context.index.query import Query
from stepstack.context.render.selection import select
from stepstack.core.cancel import CancelToken
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


class Indexed:
    """A project on disk with its index."""

    def __init__(self, folder, files):
        self.root = write_project(folder / "project", files)
        self.cache = folder / "cache"
        self.workspace = Workspace(self.root)
        self.tree = self.workspace.snapshot()
        self.index = Index(self.cache)

    def rank(self, text, **fields):
        return self.index.rank(self.tree, Query(text, **fields), CancelToken())

    def select(self, text, budget=6000, **fields):
        return select(self.index, self.tree, Query(text, **fields), budget, CancelToken())


@pytest.fixture
def indexed(tmp_path):
    return lambda files: Indexed(tmp_path, files)
