"""A journal that the release wrote shows, exports, resumes, accepts and undoes as it did."""

import pytest

from tests.released.journals import JOURNALS, act, look
from tests.released.recordings import assert_as_released, load


@pytest.mark.parametrize("name", JOURNALS)
def test_show_log_and_export(name, tmp_path):
    released = load(f"journals/{name}")
    assert_as_released(released["look"], look(name, released["files"], tmp_path))


@pytest.mark.parametrize(
    ("name", "action"), [(name, action) for name in JOURNALS for action in JOURNALS[name].actions]
)
def test_command(name, action, tmp_path):
    released = load(f"journals/{name}")
    assert_as_released(released[action], act(name, released["files"], action, tmp_path))
