"""What the tests prove about a change."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from stepstack.core.phrases import counted, headline, listed

Level = Literal["proved", "exercised", "unexercised", "no-code", "unknown"]
Required = Literal["exercised", "proved"]


@dataclass(frozen=True, order=True)
class SourceLine:
    path: str
    line: int


@dataclass(frozen=True)
class Reproduction:
    """A command of the model's that failed at some time, and how its latest run ended."""

    command: str
    status: int | None
    """None if it timed out."""
    outdated: bool = False
    """The work was edited after that run."""

    @property
    def summary(self) -> str:
        ending = "timed out" if self.status is None else f"exited with {self.status}"
        when = ", before the last edit" if self.outdated else ""
        return f"The model's `{headline(self.command, 120)}` last {ending}{when}."


@dataclass(frozen=True)
class Evidence:
    level: Level = "unknown"
    fixed: tuple[str, ...] = ()
    """Tests that do not pass on the old code, and passed twice on the new."""
    not_run: tuple[SourceLine, ...] = ()
    """Changed lines of code that no test ran."""
    lines_run: int = 0
    pass_before: tuple[str, ...] = ()
    """New tests that pass on the old code too."""
    not_loaded: tuple[str, ...] = ()
    """Tests that the old code cannot load, and that were not seen to run a changed line."""
    flaky: tuple[str, ...] = ()
    """Tests that would be proof, but gave another result when they ran again."""
    unmeasured: tuple[str, ...] = ()
    """Changed files of which it is not known which lines ran."""
    reason: str = ""
    """Why they could not be measured."""

    def meets(self, required: Required) -> bool:
        """Return whether this is at least that level. A change of no code needs no evidence."""
        return self.level in ("proved", "no-code", required)

    @property
    def summary(self) -> str:
        """The one line that users see."""
        if self.level == "no-code":
            return "No code changed."
        names = list(dict.fromkeys(test.rpartition("::")[2] for test in self.fixed))
        parts = [f"Proved by {listed(names, 2)}." if names else "No test proves this change."]
        if total := self.lines_run + len(self.not_run):
            parts.append(f"{self.lines_run:,} of {counted(total, 'changed line')} ran.")
        if self.unmeasured:
            parts.append(f"Which lines of {listed(self.unmeasured, 2)} ran is unknown.")
        return " ".join(parts)

    @property
    def details(self) -> list[str]:
        """Sentences on what the summary leaves out: the gaps, and the tests that are no proof."""
        named = {
            "Never ran": line_ranges(self.not_run),
            "No proof, as they pass on the old code too": self.pass_before,
            "No proof, as the old code cannot load them and no changed line was seen to run": (
                self.not_loaded
            ),
            "No proof, as their results changed when they ran again": self.flaky,
        }
        sentences = [f"{title}: {listed(names, 12)}" for title, names in named.items() if names]
        return [*sentences, *filter(None, [self.reason])]


def line_ranges(lines: tuple[SourceLine, ...]) -> list[str]:
    """Return the lines as places such as `calc.py:4-6`."""
    places = []
    for _, group in groupby(enumerate(lines), lambda each: (each[1].path, each[1].line - each[0])):
        first, *rest = (line for _, line in group)
        places.append(f"{first.path}:{first.line}" + (f"-{rest[-1].line}" if rest else ""))
    return places
