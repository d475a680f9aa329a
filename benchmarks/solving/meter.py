"""A loopback endpoint in front of the real one. It holds every contender to the same calls."""

from contextlib import ExitStack
from pathlib import Path

import openai

from tests.support.endpoint import ScriptedEndpoint, Stream, error

MOST_CALLS = 4


class Meter(ExitStack):
    def __init__(self, client: openai.OpenAI, model: str, window: int, log: Path) -> None:
        super().__init__()
        self.model, self.window = model, window
        self.calls = self.tokens = 0
        self._client, self._log = client, log
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("")
        routes = {"/v1/models": {"object": "list", "data": [{"id": model, "object": "model"}]}}
        self._endpoint = self.enter_context(ScriptedEndpoint(self._answer, routes=routes))
        self.url = self._endpoint.url

    def _answer(self, prompt: str) -> object:
        if self.calls == MOST_CALLS:
            return error(400, "The calls for this task are spent.")
        self.calls += 1
        body = self._endpoint.requests[-1]
        try:
            response = self._client.chat.completions.create(
                model=self.model,
                messages=body["messages"],
                temperature=body.get("temperature", 0),
                max_tokens=body.get("max_tokens") or body.get("max_completion_tokens"),
            )
        except openai.BadRequestError as refusal:
            return error(400, refusal.message)
        choice = response.choices[0]
        self.tokens += response.usage.total_tokens
        with self._log.open("a", encoding="utf-8") as log:
            log.write(f"{prompt}\n{'-' * 80}\n{choice.message.content}\n{'=' * 80}\n")
        usage = response.usage.model_dump(exclude_none=True)
        return Stream(choice.message.content or "", choice.finish_reason, usage)
