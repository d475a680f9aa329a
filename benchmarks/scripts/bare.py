"""The baseline: the request and the project's name, with nothing read from the repository."""

from benchmarks.scripts.cases import Case, Suite
from stepstack.core.cancel import CancelToken
from stepstack.core.chat import Message
from stepstack.model.protocol import Model
from stepstack.scripts.write.candidate import has_script

_RULES = (
    "You write a short script that does what the user asks. It runs in the root of a project's"
    " repository. The project is installed, and there is no network, so install nothing."
    " Reply with one fenced code block, bash or python, with no comments and no explanation."
)


def bare_reply(model: Model, suite: Suite, case: Case) -> str:
    messages = [
        Message("system", _RULES),
        Message("user", f"The project is {suite.name} from PyPI. Use it.\n\nRequest: {case.text}"),
    ]
    return model.complete(
        messages,
        max_tokens=300,
        temperature=0,
        cancel=CancelToken(),
        emit=lambda event: None,
        stop=has_script,
    ).text
