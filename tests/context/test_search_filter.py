import regex
from hypothesis import given
from hypothesis import strategies as st

from stepstack.context import look
from stepstack.context.search_filter import SearchFilter
from stepstack.core.cancel import CancelToken
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

FILES = {
    "a.py": "def slugify(value):\n    return Value_2\n",
    "b.txt": "Straße İzmir ſome 文字\nab ab\n",
    "c.md": "a-b {a} [ab]\nkelvin K\n",
}
PIECES = [
    *("a", "b", "ab", "slug", "Value", "value_2", "izmir", "some", "STRASSE", "ß", "文", "k", " "),
    *("|", "(", ")", "(?:", "(?i)", "(?x)", "(?!", "(?<=", "?", "*", "+", "{0}", "{2}", "{e<=1}"),
    *("[ab]", "[^a]", "[[:alpha:]x]", r"\b", r"\w", r"\p{L}", r"\(", r"\{", "\\", ".", "^", "$"),
]


def searched(tree, pattern, seen):
    return [path for path, _ in seen.texts(tree, pattern, tree.paths, tree.text)]


def test_a_second_search_reads_only_the_files_that_might_match(tmp_path):
    tree, seen = Workspace(write_project(tmp_path, FILES)).snapshot(), SearchFilter()
    assert searched(tree, "def slug", seen) == sorted(FILES)
    assert searched(tree, r"def \w*lugif(y|ies)\(", seen) == ["a.py"]
    assert searched(tree, "kelvin|文字", seen) == ["b.txt", "c.md"]
    assert searched(tree, r"\d+", seen) == sorted(FILES)


def test_a_search_sees_edits_and_saves_since_the_last(tmp_path):
    workspace, seen = Workspace(write_project(tmp_path, FILES)), SearchFilter()

    def search(tree):
        return look.search(tree, "needle", CancelToken(), seen=seen)

    assert search(workspace.snapshot()) == []
    assert search(workspace.snapshot().with_changes({"a.py": b"needle"})) == ["a.py:1: needle"]
    write_project(tmp_path, {"c.md": "a needle"})
    assert search(workspace.snapshot()) == ["c.md:1: a needle"]


def test_no_file_that_matches_is_ruled_out(tmp_path):
    tree, seen = Workspace(write_project(tmp_path, FILES)).snapshot(), SearchFilter()
    searched(tree, "", seen)

    @given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join))
    def check(pattern):
        try:
            compiled = regex.compile(pattern, regex.MULTILINE)
        except regex.error:
            return
        matching = {path for path, text in FILES.items() if compiled.search(text)}
        assert matching <= set(searched(tree, pattern, seen))

    check()
