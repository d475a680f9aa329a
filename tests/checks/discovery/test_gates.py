"""Gates are recognised in the project's automation, and nothing else of it is run."""

import pytest

from stepstack.checks.discovery.shell_commands import ShellCommand, split_chain
from tests.checks.bench import as_json, workflow

SOURCES = {"a.py": "", "src/a.ts": "", "go.mod": "module a\n", "Cargo.toml": "[package]\n"}
HOOKS = """\
repos:
- repo: hooks
  hooks: [{id: black}, {id: trailing-whitespace}, {id: flake8, stages: [manual]}]
- repo: local
  hooks:
  - {id: no-todo, entry: ./no-todo.sh, language: script}
"""


@pytest.mark.parametrize(
    ("files", "gates"),
    [
        (workflow("./deploy.sh && go vet ./...", "curl example.invalid"), ["go vet ./..."]),
        (workflow('test -z "$(gofmt -l .)"', "gofmt -w ."), ["gofmt -l ."]),
        (workflow("cargo +stable clippy ${{ matrix.flags }}", "cargo fmt"), ["cargo clippy"]),
        (workflow("uv run mypy .", "pip install flake8", "tsc --version"), ["mypy"]),
        (
            {**workflow("make all"), "Makefile": "GO = go\nall: b\nb:\n\t@$(GO) vet .\n"},
            ["go vet ."],
        ),
        (
            {".gitlab-ci.yml": "a:\n  script:\n  - !reference [b]\n  - npx eslint src\n"},
            ["eslint src"],
        ),
        ({".pre-commit-config.yaml": HOOKS}, ["black", "./no-todo.sh"]),
        (
            {
                "package.json": as_json(
                    scripts={"lint": "run-s l:*", "l:a": "eslint .", "fix": "xo"}
                )
            },
            ["eslint ."],
        ),
        (
            {"package.json": as_json(devDependencies={"typescript": "5"}), "tsconfig.json": "{}"},
            ["tsc --noEmit"],
        ),
    ],
)
def test_gates_are_recognised(bench, files, gates):
    project = bench({**SOURCES, **files})
    commands = project.checker.commands(project.tree({}))
    assert commands == ["ruff check", *gates, "go test -json ./...", "cargo test --no-fail-fast"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a 'x && y' && b", [("a 'x && y'", ""), ("b", "")]),
        ("cd web && a 2>&1 && cd .. && b", [("a 2>&1", "web/"), ("b", "")]),
        ("a && b || c", [("a && b || c", "")]),
        (". ./env && a", [(". ./env && a", "")]),
        ("cd ../other && a", [("cd ../other && a", "")]),
    ],
)
def test_a_chain_is_split_only_where_that_keeps_its_meaning(text, parts):
    assert [(part.text, part.folder) for part in split_chain(ShellCommand(text))] == parts
