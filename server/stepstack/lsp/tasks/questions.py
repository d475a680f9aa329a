"""Asks the user through a plugin, else a message box, else the `stepstack.answer` command."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from lsprotocol import types

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.runs import Question
from stepstack.lsp.editor.client import Editor, result_of
from stepstack.lsp.tasks.task import OpenQuestion, Task


def ask(editor: Editor, task: Task, question: Question, cancel: CancelToken) -> str | None:
    """Ask a question, and wait until it is answered or the task is cancelled."""
    asking = task.asking = OpenQuestion(question)
    task.changed.set()
    try:
        with cancel.on_cancel(lambda: _resolve(asking, None)):
            _present(editor, task.id, asking)
            reply = asking.answer.result()
        cancel.check()
        return reply
    finally:
        task.asking = None
        task.changed.set()


def answer(asking: OpenQuestion, value: str) -> None:
    """Answer an open question.

    A choice may be given in any case, by its beginning or by its number.
    """
    choices, given = asking.question.choices, value.strip().casefold()
    exact = _named_choices(asking.question, given)
    fitting = exact or [each for each in choices if given and each.casefold().startswith(given)]
    if choices and len(fitting) != 1:
        raise UsageError(f"Answer with one of: {', '.join(choices)}.")
    _resolve(asking, fitting[0] if choices else value)


def is_answer(question: Question, words: str) -> bool:
    """Return whether a message in a chat answers the question. A choice must be given in full."""
    given = words.strip().casefold()
    return bool(given) and (not question.choices or bool(_named_choices(question, given)))


def _named_choices(question: Question, given: str) -> list[str]:
    numbered = enumerate(question.choices, 1)
    return [each for number, each in numbered if given in (each.casefold(), str(number))]


def ask_plugin(
    editor: Editor, run: str | None, question: Question, default: str = ""
) -> Future[Any]:
    fields = {"text": question.text, "choices": list(question.choices), "default": default}
    return editor.request("stepstack/ask", {"run": run, **fields})


def _present(editor: Editor, run: str, asking: OpenQuestion) -> None:
    question = asking.question

    def take(reply: Future[Any]) -> None:
        result = result_of(reply)
        value = result.title if isinstance(result, types.MessageActionItem) else result
        if isinstance(value, str) and (value in question.choices or not question.choices):
            _resolve(asking, value)
        elif not editor.options.plugin and not asking.answer.done():
            editor.tell(f"{question.text} Answer with a code action.", types.MessageType.Warning)

    if editor.options.plugin:
        ask_plugin(editor, run, question).add_done_callback(take)
    elif question.choices:
        actions = [types.MessageActionItem(choice) for choice in question.choices]
        params = types.ShowMessageRequestParams(types.MessageType.Info, question.text, actions)
        editor.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params).add_done_callback(take)
    else:
        text = f"{question.text} Answer with the command stepstack.answer."
        editor.tell(text, types.MessageType.Warning)


def _resolve(asking: OpenQuestion, value: str | None) -> None:
    with suppress(InvalidStateError):  # Another route was first.
        asking.answer.set_result(value)
