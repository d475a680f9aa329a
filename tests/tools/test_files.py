"""The model's tools for reading and editing, called directly."""

import json

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.core.runs import Request
from stepstack.core.tokens import estimate_tokens
from stepstack.tools.arguments import read_arguments
from stepstack.tools.edit import EditTool, PatchTool, WriteTool
from stepstack.tools.long_output import shortened
from stepstack.tools.read import ReadTool, SearchTool
from stepstack.tools.tool_protocol import ToolContext
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

CODE = "import os\n\n\ndef first():\n    return 1\n\n\ndef second():\n    return 2\n"
LONG = "\n".join(f"line {n}" for n in range(1, 5001))


@pytest.fixture
def call(tmp_path):
    def called(tool, files, read=(), **arguments):
        tree = Workspace(write_project(tmp_path / "project", files)).snapshot()
        unused = dict.fromkeys(("ask", "check"))
        context = ToolContext(
            "model",
            "",
            Request(""),
            CancelToken(),
            False,
            read,
            lambda path: 0,
            2000,
            output={1: LONG}.get,
            **unused,
        )
        return tool.run(read_arguments(tool.spec, json.dumps(arguments)), tree, context)

    return called


@pytest.mark.parametrize(
    ("arguments", "result", "whole"),
    [
        ({"start": 4, "end": "5"}, "4\tdef first():\n5\t    return 1\n[Lines 4 to 5 of 9.]", False),
        ({"symbol": "second"}, "8\tdef second():\n9\t    return 2", False),
        ({"end": 99, "symbol": None}, "9\t    return 2", True),
    ],
)
def test_read(call, arguments, result, whole):
    effect = call(ReadTool(), {"a.py": CODE.replace("\n", "\r\n")}, path="a.py", **arguments)
    assert effect.result.endswith(result) and bool(effect.file_read) == whole


def test_a_long_file_is_read_in_parts_that_fit(call):
    effect = call(ReadTool(), {"a.txt": LONG}, path="a.txt")
    last = int(effect.result.rpartition("start=")[2].rstrip(".]")) - 1
    assert f"{last}\tline {last}\n[" in effect.result and not effect.file_read
    assert shortened(effect.result, 2000, 1) == effect.result


def test_long_output_keeps_its_ends_and_the_rest_can_be_read(call):
    shown = shortened(LONG, 500, 1)
    head, notice, tail = shown.replace("]\n", "\n[").split("\n[")
    first, last = (int(word) for word in notice.split()[1:4:2])
    assert head.endswith(f"line {first - 1}") and tail.startswith(f"line {last + 1}\n")
    assert shown.endswith("line 5000") and estimate_tokens(shown) <= 500
    read = call(ReadTool(), {}, path="output:1", start=first, end=first)
    assert read.result.startswith(f"{first}\tline {first}\n")
    assert "Lines 2 to 49 are left out" in shortened("x" * 100_000, 500, 1)


def test_search_within_a_glob(call):
    files = {"a.py": CODE, "a.txt": "return\n"}
    assert call(SearchTool(), files, pattern=r"return \d", glob="*.py").result.count("a.py:") == 2
    around = call(SearchTool(), files, pattern="def s", context=1).result
    assert around == "a.py\n7\t\n8\tdef second():\n9\t    return 2"
    assert call(SearchTool(), files, pattern="def", glob="*.txt").result == "No match."


@pytest.mark.parametrize(
    ("files", "new", "problem"),
    [
        ({}, "return 3", None),
        ({}, "return (3", "a.py:9"),
        ({}, "return missing", "Undefined name `missing`"),
        ({"ruff.toml": 'lint.select = ["F", "E711"]'}, "return first() == None", "E711"),
    ],
)
def test_an_edit_shows_its_lines_and_only_its_new_problems(call, files, new, problem):
    effect = call(EditTool(), {"a.py": CODE, **files}, path="a.py", old="return 2", new=new)
    assert f"8\tdef second():\n9\t    {new}" in effect.text and "F401" not in effect.text
    assert (problem in effect.text) if problem else ("problems" not in effect.text)


def test_a_file_is_overwritten_only_once_it_was_read_and_keeps_its_line_ends(call):
    files = {"a.txt": "one\r\n"}
    with pytest.raises(InvalidReply, match="Read it first"):
        call(WriteTool(), files, path="a.txt", content="two\n")
    effect = call(WriteTool(), files, ["a.txt"], path="a.txt", content="two\n")
    assert effect.contents == {"a.txt": b"two\r\n"}


def test_a_patch_in_a_reply_form(call):
    patch = "--- a/a.py\n+++ b/a.py\n@@ -9 +9 @@\n-    return 2\n+    return 3\n"
    effect = call(PatchTool(checker=None), {"a.py": CODE}, text=patch)
    assert effect.contents == {"a.py": CODE.replace("2", "3").encode()}
