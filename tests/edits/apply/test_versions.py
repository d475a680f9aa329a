"""An unmarked block replaces a file only if it is a new version of it."""

import random
from contextlib import suppress

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.workspace.workspace import Workspace
from tests.edits.languages import LANGUAGES, NAMES
from tests.edits.replies import fenced

EACH_LANGUAGE = pytest.mark.parametrize("language", LANGUAGES, ids=lambda each: each.path)
SAMPLES = 25


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    empty = Workspace(tmp_path_factory.mktemp("empty")).snapshot()

    def text_after(path, before, block):
        tree = empty.with_changes({path: before.encode()})
        applied = apply_reply(parse_reply(fenced(path, block, "")), tree, Scope())
        return tree.with_changes(applied.contents).text(path)

    return text_after


def some_parts(chance):
    return {name: chance.randrange(100, 999) for name in chance.sample(NAMES, chance.randint(2, 8))}


@EACH_LANGUAGE
def test_a_fragment_never_removes_the_rest(result, language):
    chance = random.Random(1)
    for _ in range(SAMPLES):
        parts = some_parts(chance)
        size = chance.randrange(1, len(parts))
        start = chance.randint(0, len(parts) - size)
        sent = dict(list(parts.items())[start : start + size])
        rest = {name: value for name, value in parts.items() if name not in sent}
        sent[chance.choice(list(sent))] = 7
        if chance.random() < 0.3:
            sent = chance.choice([{}, sent]) | {"fresh": 8}
        block = language.text(sent, wrapped=chance.random() < 0.5)
        with suppress(InvalidReply):
            after = result(language.path, language.text(parts), block)
            assert all(name in after and str(value) in after for name, value in rest.items()), (
                language.text(parts),
                block,
            )


@EACH_LANGUAGE
def test_a_whole_new_version_always_lands(result, language):
    chance = random.Random(2)
    for _ in range(SAMPLES):
        parts = some_parts(chance)
        changed = chance.sample(list(parts), chance.randint(1, len(parts)))
        new = [(name, 7 if name in changed else value) for name, value in parts.items()]
        if chance.random() < 0.5:
            new.insert(chance.randint(0, len(new)), ("fresh", 8))
        block = language.text(dict(new))
        assert result(language.path, language.text(parts), block) == block


MERGED = [
    each
    for each in LANGUAGES
    if each.path
    in [
        "A.cs",
        "A.kt",
        "A.swift",
        "A.scala",
        "a.dart",
        "A.php",
        "a.rb",
        "a.ex",
        "a.lua",
        "a.pl",
        "a.R",
        "a.sh",
        "a.ps1",
        "A.vue",
    ]
]


@pytest.mark.parametrize("language", MERGED, ids=lambda each: each.path)
@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize("sent", [{"price": 7}, {"fresh": 8}, {"width": 7, "fresh": 8}], ids=str)
def test_functions_are_merged_without_a_parser(result, language, wrapped, sent):
    parts = {"total": 1, "price": 2, "width": 3}
    block = language.text(sent, wrapped=wrapped)
    assert result(language.path, language.text(parts), block) == language.text(parts | sent)


TWO_CLASSES = (
    "class A\n  # Why.\n  def f\n    1\n  end\nend\n\nclass B\n  def f\n    2\n  end\nend\n"
)
OVERLOAD = "class A {\n  int F(int x) {\n    return 1;\n  }\n  int G() {\n    return 2;\n  }\n}\n"
PARTS = {
    "a-method-of-two-classes": ("a.rb", TWO_CLASSES, "def f\n  3\nend\n"),
    "a-new-method-for-two-classes": ("a.rb", TWO_CLASSES, "def g\n  3\nend\n"),
    "an-overload": ("A.cs", OVERLOAD, "int F(string x) {\n  return 3;\n}\n"),
    "a-nested-key": ("a.json", '{"name": "a", "deps": {"x": 1, "y": 2}}', '{"deps": {"y": 3}}\n'),
    "another-key": ("a.json", '{"a": 1}\n', '{"b": 2}\n'),
    "the-first-and-last-key": ("a.yml", "a: 1\nb: 2\nc: 3\n", "a: 4\nc: 5\n"),
    "a-line-to-add": (".gitignore", "build/\ndist/\n", "*.log\n*.tmp\n"),
    "a-section-to-add": ("a.md", "# A\n\n## Use\n\nRun it.\n", "## Help\n\nAsk us, any time.\n"),
    "an-entry-for-a-changelog": (
        "a.md",
        "# Log\n## 1.0\n- Start\n",
        "# Log\n## 1.1\n- Add export\n",
    ),
    "a-requirement-to-add": ("requirements.txt", "flask\n", "pytest\n"),
    "a-class-without-its-first-field": (
        "A.cs",
        OVERLOAD.replace("{\n", "{\n  int x;\n  int y;\n", 1),
        OVERLOAD.replace("{\n", "{\n  int y;\n", 1).replace("2", "3"),
    ),
    "a-statement": ("a.py", "import os\nx = 1\nprint(x, os)\n", "x = 2\n"),
    "a-section-under-the-title": ("a.md", "# A\n\nIt sells tea.\n", "# A\n\n## Use\n\nRun it.\n"),
}


