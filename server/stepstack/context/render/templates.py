"""Renders prompts from Jinja files. An undefined variable is an error."""

from functools import cache
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from stepstack.core.errors import UsageError


def render_from(folders: tuple[Path, ...], name: str, /, **values: object) -> str:
    """Render a template from the first folder that has it."""
    try:
        return _environment(folders).get_template(name).render(values).strip()
    except (TemplateError, UnicodeDecodeError) as error:
        raise UsageError(f"Fix the prompt template {name} in {folders[0]}: {error}") from error


@cache
def _environment(folders: tuple[Path, ...]) -> SandboxedEnvironment:
    # Sandboxed, because a custom domain's templates come with the project.
    return SandboxedEnvironment(
        loader=FileSystemLoader(folders, encoding="utf-8-sig"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
