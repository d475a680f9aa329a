"""Finds the command with which a request says that its Python program is started."""

import re
from dataclasses import dataclass

PORT = "PORT"
_COMMAND = re.compile(r"`(?:\$ )?(?:python[\d.]*|py) +([A-Za-z_][\w/]*\.py)\b([^`\n]*)`")
_PORT = re.compile(r"(?i)[<\[{$]+port[>\]}]*|(?<![\w-])port\b")


@dataclass(frozen=True)
class StartCommand:
    script: str
    arguments: tuple[str, ...]
    """However the request spells the place for a port, it is `PORT` here."""

    @property
    def takes_a_port(self) -> bool:
        """Whether a port is the only thing that has to be filled in."""
        blanks = re.findall(r"[A-Z]{2,}|[<\[{$…]|\.\.\.", " ".join(self.arguments))
        return blanks == [PORT]

    def __str__(self) -> str:
        return " ".join(["python", self.script, *self.arguments])


def start_commands(request: str) -> list[StartCommand]:
    found = _COMMAND.findall(request)
    return [StartCommand(script, tuple(_PORT.sub(PORT, rest).split())) for script, rest in found]
