"""A whole run sends the prompts that the release sent, byte for byte, and ends as it did."""

import pytest

from tests.released.recordings import assert_as_released, load
from tests.released.runs import PROMPTS


@pytest.mark.parametrize("name", PROMPTS)
def test_run(name, tmp_path):
    assert_as_released(load(f"prompts/{name}"), PROMPTS[name].observe(tmp_path))
