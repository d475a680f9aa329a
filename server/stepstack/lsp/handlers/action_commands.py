"""Builds the commands that code actions and code lenses run."""

from collections.abc import Iterator, Sequence
from typing import Any

from lsprotocol import types

from stepstack.core.phrases import headline
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.text.marks import Proposal, ProposedLines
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
    apply = "Apply the verified change" if proposal.verified else "Check and apply the change"
    return [
        command(f"{apply}: {headline(proposal.request, 40)}", "accept", run=proposal.run),
        command("Show the change", "show", run=proposal.run),
        command("Reject the change", "reject", run=proposal.run),
    ]


def review_part(places: Sequence[ProposedLines]) -> Iterator[types.Command]:
    """Yield the commands for some hunks of one file, and for that file, if there is more to it."""
    proposal, hunks = places[0].proposal, [each.hunk for each in places if each.hunk]
    parts = {}
    if hunks:
        parts["this hunk" if len(hunks) == 1 else f"these {len(hunks)} hunks"] = {"hunks": hunks}
    if proposal.files > 1:
        parts["this file"] = {"paths": [places[0].path]}
    for words, part in parts.items():
        yield command(f"Accept only {words}", "accept", run=proposal.run, **part)
        yield command(f"Reject only {words}", "reject", run=proposal.run, **part)


def run_plan(run: str) -> list[types.Command]:
    return [
        command("Run the next step", "step", run=run),
        command("Run all remaining steps", "resume", run=run),
    ]
