"""The baseline: the request and the project's name, with nothing read from the repository."""

from benchmarks.scripts.cases import Case, Suite
from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Message, ModelRequest
from stepstack.model.model_protocol import Model
from stepstack.scripts.write.candidate import has_script

_RULES = (
    "You write a short script that does what the user asks. It runs in the root of a project's"
    " repository. The project is installed, and there is no network, so install nothing."
    " Reply with one fenced code block, bash or python, with no comments and no explanation."
)


def bare_reply(model: Model, suite: Suite, case: Case) -> str:
    messages = [
        Message.of("system", _RULES),
        Message.of(
            "user", f"The project is {suite.name} from PyPI. Use it.\n\nRequest: {case.text}"
        ),
    ]
    return model.complete(
        ModelRequest(messages, 300, 0, stop=has_script), lambda event: None, CancelToken()
    ).text
