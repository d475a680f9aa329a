import pytest

from stepstack.core.errors import UsageError


def test_a_huge_request_is_refused_before_it_is_stored(scenario):
    case = scenario()
    with pytest.raises(UsageError, match="over 5,000,000 characters"):
        case.run("word " * 3_000_000)
    assert case.json("log")[1] == {"runs": []}


def test_a_request_beyond_the_window_is_refused_before_it_is_read(scenario, monkeypatch):
    monkeypatch.setattr("stepstack.engine.execute.goals_in", None)
    report = scenario(window=8192).run("Fix test_add. " * 100_000)
    assert report.stop_code == "setup" and "too long for the model's window" in report.reason


def test_input_past_the_limit_is_refused_and_not_cut(scenario):
    result = scenario().cli("apply", "-", stdin=" " * 16_000_000 + "x")
    assert result.returncode == 2 and "over 16,000,000 bytes" in result.stderr
