"""The comparison allows additions and the planned rewording, and nothing else."""

import pytest

from tests.released.recordings import differences


@pytest.mark.parametrize(
    ("released", "now"),
    [
        ({"usage": {"tokens": 1}}, {"usage": {"tokens": 1, "cached": 0}, "evidence": None}),
        ({"reason": "Mend the plan; it was cured."}, {"reason": "Fix the plan; it was fixed."}),
        ({"reason": "2 tests passed."}, {"reason": "2 tests passed. One is new."}),
    ],
)
def test_allowed(released, now):
    assert not list(differences(released, now))


@pytest.mark.parametrize(
    ("released", "now"),
    [
        ({"question": None}, {}),
        ({"undone": False}, {"undone": 0}),
        ({"changed": ["a"]}, {"changed": ["a", "b"]}),
        ({"reason": "2 tests passed."}, {"reason": "3 tests passed."}),
        ({"reason": "2 tests passed."}, {"reason": "12 tests passed."}),
        ({"reason": ""}, {"reason": "Failed."}),
        ({"prompts": [{"content": "mend it"}]}, {"prompts": [{"content": "fix it"}]}),
        ({"prompts": [{"content": "a\n"}]}, {"prompts": [{"content": "a"}]}),
        ({"files": {"a": ""}}, {"files": {"a": "", "stray": ""}}),
    ],
)
def test_caught(released, now):
    assert list(differences(released, now))
