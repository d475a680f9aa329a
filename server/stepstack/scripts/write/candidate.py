"""Takes a script from a model's reply and checks it, without running it."""

import re
import textwrap
from dataclasses import dataclass, replace

from stepstack.core.findings import Finding
from stepstack.core.messages import WITHHELD
from stepstack.core.text import with_lf
from stepstack.scripts.check.script_checker import Inspection, ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources, parsed_module
from stepstack.scripts.write.named_values import has_shell_syntax, missing_values
from stepstack.scripts.write.report import Language

_BLOCK = re.compile(r"^[ \t]*(`{3,})[ \t]*([\w-]*)[^\n`]*\n(.*?)^[ \t]*\1[ \t]*$", re.M | re.S)
_SCRIPT_TAGS = ("", "bash", "sh", "shell", "console", "zsh", "python", "py", "python3")
# Small models often leave out the fence. Prose starts with a capital.
_LOOKS_LIKE_CODE = re.compile(r"#!|[a-z./][\w./-]*(?: |$)|[A-Z_]+=")
_FINAL_REDIRECT = re.compile(r" > *(?:[\w./-]*/)?([\w-]+\.\w+)\s*\Z")
_ASKS_FOR_A_FILE = re.compile(r"(?i)\b(?:save|store|log|redirect|(?:to|in|into) a file)\b")
_BLANK = re.compile(r"""'[^']*'|"[^"]*"|(?<=[ =])(\{\w+\}|<[\w/-]+>)(?=\s)""")
_DECLINES = re.compile(r"^\W*(?:echo\W+)?CANNOT\b", re.MULTILINE)
_SHEBANGS = {"bash": "#!/usr/bin/env bash", "python": "#!/usr/bin/env python"}
_WORK_ON_THE_FOLDER = re.compile(
    r"(?:python3? -m |uv run )?(?:pytest|unittest|tox|nox|ruff|mypy|black|flake8|coverage|build"
    r"|cargo|go|cmake|gradle|mvn|sphinx-build|mkdocs|pre-commit|docker (?:build|compose)"
    r"|npm test)\b"
)


@dataclass(frozen=True)
class Candidate:
    """A script from the model, with the findings of the static check."""

    script: str
    language: Language
    path: str
    findings: tuple[Finding, ...]
    uses_project: bool

    @property
    def body(self) -> str:
        return self.script.partition("\n")[2].strip()

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def is_worth_trying(self) -> bool:
        """Whether to run it.

        A missing value is no obstacle, unless the value is one that the shell would execute.
        """
        return self.uses_project and not any(
            each.severity == "error"
            and (each.code != "missing-value" or has_shell_syntax(each.message))
            for each in self.findings
        )


def script_in(reply: str) -> tuple[str, Language] | None:
    """Return the script in a reply, with a shebang, and its language. None if there is none."""
    reply = with_lf(reply)
    blocks = [(tag.lower(), body) for _, tag, body in _BLOCK.findall(reply)]
    bare = re.sub(r"\A`([^`]+)`\Z", r"\1", reply.strip())
    if "```" not in reply and _LOOKS_LIKE_CODE.match(bare):
        blocks = [("", bare)]
    blocks = [(tag, body) for tag, body in blocks if tag in _SCRIPT_TAGS and body.strip()]
    if not blocks or _DECLINES.search(blocks[0][1]):
        return None
    tag, body = blocks[0]
    body = textwrap.dedent(body).strip().removeprefix("python\n")
    if body.startswith("$ "):
        commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", body, re.MULTILINE)
        body = "\n".join(commands)
    imports = re.search(r"^(import|from) \w", body, re.MULTILINE) is not None
    is_python = parsed_module(body) is not None and (imports or tag.startswith("py"))
    language: Language = "python" if is_python or (imports and tag.startswith("py")) else "bash"
    return (body if body.startswith("#!") else f"{_SHEBANGS[language]}\n{body}") + "\n", language


def has_script(reply: str) -> bool:
    """Tell whether a partial reply already holds a whole script, or declines the request."""
    return ("```" in reply and script_in(reply) is not None) or declines(reply)


def declines(reply: str) -> bool:
    return _DECLINES.search(reply) is not None


def examine(
    request: str,
    script: str,
    language: Language,
    output: str | None,
    sources: Sources,
    checker: ScriptChecker,
) -> Candidate:
    """Check a script against the repository and against the values that the request names."""
    suffix = ".py" if language == "python" else ".sh"
    path = output or f"stepstack_script{suffix}"
    # A shell script is run from the root wherever it is kept, and Python imports from beside it.
    seen = checker.inspect(path if path.endswith(".py") else f"stepstack_script{suffix}", script)
    findings = [each for each in seen.findings if not _is_requested_key(each, request)]
    findings += missing_values(request, script, language, seen)
    findings += _unasked_outputs(request, script)
    for blank in _BLANK.findall(script) if language == "bash" else ():
        if blank and blank not in request:
            message = f"{blank} is a blank from the docs. Give a real value, or drop its option."
            findings.append(Finding("", 0, "bad-value", message, source="script"))
    if WITHHELD in script:
        findings.append(Finding("", 0, "bad-value", f"{WITHHELD} is not a value. Leave it out."))
    if output and output.endswith((".py", ".sh")) and not output.endswith(suffix):
        findings.append(Finding("", 0, "bad-value", f"{output} cannot hold a {language} script."))
    named = tuple(replace(finding, path=output or "") for finding in findings)
    return Candidate(script, language, path, named, _uses_project(script, seen, sources))


def _is_requested_key(finding: Finding, request: str) -> bool:
    """Tell whether a finding objects to a Hydra `+key` that the user asked for in those words."""
    asked = re.findall(r"\+([\w.]+)=", request)
    return finding.code == "unused-key" and any(f" {key}," in finding.message for key in asked)


def _unasked_outputs(request: str, script: str) -> list[Finding]:
    """Warn of output redirected to a file that the request does not ask for.

    Small models do this often, and it hides the answer.
    """
    redirect = _FINAL_REDIRECT.search(script)
    if redirect is None or redirect[1] in request or _ASKS_FOR_A_FILE.search(request):
        return []
    message = f"The request does not ask for a file {redirect[1]}. Leave out that redirection."
    return [Finding("", 0, "unasked-output", message, "warning", "script")]


def _uses_project(script: str, seen: Inspection, sources: Sources) -> bool:
    if seen.calls or seen.imports_project:
        return True
    starts = (" ".join(word.text for word in each.words[:3]) for each in seen.commands)
    if any(_WORK_ON_THE_FOLDER.match(start) for start in starts):
        return True
    code = re.sub(r"(?m)^\s*#.*", "", script)
    words = (word.removeprefix("./").rstrip("/") for word in re.findall(r"[\w./-]+", code))
    return any(word and (word in sources.tree.paths or word in sources.folders) for word in words)
