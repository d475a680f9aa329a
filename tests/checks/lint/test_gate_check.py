"""The project's own gates, with the real tools: a new finding blocks, and an old one does not."""

from pathlib import PureWindowsPath

import pytest

from stepstack.checks.command_output import CommandOutput
from tests.checks.bench import PROJECT, as_json, ran, workflow
from tests.checks.discovery.test_packages import CRATE, GO, ONE, RUST, node_test

SAME = "export function same(x: number) {\n  return x;\n}\n"
MISTYPED = {"src/a.ts": SAME.replace("return x;", "const s: string = x;\n  return s;")}
OPTIONS = {"strict": True, "noEmit": True, "types": [], "lib": ["es5"], "skipLibCheck": True}


def typescript(**scripts):
    return {
        "package.json": as_json(type="module", scripts={"test": "node --test", **scripts}),
        "tsconfig.json": as_json(compilerOptions=OPTIONS, include=["src"]),
        "src/a.ts": SAME,
        "src/old.ts": "export const x: string = 1;\n",
        "n.js": ONE,
        "n.test.js": node_test("./n.js"),
    }


def places(verdict):
    return [(error.path, error.line, error.code) for error in verdict.errors]


def test_tsc_runs_behind_an_old_failure_and_tolerates_its_own(bench, npm_tools):
    old = 'import test from "node:test";\ntest("old", () => { throw Error("old"); });\n'
    project = bench({**typescript(test="node --test && tsc"), "old.test.js": old})
    assert places(project.judge(MISTYPED)) == [("src/a.ts", 2, "TS2322")]
    verdict = project.edit("src/a.ts", "return x", "return x + 0")
    assert (verdict.outcome, verdict.still_failing) == ("passed", ("old",))


def test_a_change_cannot_switch_off_its_own_gate(bench, npm_tools):
    project = bench(typescript(typecheck="tsc"), check_commands=("npm run typecheck",))
    verdict = project.judge(MISTYPED | project.replaced("package.json", '"tsc"', '"true"'))
    assert verdict.outcome == "failed"
    assert "removes or alters the check `npm run typecheck`" in verdict.approvals[0]
    [approval] = project.edit("tsconfig.json", '"strict": true', '"strict": false').approvals
    assert "tsconfig.json" in approval


def test_an_old_syntax_error_that_stops_tsc_is_named(bench, npm_tools):
    project = bench({**typescript(typecheck="tsc"), "src/old.ts": "export const = ;\n"})
    verdict = project.judge(MISTYPED)
    assert (verdict.outcome, "keeps tsc from checking" in verdict.reason) == ("partial", True)


@pytest.mark.parametrize(
    ("command", "config", "code"),
    [
        (
            "eslint --fix .",
            {"eslint.config.mjs": 'export default [{rules: {"no-debugger": 2}}];'},
            "no-debugger",
        ),
        ("biome lint .", {"biome.json": "{}"}, "lint/suspicious/noDebugger"),
    ],
)
def test_javascript_linters_report_new_findings_only(bench, npm_tools, command, config, code):
    files = {
        "package.json": as_json(scripts={"lint": command}),
        "old.js": "debugger;\n",
        "a.js": "",
    }
    verdict = bench({**files, **config}).judge({"a.js": "\ndebugger;\n"})
    assert places(verdict) == [("a.js", 2, code)]


def test_prettier_wants_a_clean_file_to_stay_clean(bench, npm_tools):
    files = {"package.json": as_json(scripts={"lint": "prettier --check ."}), "a b.js": "f();\n"}
    assert places(bench(files).judge({"a b.js": "f( );\n"})) == [("a b.js", 0, "unformatted")]


def test_pyright_is_read_as_json(bench, npm_tools):
    project = bench({"a.py": "old: str = 1\n", "pyrightconfig.json": "{}"})
    verdict = project.judge({"a.py": "new: int = 'a'\nold: str = 1\n"})
    assert places(verdict) == [("a.py", 1, "reportAssignmentType")]


