from types import SimpleNamespace

import pytest

from stepstack.context.index.project_index import Index
from stepstack.core.errors import InvalidReply
from stepstack.tools.find import ReferencesTool
from stepstack.tools.refactoring import RenameTool
from tests.checks.diagnostics.projects import LANGUAGES, TYPESCRIPT


def call(project, tree=None, **arguments):
    context = SimpleNamespace(cancel=project.cancel, label="the call", caller="model")
    tool = RenameTool(lambda: project.checker)
    if "new_name" not in arguments:
        tool = ReferencesTool(lambda: Index(project.root.parent / "index"), tool.checker)
    return tool.run(arguments, tree or project.tree({}), context)


@pytest.mark.parametrize("name", [name for name in LANGUAGES if name != "pyright"])
def test_references_and_rename(served, name):
    language = LANGUAGES[name]
    user = "\ufeff" + language.files[language.user].replace("\n", "\r\n")
    project, old = (
        served(name, {language.user: user.encode()}),
        "Total" if name == "gopls" else "total",
    )
    found = call(project, symbol=f"cart.{old}")
    assert found.result == [language.user]
    assert f"{old}(2)" in found.text
    with pytest.raises(InvalidReply, match=rf"could mean .*{language.library}:\d:{old}"):
        call(project, symbol=old, new_name="Sum")

    renamed = call(project, symbol=f"{language.library}:{old}", new_name="Sum")
    assert renamed.contents == {
        language.library: language.files[language.library].replace(old, "Sum").encode(),
        language.user: user.replace(old, "Sum").encode(),
    }
    assert not renamed.warnings
    # The server sees the work so far, and a line names what has no definition of its own.
    after = project.tree({}).with_changes(renamed.contents)
    line = 3 if name == "gopls" else 1
    local = call(project, after, symbol=f"{language.library}:{line}:n", new_name="count")
    assert b"count + 1" in local.contents[language.library]


def test_a_prototype_and_its_function_are_one_symbol(served):
    files = {
        "a.h": "int add_up(void);\n",
        "a.c": '#include "a.h"\nint add_up(void) { return 1; }\n',
        "README.md": "Call add_up.\n",
    }
    renamed = call(served("clangd", files), symbol="add_up", new_name="sum")
    assert sorted(renamed.contents) == ["a.c", "a.h"]
    assert "README.md:1" in renamed.warnings[0]


def test_a_refusal_of_the_server_is_passed_on(served):
    project = served("clangd", {"a.c": "int one;\nint two;\n"})
    with pytest.raises(InvalidReply, match=r"clangd refused: .*conflict"):
        call(project, symbol="one", new_name="two")
    with pytest.raises(InvalidReply, match="not a valid name"):
        call(project, symbol="one", new_name="a b")


def test_without_a_server(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    project = bench({**TYPESCRIPT, "A.java": "class Cart {}\n"})
    with pytest.raises(
        InvalidReply, match=r"not installed\. Run `npm install.*Nothing was renamed"
    ):
        call(project, symbol="cart.total", new_name="sum")
    with pytest.raises(InvalidReply, match=r"no language server for A\.java"):
        call(project, symbol="Cart", new_name="Basket")
    found = call(project, symbol="cart.total")
    assert "user.ts" in found.result
    assert "not installed" in found.text
