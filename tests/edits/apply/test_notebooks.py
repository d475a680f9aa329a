"""Notebooks are read and edited as cells, and every other byte stays."""

import json

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepstack.context import look
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.apply.exact_edits import replace_text, write_file
from stepstack.edits.parse.reply import parse_reply
from stepstack.syntax.notebooks import as_cell_text, parse_cell_text
from stepstack.workspace.workspace import Workspace
from tests.support.notebooks import CELL_TEXT, notebook
from tests.support.projects import write_project

LAYOUTS = {
    "jupyter": lambda value: json.dumps(value, indent=1, ensure_ascii=False) + "\n",
    "colab": lambda value: json.dumps(value, indent=2),
    "one line": lambda value: json.dumps(value, separators=(",", ":")),
    "windows": lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n"),
}


@pytest.fixture
def tree_of(tmp_path):
    def tree_of(value, dump=LAYOUTS["jupyter"]):
        return Workspace(write_project(tmp_path, {"n.ipynb": dump(value)})).snapshot()

    return tree_of


def loaded(applied, path="n.ipynb"):
    value = json.loads(applied.contents[path])
    nbformat.validate(value)
    return value


@pytest.mark.parametrize("dump", LAYOUTS.values(), ids=LAYOUTS)
def test_a_cell_is_changed_added_and_removed_in_the_files_own_layout(tree_of, dump):
    tree, expected = tree_of(notebook(), dump), notebook()
    assert look.read(tree, "n.ipynb") == CELL_TEXT

    def edit(old, new):
        nonlocal tree
        tree = tree.with_changes(replace_text(tree, "n.ipynb", old, new).contents)
        assert tree.read("n.ipynb") == dump(expected).encode()

    expected["cells"][1]["source"] = ["rate = 2\n", 'name = "é"\n', "plot(rate)"]
    edit("rate = 1", 'rate = 2\nname = "é"')
    added = {"cell_type": "markdown", "id": "note", "metadata": {}, "source": ["One\n", "Two"]}
    expected["cells"].insert(2, added)
    edit("plot(rate)\n", "plot(rate)\n\n# %% [markdown] id=note\nOne\nTwo\n\n")
    del expected["cells"][0]
    edit("# %% [markdown] id=intro\n# Café\n", "")


def test_a_notebook_without_ids_gets_none(tree_of):
    old = notebook(minor=4)
    tree = tree_of(old)
    cells = loaded(replace_text(tree, "n.ipynb", "plot(rate)", "plot(2)\n# %%\nx = 1"))["cells"]
    assert cells[1] == {**old["cells"][1], "source": ["rate = 1\n", "plot(2)"]}
    assert (cells[2]["source"], "id" in cells[2], cells[3]) == (["x = 1"], False, old["cells"][2])


def test_a_rewrite_keeps_the_outputs_of_cells_that_it_moves_or_leaves_unmarked(tree_of):
    old = notebook()
    text = "# %% [code] id=last\nprint(rate)\n# %%\nrate = 3\nplot(rate)\n# %% [code] id=last\n"
    last, plot, copy = loaded(write_file(tree_of(old), "n.ipynb", text))["cells"]
    assert (last, plot["outputs"]) == (old["cells"][2], old["cells"][1]["outputs"])
    assert copy["id"] != "last"
    assert copy["outputs"] == []


def test_a_cell_can_change_its_type(tree_of):
    applied = replace_text(tree_of(notebook()), "n.ipynb", "[code] id=plot", "[raw] id=plot")
    cell = loaded(applied)["cells"][1]
    assert (cell["cell_type"], cell["id"], cell["metadata"]) == ("raw", "plot", {"tags": ["a"]})


def test_a_new_notebook_is_written_as_cells_or_as_json(tree_of):
    tree = tree_of(notebook())
    cells = loaded(write_file(tree, "m.ipynb", "x = 1\n# %% [markdown]\nHi\n"), "m.ipynb")["cells"]
    assert [(c["cell_type"], c["source"]) for c in cells] == [
        ("code", ["x = 1"]),
        ("markdown", ["Hi"]),
    ]
    assert loaded(write_file(tree, "m.ipynb", json.dumps(notebook())), "m.ipynb") == notebook()
    for broken in ('{"cells": [', '{"cells": [{}], "nbformat": 4}'):
        with pytest.raises(InvalidReply, match="invalid notebook"):
            write_file(tree, "m.ipynb", broken)


@pytest.mark.parametrize(
    ("old", "new"), [("rate = 1", "rate = 2"), ('    "rate = 1\\n",', '    "rate = 2\\n",')]
)
def test_a_search_block_may_quote_the_source_or_the_json(tree_of, old, new):
    tree = tree_of(notebook())
    reply = parse_reply(f"n.ipynb\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n")
    expected = tree.read("n.ipynb").replace(b"rate = 1", b"rate = 2")
    assert apply_reply(reply, tree, Scope()).contents == {"n.ipynb": expected}


def test_code_without_markers_does_not_replace_all_cells(tree_of):
    tree = tree_of(notebook())
    with pytest.raises(InvalidReply, match="before its first cell"):
        write_file(tree, "n.ipynb", "rate = 2\n")
    with pytest.raises(InvalidReply):
        apply_reply(parse_reply("n.ipynb\n```python\nrate = 2\n```\n"), tree, Scope())


def test_search_finds_sources_and_no_outputs(tree_of):
    found = look.search(tree_of(notebook()), "rate =|iVBOR|Figure", CancelToken())
    assert found == ["n.ipynb:4: rate = 1"]


def test_a_broken_notebook_is_edited_as_text(tree_of):
    tree = tree_of(notebook(), lambda value: "<<<<<<< HEAD\n" + json.dumps(value))
    assert loaded(replace_text(tree, "n.ipynb", "<<<<<<< HEAD\n", "")) == notebook()


@given(
    st.lists(st.lists(st.sampled_from(["# %%", "#", " [raw]", " id=a", "\n", "x"])).map("".join))
)
def test_source_that_looks_like_a_marker_stays_source(sources):
    value = {"nbformat": 4, "cells": [{"cell_type": "raw", "source": each} for each in sources]}
    opening, cells = parse_cell_text(as_cell_text(json.dumps(value)))
    assert (opening, [cell.source for cell in cells]) == ("", sources)
