"""The command line, the Python API and the language server offer at least what they did."""

import pytest

import stepstack
from tests.released.recordings import assert_as_released, load
from tests.released.surface import SURFACE


@pytest.mark.parametrize("name", SURFACE)
def test_surface(name, tmp_path):
    assert_as_released(load(f"surface/{name}"), SURFACE[name](tmp_path))


def test_wrong_input_raises_the_public_error(tmp_path):
    with pytest.raises(stepstack.StepstackError):
        stepstack.resume(root=tmp_path)
