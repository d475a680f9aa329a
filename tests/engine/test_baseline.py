import threading

import pytest

from stepstack.core.errors import SetupError
from stepstack.engine.baseline import once_sent


def test_the_baseline_starts_once_while_the_model_is_still_answering():
    starts = threading.Semaphore(0)
    with once_sent(starts.release):
        assert starts.acquire(timeout=120)
    assert not starts.acquire(blocking=False)


def test_it_also_starts_if_the_model_answers_at_once():
    starts = []
    with once_sent(lambda: starts.append(1)):
        pass
    assert starts == [1]


def test_an_error_in_starting_reaches_the_run():
    tried = threading.Event()

    def start():
        tried.set()
        raise SetupError("Broken settings.")

    with pytest.raises(SetupError, match="Broken"), once_sent(start):
        assert tried.wait(120)
