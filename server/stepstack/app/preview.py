"""What a request's first step would be shown, found without a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.app.project import Project
from stepstack.app.requests import checked_request
from stepstack.context.index.query import Query
from stepstack.context.instructions import project_instructions
from stepstack.context.render.selection import select
from stepstack.core.cancel import CancelToken
from stepstack.core.runs import Request
from stepstack.core.settings import DEFAULT_CONTEXT_TOKENS
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.model.profile import profile_of

FILES_RANKED = 20


@dataclass(frozen=True)
class Preview:
    files: list[str]
    """Best first, with those that are too far down to be shown."""
    shown: list[str]
    tokens: int
    text: str


def preview(project: Project, text: str, files: Sequence[str], cancel: CancelToken) -> Preview:
    request = checked_request(Request(text, tuple(files)), project.workspace)
    settings, tree = project.settings, project.workspace.snapshot()
    window = settings.context_tokens or DEFAULT_CONTEXT_TOKENS
    query = Query(request.text, files=request.files)
    budget = min(window // 2, profile_of(settings, settings.model or "").code_tokens)
    selection = select(project.index, tree, query, budget, cancel)
    guidance = clip(project_instructions(tree, selection.files), window // 8)
    project.services.redactor.learn(tree)
    shown = project.services.redactor.scrub("\n\n".join(filter(None, [guidance, selection.text])))
    ranked = project.index.rank(tree, query, cancel)[:FILES_RANKED]
    return Preview(ranked, list(selection.files), estimate_tokens(shown), shown)
