"""Describes a program's command line, whichever library it was written with."""

from dataclasses import dataclass, field
from typing import Literal

Style = Literal["argparse", "optparse", "click", "absl", "fire", "hydra"]


@dataclass
class Option:
    flags: tuple[str, ...]
    """Empty for a positional argument. A key of Hydra's ends with `=`."""
    name: str
    least: int = 1
    most: int | None = 1
    """How many values it takes. None is any number."""
    kind: str = ""
    """`int`, `float`, `bool`, `file` (one that must exist), or nothing."""
    choices: tuple[str, ...] = ()
    any_case: bool = False
    converted: bool = False
    """Code that was not followed changes a value before it is compared with the choices."""
    placeholder: str = ""
    default: str = ""
    required: bool = False
    help: str = ""
    takes_rest: bool = False
    """Everything after it is passed on unread."""
    uncounted: bool = False
    """The number of values is decided by code that was not followed."""
    final: bool = False
    """Like `--help`, it ends the program before anything else is required."""

    @property
    def label(self) -> str:
        return max(self.flags, key=len) if self.flags else self.name


@dataclass
class HydraConfig:
    """What a Hydra program's overrides are checked against. Keys are dotted."""

    keys: set[str] = field(default_factory=set)
    """All that it may have, whichever members of its groups are chosen."""
    default_keys: set[str] = field(default_factory=set)
    open_keys: set[str] = field(default_factory=set)
    """Keys whose value is a list, empty or computed, so that anything may lie below them."""
    groups: dict[str, list[str]] = field(default_factory=dict)
    selected: dict[str, set[str]] = field(default_factory=dict)
    """The groups that a `defaults` list names, each with the prefixes that its keys get."""
    passed_whole: set[str] = field(default_factory=set)
    """Names of sections whose keys are all used, as in `Trainer(**cfg.trainer)`."""
    code: str = ""
    """The source and the interpolations that may read a key."""


@dataclass(eq=False)
class Interface:
    style: Style
    description: str = ""
    options: list[Option] = field(default_factory=list)
    one_of: list[list[Option]] = field(default_factory=list)
    """Groups of options, of each of which one is required."""
    commands: dict[str, "Interface"] = field(default_factory=dict)
    command_required: bool = False
    abbreviations: bool = False
    open: bool = False
    """It may take options that are not listed."""
    open_commands: bool = False
    loose: bool = False
    """Which arguments are required, and how many may be positional, is not known."""
    has_outside_flags: bool = False
    """Other packages may add flags, so only a near miss of a listed one is known to be wrong."""
    tolerated: set[str] = field(default_factory=set)
    """Options that work but are not worth showing. A final `*` stands for any ending."""
    hydra: HydraConfig | None = None

    @property
    def positionals(self) -> list[Option]:
        return [option for option in self.options if not option.flags]

    @property
    def flags(self) -> dict[str, Option]:
        return {flag: option for option in self.options for flag in option.flags}

    def accept_anything(self) -> None:
        """Accept any option and command, since code that was not followed may add them."""
        self.open = self.open_commands = self.loose = True


def switch(*flags: str, final: bool = False) -> Option:
    return Option(flags, flags[-1].lstrip("-"), least=0, most=0, final=final)
