"""Reads the commands and variables with which tox and nox test a Python package."""

import ast
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stepstack.checks.discovery.config_files import manifest, table
from stepstack.checks.discovery.shell_commands import ShellCommand, commands_in, folder_at
from stepstack.syntax.python_ast import parse_python
from stepstack.workspace.snapshot import Snapshot


def session_commands(tree: Snapshot, folder: str) -> list[ShellCommand]:
    """Return the commands of tox's environments and nox's sessions, tox's default one first."""
    return [*_tox(tree, folder), *_nox(tree, folder)]


def _tox(tree: Snapshot, folder: str) -> Iterator[ShellCommand]:
    ini = manifest(tree, folder + "tox.ini")
    toml = manifest(tree, folder + "tox.toml")
    toml = toml or table(manifest(tree, folder + "pyproject.toml"), "tool", "tox")
    sections = [ini[name] for name in sorted(ini) if name.startswith("testenv")]
    sections += [table(toml, "env_run_base"), *table(toml, "env").values()]
    root = str(tree.root / folder)
    for section in (each for each in sections if isinstance(each, dict)):
        variables = section.get("setenv") or section.get("set_env") or {}
        if isinstance(variables, str):
            variables = dict(re.findall(r"(?m)^\s*(\w+)\s*=\s*(.*?)\s*$", variables))
        values = {
            n: _substituted(v, root) for n, v in table(variables).items() if isinstance(v, str)
        }
        env = tuple((name, value) for name, value in values.items() if "{" not in value)
        place = _substituted(str(section.get("changedir") or section.get("change_dir") or "."), ".")
        start = folder_at(folder, place)
        start = start if start in tree.listing.folders else folder
        for command in commands_in(
            _substituted(_tox_script(section.get("commands")), "."), start or ""
        ):
            yield replace(command, env=env)


def _tox_script(commands: Any) -> str:
    if not isinstance(commands, list):
        return re.sub(r"(?m)^\s*(- ?|[\w!,{}-]+: )", "", str(commands or ""))
    lines = (line for line in commands if isinstance(line, list))
    return "\n".join(shlex.join(w for w in line if isinstance(w, str)) for line in lines)


def _substituted(text: str, root: str) -> str:
    text = re.sub(r"\{(toxinidir|tox_root)\}", lambda _: root, text)
    text = re.sub(r"\{(envpython|env_python)\}", "python", text).replace("{/}", "/")
    return re.sub(r"\{(?:posargs|env:\w+(?=:)):?([^{}]*)\}", r"\1", text)


def _nox(tree: Snapshot, folder: str) -> Iterator[ShellCommand]:
    if folder + "noxfile.py" not in tree.paths:
        return
    try:
        module = parse_python(tree.peek_text(folder + "noxfile.py"))
    except (SyntaxError, ValueError, RecursionError):
        return
    for session in module.body:
        env: dict[str, str] = {}
        for node in ast.walk(session):
            match node:
                case ast.Assign(
                    targets=[ast.Subscript(ast.Attribute(attr="env"), ast.Constant(str(name)))],
                    value=ast.Constant(str(value)),
                ):
                    env[name] = value
                case ast.Call(func=ast.Attribute(attr="run")):
                    words = [a.value for a in node.args if isinstance(a, ast.Constant)]
                    text = shlex.join(word for word in words if isinstance(word, str))
                    yield ShellCommand(text, folder, tuple({**env, **_env_of(node)}.items()))


def _env_of(call: ast.Call) -> dict[str, str]:
    found = {}
    for keyword in call.keywords:
        if keyword.arg == "env" and isinstance(keyword.value, ast.Dict):
            for name, value in zip(keyword.value.keys, keyword.value.values, strict=True):
                if isinstance(name, ast.Constant) and isinstance(value, ast.Constant):
                    found[str(name.value)] = str(value.value)
    return found
