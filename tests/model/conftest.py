from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.chat import Message
from stepstack.core.events import Notice
from stepstack.core.settings import Folders, Settings
from stepstack.model.connect import open_model
from tests.support.endpoint import MODEL, ScriptedEndpoint


class Impatient(CancelToken):
    """Notes each pause instead of waiting through it."""

    def __init__(self):
        super().__init__()
        self.pauses = []

    def sleep(self, seconds):
        self.pauses.append(seconds)
        self.check()


@dataclass
class Chat:
    model: object
    endpoint: ScriptedEndpoint | None = None
    cancel: Impatient = field(default_factory=Impatient)
    events: list = field(default_factory=list)

    def ask(self, prompt="Hello", opening="", **options):
        messages = [Message("system", "Be brief."), Message("user", prompt)]
        messages += [Message("assistant", opening)] if opening else []
        usual = {"max_tokens": 1000, "temperature": 0, "cancel": self.cancel}
        return self.model.complete(messages, **usual | {"emit": self.events.append} | options)

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path / "config", tmp_path / "state", tmp_path / "cache")


@pytest.fixture
def chat_with(folders):
    """Opens a model on a script, on an endpoint that is already running, or on nothing."""
    with ExitStack() as stack:

        def opened(script=None, window=None, routes=None, scrub=str, **settings):
            endpoint = script
            if isinstance(script, list) or callable(script):
                endpoint = stack.enter_context(ScriptedEndpoint(script, window, routes=routes))
            usual = {"base_url": endpoint.url, "model": MODEL} if endpoint else {}
            model = open_model(Settings(folders, **usual | settings), scrub)
            return Chat(stack.enter_context(closing(model)), endpoint)

        yield opened
