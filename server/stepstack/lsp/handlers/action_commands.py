"""Builds the commands that code actions and code lenses run."""

from typing import Any

from lsprotocol import types

from stepstack.core.phrases import headline
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.text.marks import Proposal
from stepstack.syntax.comments import AiComment


def command(title: str, name: str, **arguments: Any) -> types.Command:
    return types.Command(title=title, command=f"stepstack.{name}", arguments=[arguments])


def request(
    title: str, words: str, document: Document, first: int, last: int, **more: Any
) -> types.Command:
    """Return a command that starts a run about whole lines, counted from 0."""
    lines = types.Range(types.Position(first, 0), types.Position(last + 1, 0))
    return command(title, "run", request=words, uri=document.uri, range=lines, **more)


def run_comment(title: str, document: Document, comment: AiComment) -> types.Command:
    return request(title, comment.text, document, comment.first - 1, comment.last - 1)


def pass_test(document: Document, test: str) -> types.Command:
    title = f"Make {headline(test.rpartition('::')[2], 40)} pass"
    return command(title, "run", request=f"Make {test} pass.", uri=document.uri, goals=[test])


def review(proposal: Proposal) -> list[types.Command]:
    return [
        command(
            f"Apply the verified change: {headline(proposal.request, 40)}",
            "accept",
            run=proposal.run,
        ),
        command("Show the change", "show", run=proposal.run),
        command("Reject the change", "reject", run=proposal.run),
    ]


def run_plan(run: str) -> list[types.Command]:
    return [
        command("Run the next step", "step", run=run),
        command("Run all remaining steps", "resume", run=run),
    ]
