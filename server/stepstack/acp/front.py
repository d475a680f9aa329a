"""Passes the engine's questions and deliveries on to the editor."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from acp import schema

from stepstack.acp.delivery import deliver
from stepstack.acp.session import Session
from stepstack.acp.tool_calls import question_fields
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.errors import SetupError
from stepstack.core.events import Event
from stepstack.core.runs import Question
from stepstack.core.transcript import QuestionItem


class SessionFront:
    def __init__(self, session: Session) -> None:
        self._session = session

    def emit(self, event: Event) -> None:
        """Do nothing, since the session's view follows the transcript."""

    def ask(self, question: Question, cancel: CancelToken) -> str | None:
        """Ask for a choice. A free question ends the turn, and the next prompt answers it."""
        shown = self._session.view.question
        return self._choose(shown, cancel) if shown and question.choices else None

    def deliver(self, changes: Sequence[FileChange], label: str) -> None:
        session = self._session
        for note in deliver(session.buffers, changes, session.project.state_folder):
            session.view.say(note)

    def require_trust(self, cancel: CancelToken) -> None:
        """Ask for trust if it is missing. Call this before anything runs the project's code."""
        project = self._session.project
        while question := project.trust_question():
            if not question.is_consent(self._show_and_choose(question, cancel) or ""):
                raise SetupError(
                    "Nothing was run, because the folder is not trusted. Send the message again "
                    "and trust it, or run `stepstack trust` in it."
                )
            # Commands that changed while the question was open have not been agreed to.
            if project.trust_question() == question:
                project.trust()

    def _show_and_choose(self, question: Question, cancel: CancelToken) -> str | None:
        item = QuestionItem(
            secrets.token_hex(6), "", question.text, question.choices, question.kind
        )
        view, answer = self._session.view, None
        view.show_call(**question_fields(item))
        try:
            answer = self._choose(item, cancel)
            return answer
        finally:
            view.show_call(**question_fields(replace(item, answer=answer or "")))

    def _choose(self, question: QuestionItem, cancel: CancelToken) -> str | None:
        always = ["allow_always"] * (len(question.choices) - 2)
        kinds: list[Any] = ["allow_once", *always, "reject_once"]
        options = [
            schema.PermissionOption(option_id=choice, name=choice, kind=kind)
            for choice, kind in zip(question.choices, kinds, strict=False)
        ]
        call = schema.ToolCallUpdate(**question_fields(question))
        return self._session.editor.choose(call, options, cancel)
