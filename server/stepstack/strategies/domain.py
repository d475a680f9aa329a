"""A kind of work: its prompts, and what must hold at the end."""

from dataclasses import dataclass
from pathlib import Path

from stepstack.context.render.templates import render_from
from stepstack.core.settings import PositiveInt

DOMAIN_FORMAT = 1
PROMPTS = Path(__file__).parent / "prompts"


@dataclass(frozen=True)
class Domain:
    """A folder of templates. The fields after `folder` are the keys of its `domain.toml`."""

    folder: Path
    check_commands: tuple[str, ...] = ()
    plan_first: bool = False
    """Ask for a plan before any text is written."""
    note_tokens: PositiveInt = 60
    """How much of a reply's prose is kept as the step's note."""

    @property
    def is_book(self) -> bool:
        return self.folder == PROMPTS / "book"

    @property
    def is_code(self) -> bool:
        return self.folder == PROMPTS / "code"

    @property
    def replaces_prompts(self) -> bool:
        """Whether it has its own rules or step template, which only the text protocol uses."""
        own = any((self.folder / name).exists() for name in ("rules.txt", "step.txt"))
        return own and not self.is_code

    def render(self, name: str, /, **values: object) -> str:
        return render_from((self.folder, PROMPTS / "code"), name, **values)
