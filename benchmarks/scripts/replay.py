"""A model that remembers its replies on disk, so that arms share calls and a run can resume."""

import hashlib
import json
from collections import Counter
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.findings import SetupNote
from stepstack.core.messages import Completion, Message, ModelRequest, Usage
from stepstack.model.model_protocol import Emit, Model
from stepstack.model.profile import ModelProfile

FORMAT_VERSION = 1


class ReplayingModel:
    """The nth identical request gets the nth stored reply, so samples stay independent."""

    def __init__(self, model: Model, folder: Path) -> None:
        self._model = model
        self._folder = folder
        self._asked: Counter[str] = Counter()
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def window(self) -> int:
        return self._model.window

    def describe(self) -> list[SetupNote]:
        return self._model.describe()

    @property
    def profile(self) -> ModelProfile:
        return self._model.profile

    def warm(self) -> None:
        self._model.warm()

    def close(self) -> None:
        """The wrapped model belongs to the caller."""

    def complete(self, request: ModelRequest, emit: Emit, cancel: CancelToken) -> Completion:
        said = [(message.role, message.text) for message in request.messages]
        asked = json.dumps([FORMAT_VERSION, self.name, said, request.temperature])
        self._asked[asked] += 1
        key = hashlib.sha256(f"{asked}{self._asked[asked]}".encode()).hexdigest()
        path = self._folder / f"{key}.json"
        if not path.exists():
            reply = self._model.complete(request, emit, cancel)
            usage = [reply.usage.prompt_tokens, reply.usage.completion_tokens]
            record = {"asked": said, "text": reply.text, "usage": usage, "cut": reply.truncated}
            partial = path.with_suffix(".part")
            partial.write_text(json.dumps(record), encoding="utf-8")
            partial.replace(path)
        stored = json.loads(path.read_text(encoding="utf-8"))
        return Completion(
            Message.of("assistant", stored["text"]), Usage(*stored["usage"]), stored["cut"]
        )