def test_a_drive_letter_in_lower_case_keeps_its_findings(bench):
    tree = bench({"src/a.py": ""}).tree({})
    output = CommandOutput("pyright", "", 1, False, tree, (PureWindowsPath(r"C:\Users\copy"),))
    for path in (r"c:\Users\copy\src\a.py", "c:/Users/copy/src/a.py"):
        assert output.project_path(path) == "src/a.py"


def test_pre_commit_hooks_are_gates(bench):
    hooks = (
        "repos:\n- repo: ruff\n  hooks: [{id: ruff-format}]\n- repo: local\n  hooks:\n"
        "  - {id: no-todo, entry: python no_todo.py, language: system, files: ^calc}\n"
    )
    script = 'import sys\n\nsys.exit(any("TODO" in open(name).read() for name in sys.argv[1:]))\n'
    project = bench({"calc.py": "x = 1\n", ".pre-commit-config.yaml": hooks, "no_todo.py": script})
    assert places(project.judge({"calc.py": "x=2\n"})) == [("calc.py", 0, "unformatted")]
    assert ran(project.judge({"calc.py": "x = 2  # TODO\n"}))["no-todo", "."] == "failed"
    assert project.judge({"calc.py": "x = 2\n", "b.py": "# TODO\n"}).green


def test_go_vet_runs_where_ci_runs_it(bench, on_path):
    on_path("go")
    project = bench({**GO, **workflow("go vet ./...")})
    verdict = project.edit("m.go", "\treturn", "\ta = a\n\treturn")
    assert places(verdict) == [("m.go", 4, "go vet")]


def test_clippy_sees_a_new_warning_beside_an_old_one(bench, on_path):
    on_path("cargo-clippy", "cargo")
    source = RUST + "\npub fn old() -> i32 {\n    return 1;\n}\n"
    files = {"Cargo.toml": CRATE.format("a"), "src/lib.rs": source}
    project = bench({**files, **workflow("cargo clippy -- -D warnings")})
    verdict = project.edit("src/lib.rs", "    a + b\n", "    return a + b;\n")
    assert places(verdict) == [("src/lib.rs", 2, "clippy::needless_return")]


def test_a_gate_that_is_not_installed_is_named(bench):
    verdict = bench({**PROJECT, "a.js": "", **workflow("oxlint")}).judge({"a.js": "f();\n"})
    assert (verdict.outcome, verdict.unchecked) == ("partial", ("a.js",))
    assert ran(verdict)["oxlint", "."] == "not-run"


@pytest.mark.parametrize(
    ("ci", "outcome"), [("uv sync", "partial"), ("uv sync --locked", "inconclusive")]
)
def test_a_lock_file_must_follow_its_manifest(bench, ci, outcome):
    manifest = '[project]\nname = "a"\ndependencies = []\n'
    project = bench({"a.py": "", "pyproject.toml": manifest, "uv.lock": "", **workflow(ci)})
    change = project.replaced("pyproject.toml", "[]", '["Humanize>=4"]')
    verdict = project.judge(change)
    assert (verdict.outcome, "Run `uv lock`" in verdict.reason) == (outcome, True)
    assert project.judge({**change, "uv.lock": 'name = "humanize"\n'}).outcome == "untested"


def test_a_file_outside_the_tsconfig_is_not_read_by_tsc(bench, npm_tools, monkeypatch):
    # A language server would read the file in its place.
    monkeypatch.setattr("stepstack.checks.diagnostics.choice.Diagnostics.after", lambda *_: [])
    files = {path: text for path, text in typescript().items() if not path.startswith("n.")}
    files["package.json"] = as_json(scripts={"typecheck": "tsc"})
    verdict = bench({**PROJECT, **files}).judge({"src/b.ts": SAME, "tools/c.ts": SAME})
    assert verdict.unchecked == ("tools/c.ts",)
