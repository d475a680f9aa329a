import pytest

from tests.edits.replies import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
