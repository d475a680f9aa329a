from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.events import Notice, TextDelta, TextRetracted
from stepstack.core.messages import Message, ModelRequest, ToolResult, ToolSchema
from stepstack.core.settings import Folders, Settings
from stepstack.model.connect import open_model
from tests.support.endpoint import MODEL, ScriptedEndpoint

READ = ToolSchema(
    "read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)
START = (Message.of("system", "Be brief."), Message.of("user", "Hello"))


def results_for(turn):
    results = [ToolResult(call.id, call.name, f"result of {call.name}") for call in turn.tool_calls]
    return [Message("tool", (result,)) for result in results]


def shown(events, reasoning=False):
    """Return the text that a front end would have on its screen after these events."""
    text = ""
    for event in events:
        if isinstance(event, TextRetracted):
            text = ""
        elif isinstance(event, TextDelta) and event.reasoning == reasoning:
            text += event.text
    return text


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
        messages = [Message.of("system", "Be brief."), Message.of("user", prompt)]
        messages += [Message.of("assistant", opening)] if opening else []
        emit, cancel = options.pop("emit", self.events.append), options.pop("cancel", self.cancel)
        request = ModelRequest(messages, **{"max_tokens": 1000, "temperature": 0} | options)
        return self.model.complete(request, emit, cancel)

    def send(self, messages, max_tokens=1000):
        request = ModelRequest(messages, max_tokens, tools=[READ])
        return self.model.complete(request, self.events.append, self.cancel)

    def converse(self, messages=START):
        """Answer the model's tool calls until it makes none, and return its last completion."""
        while (completion := self.send(messages)).message.tool_calls:
            messages = [*messages, completion.message, *results_for(completion.message)]
        return completion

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