@pytest.mark.parametrize(("path", "before", "block"), PARTS.values(), ids=PARTS)
def test_a_part_with_no_sure_place_is_refused(project, path, before, block):
    project.refuses({path: before}, fenced(path, block, ""), "not the whole file.*search block")


def test_a_method_goes_to_the_class_that_the_block_names_and_keeps_its_comment(project):
    project.edits(
        "a.rb", TWO_CLASSES, "class A\n  def f\n    3\n  end\nend\n", TWO_CLASSES.replace("1", "3")
    )


@pytest.mark.parametrize(
    ("path", "before", "block"),
    [
        (
            "A.cs",
            "using B;\nclass A\n{\n  int x;\n  int F()\n  {\n    return 1;\n  }\n}\n",
            "using B;\nclass A\n{\n  int F()\n  {\n    return 2;\n  }\n}\n",
        ),
        ("a.kt", "import a.*\n\nfun f() {\n  g(1)\n}\n", "fun f() {\n  g(2)\n}\n"),
        (
            "A.vue",
            "<script>\nexport default {\n  f() {\n    g(1)\n  },\n  h() {}\n}\n</script>\n",
            "f() {\n  g(2)\n}\n",
        ),
    ],
)
def test_what_stands_around_a_function_stays(project, path, before, block):
    project.edits(path, before, block, before.replace("1", "2"))


def test_an_object_keeps_its_methods(project):
    before = "const a = {\n  b() {\n    f();\n  },\n  c() {\n    f();\n  },\n};\nfunction f() {}\n"
    block = "const a = {\n  b() {\n    g();\n  },\n};\n"
    project.refuses({"a.js": before}, fenced("a.js", block, ""), "would remove `c`")


def test_a_function_is_added_to_a_script_without_any(project):
    before = "import sys\n\nprint(sys.argv)\n"
    project.edits("a.py", before, "def f():\n    pass\n", f"{before}\n\ndef f():\n    pass\n")


def test_a_part_that_only_repeats_the_file_is_reported(project):
    assert "(whole file)" in project.lands({"a.txt": "a\nb\n"}, fenced("a.txt", "b\n", ""), {})


RULES = "a {\n  top: 0;\n}\nb {\n  left: 0;\n}\nc {\n  right: 0;\n}\n"
LONG_METHOD = "def f\n  1\nend\ndef g(xs)\n  n = 0\n  xs.each { |x| n += x }\n  n\nend\n"
VERSIONS = {
    "a-rule-deleted": ("a.css", RULES, RULES.replace("b {\n  left: 0;\n}\n", "")),
    "a-dependency-deleted": (
        "a.json",
        '{"name": "a", "main": "b", "deps": {"x": 1, "y": 2}}\n',
        '{"name": "a", "main": "b", "deps": {"x": 1}}\n',
    ),
    "one-of-two-lines-replaced": ("a.txt", "Mill Lane\nNorthtown\n", "Mill Lane\nSouthtown\n"),
    "sorted": ("a.txt", "pear\nfig\napple\n", "apple\nfig\npear\n"),
    "wrapped-anew": ("a.md", "One two\nthree four\nfive.\n", "One two three\nfour five.\n"),
    "translated": (
        "a.md",
        "# Shop\n\nIt sells tea.\n\n## Use\n\nRun it.\n",
        "# 商店\n\n卖茶。\n\n## 用法\n\n运行它。\n",
    ),
    "chapter-rewritten": (
        "a.md",
        "# One\n\nShe left at dawn.\n\nNobody saw.\n",
        "# One\n\nRain fell all night.\n",
    ),
    "script-rewritten": ("a.sh", "#!/bin/sh\necho hi\n", "#!/bin/bash\nset -e\nmake all\n"),
    "a-body-shortened": ("a.rb", LONG_METHOD, "def f\n  1\nend\ndef g(xs)\n  xs.sum\nend\n"),
    "a-function-renamed": ("a.rb", LONG_METHOD, LONG_METHOD.replace("def g", "def total")),
    "an-unused-import-deleted": ("a.py", "import os\nx = 1\nprint(x)\n", "x = 1\nprint(x)\n"),
    "the-last-line-replaced": ("a.sh", "cd site\nmake\necho done\n", "cd site\nmake\nexit 0\n"),
}


@pytest.mark.parametrize(("path", "before", "block"), VERSIONS.values(), ids=VERSIONS)
def test_other_new_versions_land(project, path, before, block):
    project.edits(path, before, block, block)
