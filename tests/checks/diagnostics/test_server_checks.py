import os
import sys

import psutil
import pytest

from tests.checks.bench import as_json, ran
from tests.checks.diagnostics.projects import LANGUAGES

C_FILE = {"a.c": "int f(void) {\n  return 1;\n}\n"}
SILENT = """
import json, sys
def send(body):
    sys.stdout.buffer.write(b"Content-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
    sys.stdout.flush()
length = int(sys.stdin.buffer.readline().split()[1])
while sys.stdin.buffer.readline().strip():
    pass
request = json.loads(sys.stdin.buffer.read(length))
send(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"capabilities": {}}}).encode())
"""


def started():
    """The commands of the language servers that this process has running."""
    found = {}
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE and "--relay" in child.cmdline():
            found[child.pid] = child.children(recursive=True)
    return found


@pytest.fixture
def fake_clangd(tmp_path, monkeypatch):
    if os.name == "nt":
        pytest.skip("it is a script with a #! line")

    def install(code):
        program = tmp_path / "bin" / "clangd"
        program.parent.mkdir()
        program.write_text(f"#!{sys.executable}\n{code}")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(program.parent))

    return install


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_server_finds_new_errors_and_ends_with_the_project(served, bubblewrap, name):
    language, project = LANGUAGES[name], served(name)
    harmless = project.edit(language.library, "n + 1", "n + 2")
    assert ran(harmless)[language.server, "."] == "passed", harmless
    assert not harmless.unchecked
    assert harmless.confined
    running = started()

    mistyped = project.edit(language.library, "n + 1", "n.x")
    assert {(f.path, f.source) for f in mistyped.errors} == {(language.library, language.server)}
    in_dependent = project.edit(language.library, *language.more_parameters)
    assert {finding.path for finding in in_dependent.errors} == {language.user}
    assert project.edit(language.library, "n + 1", "n + 3").green
    if name != "clangd":
        assert started().keys() == running.keys()
    if name != "pyright":
        assert project.judge({language.library: None}).outcome == "failed"

    processes = [process for children in started().values() for process in children]
    project.checker.close()
    assert processes
    assert not psutil.wait_procs(processes, timeout=30)[1]


@pytest.mark.parametrize("name", ["clangd", "tsc-7", "gopls"])
def test_an_old_error_is_tolerated_and_hides_no_new_one(served, name):
    language = LANGUAGES[name]
    user = language.files[language.user].replace("(2)", "(2, 3)")
    project = served(name, {language.user: user})
    moved = project.judge({language.user: "// A comment.\n" + user})
    assert moved.green
    assert [finding.source for finding in moved.tolerated] == [language.server]
    assert project.edit(language.library, "n + 1", "n.x").outcome == "failed"


def test_a_file_that_the_server_cannot_read_is_not_passed(served):
    project = served("clangd", {"a.c": "#include <not/installed.h>\nint x;\n"})
    verdict = project.edit("a.c", "int x;", "its_type x;")
    assert verdict.outcome == "partial"
    assert "clangd could not check a.c: 'not/installed.h' file not found" in verdict.reason
    assert project.edit("src/user.c", "cart.h", "invented.h").outcome == "failed"


def test_clangd_uses_the_compilation_database(served, tmp_path):
    entry = {"directory": str(tmp_path / "project"), "file": "a.c", "command": "cc -DN=1 -c a.c"}
    files = {
        **C_FILE,
        ".gitignore": "build\n",
        "build/compile_commands.json": f"[{as_json(**entry)}]",
    }
    assert ran(served("clangd", files).edit("a.c", "1", "N"))["clangd", "."] == "passed"


def test_a_package_that_is_not_installed_is_no_error(served):
    project = served("tsc-7")
    verdict = project.judge({"a.ts": 'import a from "absent";\nexport const b = a((x) => x);\n'})
    assert verdict.outcome == "partial"
    assert "`absent`" in verdict.reason


def test_a_rust_file_in_no_crate_is_not_passed(served):
    verdict = served("rust-analyzer").judge({"src/stray.rs": 'fn f() -> i32 { "a" }\n'})
    assert verdict.outcome == "partial"
    assert verdict.unchecked == ("src/stray.rs",)


@pytest.mark.parametrize(
    ("code", "said"), [("sys.stdin.read()", "no answer in 2 s"), ("sys.exit('panic')", "panic")]
)
def test_silence_is_not_a_pass(bench, fake_clangd, code, said):
    fake_clangd(SILENT + code)
    verdict = bench(C_FILE, test_timeout=2).edit("a.c", "1", "2")
    assert verdict.outcome == "partial"
    assert "clangd did not check a.c" in verdict.reason
    assert said in verdict.reason
    assert not started()


def test_a_placeholder_counts_as_no_server(bench, fake_clangd):
    fake_clangd("raise SystemExit('error: no such component')")
    verdict = bench(C_FILE).edit("a.c", "1", "2")
    assert verdict.outcome == "untested"
    assert "no such component" in verdict.notes[0]


def test_no_server_starts_where_there_is_a_gate(served):
    project = served("clangd", {**C_FILE, "Makefile": "test:\n\tcc -fsyntax-only a.c\n"})
    assert project.edit("a.c", "1", "2").outcome == "passed"
    assert not started()


def test_pyright_leaves_plain_python_alone(served):
    typed = "import absent\n\n\ndef f(a: absent.A) -> int:\n    return a.b\n"
    project = served("pyright", {"plain.py": "import absent\n\nX = absent.x\n", "typed.py": typed})
    assert project.edit("plain.py", ".x", ".y + len(1)").outcome == "untested"
    assert not started()
    verdict = project.edit("typed.py", "a.b", "absent.c(a)")
    assert (verdict.outcome, verdict.findings, verdict.notes) == ("untested", (), ())
