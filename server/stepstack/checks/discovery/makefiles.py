"""Reads the targets and recipes of a Makefile, without running make."""

import re
from dataclasses import dataclass, field

from stepstack.checks.discovery.shell_commands import ShellCommand, folder_at
from stepstack.workspace.snapshot import Snapshot

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_VARIABLE = re.compile(r"(?:export\s+)?(\w+)\s*([:?+]*)=\s*(.*)")
_RULE = re.compile(r"([^\s:#=][^:#=]*)::?(?!=)([^;#]*)(?:;(.*))?")


@dataclass
class Makefile:
    path: str
    prerequisites: dict[str, list[str]] = field(default_factory=dict)
    recipes: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def lines_of(self, *targets: str) -> list[str]:
        """Return the recipe lines that these targets run. No target means the first one."""
        first = [name for name in self.recipes if not name.startswith(".")][:1]
        pending, seen, lines = list(targets or first), set(), []
        while pending:
            if (target := pending.pop(0)) not in seen:
                seen.add(target)
                pending += self._expanded(" ".join(self.prerequisites.get(target, ()))).split()
                for line in map(self._expanded, self.recipes.get(target, ())):
                    lines.append(line)
                    pending += line.split()[1:] if line.startswith("make ") else ()
        return lines

    def _expanded(self, text: str) -> str:
        variables = {"MAKE": "make", **self.variables}
        for _ in range(3):
            text = re.sub(r"\$[({](\w+)[)}]", lambda m: variables.get(m[1], m[0]), text)[:10_000]
        return text.lstrip("@-+ ")


def read_makefile(tree: Snapshot, folder: str, name: str = "") -> Makefile | None:
    paths = [folder + each for each in ((name,) if name else MAKEFILES)]
    path = next((path for path in paths if path in tree.paths), None)
    if path is None:
        return None
    makefile, targets = Makefile(path), list[str]()
    for line in re.sub(r"\\\r?\n\s*", " ", tree.peek_text(path)).splitlines():
        if line.startswith("\t"):
            for target in targets if line.strip() else ():
                makefile.recipes[target].append(line.strip())
        elif variable := _VARIABLE.match(line):
            before = makefile.variables.get(variable[1], "") if variable[2] == "+" else ""
            makefile.variables[variable[1]] = f"{before} {variable[3]}".strip()
        elif rule := _RULE.match(line):
            targets = rule[1].split()
            for target in targets:
                makefile.prerequisites.setdefault(target, []).extend(rule[2].split())
                makefile.recipes.setdefault(target, []).extend([rule[3].strip()] if rule[3] else [])
    return makefile


def made_by(command: ShellCommand, tree: Snapshot) -> tuple[Makefile, list[str]] | None:
    """Return the Makefile that a `make` command reads, and the recipe lines that it runs."""
    if command.tool != "make":
        return None
    folder: str | None = command.folder
    name, targets, words = "", [], iter(command.arguments)
    for word in words:
        if word == "-C":
            folder = folder_at(folder or "", next(words, ""))
        elif word == "-f":
            name = next(words, "")
        elif not re.match(r"-|\d+$|.*=", word):
            targets.append(word)
    makefile = None if folder is None else read_makefile(tree, folder, name)
    return (makefile, makefile.lines_of(*targets)) if makefile else None
