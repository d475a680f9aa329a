"""Search blocks, diffs and patches."""

import pytest

from tests.edits.replies import BUMP, CART, GUARDED, TWO, fenced, markers, patch, search

NESTED = "def f():\n    if c:\n        go()\n"
FORGIVEN = {
    "makefile-tabs": (
        "Makefile",
        "all:\n\techo a\n",
        "all:\n    echo a\n",
        "all:\n    echo a\n    echo b\n",
        "all:\n\techo a\n\techo b\n",
    ),
    "makefile-recipe-not-quoted": (
        "Makefile",
        "all:\n\techo a\n",
        "all:\n",
        "all:\n    echo b\n",
        "all:\n\techo b\n\techo a\n",
    ),
    "makefile-one-line": (
        "Makefile",
        "all:\n\techo a\n",
        "  echo a\n",
        "  echo a\n\nb:\n  echo b\n",
        "all:\n\techo a\n\nb:\n\techo b\n",
    ),
    "not-indented": ("a.py", NESTED, "go()\n", "go()\nstop()\n", NESTED + "        stop()\n"),
    "too-indented": (
        "a.py",
        "x = 1\n",
        "    x = 1\n",
        "    if a:\n        x = 2\n",
        "if a:\n    x = 2\n",
    ),
    "only-the-search-is-flat": (
        "a.py",
        NESTED,
        "go()\n",
        "        go()\n    stop()\n",
        NESTED + "    stop()\n",
    ),
    "first-line-lost-its-indent": (
        "a.py",
        NESTED,
        "if c:\n        go()\n",
        "if d:\n        go()\n        stop()\n",
        "def f():\n    if d:\n        go()\n        stop()\n",
    ),
    "two-spaces-for-four": (
        "a.py",
        NESTED,
        "if c:\n  go()\n",
        "if c:\n  if d:\n    go()\n",
        "def f():\n    if c:\n        if d:\n            go()\n",
    ),
    "tabs-for-spaces": (
        "a.py",
        NESTED,
        "\tif c:\n\t\tgo()\n",
        "\tif c:\n\t\tgo()\n\tstop()\n",
        NESTED + "    stop()\n",
    ),
    "spaces-for-tabs": (
        "a.py",
        "def f():\n\tgo()\n",
        "    go()\n",
        "    if c:\n        go()\n",
        "def f():\n\tif c:\n\t\tgo()\n",
    ),
    "trailing-space": (
        "a.py",
        "x = 1  \ny = 1 \n",
        "x = 1\ny = 1\n",
        "x = 1\ny = 2\n",
        "x = 1  \ny = 2\n",
    ),
    "blank-line-left-out": (
        "a.py",
        "x = 1\n\ny = 1\n",
        "x = 1\ny = 1\n",
        "x = 1\ny = 2\n",
        "x = 1\n\ny = 2\n",
    ),
    "blank-lines-around": ("a.py", "x = 1\n", "\nx = 1\n\n", "\nx = 2\n\n", "x = 2\n"),
    "tabs-inside-a-line": (
        "a.txt",
        "a\t1\nb\t2\n",
        "a    1\nb    2\n",
        "a    1\nb\t3\n",
        "a\t1\nb\t3\n",
    ),
    "exact-beats-loose": ("a.py", "go()\n" + NESTED, "go()\n", "stop()\n", "stop()\n" + NESTED),
    "deletion": ("a.py", "x = 1\ny = 1\n", "x = 1\n", "", "y = 1\n"),
    "underline-in-both": (
        "a.rst",
        "Install\n=======\nold\n",
        "Install\n=======\nold\n",
        "Install\n=======\nnew\n",
        "Install\n=======\nnew\n",
    ),
    "underline-added": (
        "a.md",
        "old\n",
        "old\n",
        "Install\n=======\nnew\n",
        "Install\n=======\nnew\n",
    ),
    "fences-inside": (
        "a.md",
        "```sh\nmake\n```\n",
        "```sh\nmake\n```\n",
        "```sh\njust\n```\n",
        "```sh\njust\n```\n",
    ),
    "broken-before": ("a.py", "x = 1\ndef f(:\n", "x = 1\n", "x = 2\n", "x = 2\ndef f(:\n"),
    "newer-syntax": (
        "a.py",
        "type A = int\n",
        "type A = int\n",
        "type A[T] = list[T]\n",
        "type A[T] = list[T]\n",
    ),
}


@pytest.mark.parametrize(("path", "before", "old", "new", "after"), FORGIVEN.values(), ids=FORGIVEN)
def test_a_unique_match_lands(project, path, before, old, new, after):
    project.lands({path: before}, search(path, old, new), {path: after})


REFUSED = {
    "twice": (TWO, search("a.py", "    return None\n", "    return 1\n"), "2 places"),
    "twice-loosely": (TWO, search("a.py", "return None\n", "return 1\n"), "under `def g"),
    "overlapping": ("a\na\na\n", search("a.py", "a\na\n", "b\n"), "2 places"),
    "part-of-a-line": ("max = 10\n", BUMP, "no line `x = 1`"),
    "spaces-in-a-string": ("x = 'a  b'\n", search("a.py", "x = 'a b'\n", "x = 1\n"), "not found"),
    "second-block-fails": ("x = 1\n", BUMP + search("a.py", "nope()\n", "y()\n"), "every edit"),
    "same-lines-again": ("x = 1\n", BUMP + BUMP, "earlier edit"),
    "applied-already": ("x = 2\n", BUMP, "there already"),
    "empty-search": ("x = 1\n", search("a.py", "", "y = 1\n"), "exists"),
    "new-syntax-error": ("x = 1\n", search("a.py", "x = 1\n", "x = (2\n"), "syntax error"),
    "return-outside": (TWO, search("a.py", "def g():\n", "if g:\n"), "outside function"),
    "two-dividers": ("x = 1\n", search("a.py", "x = 1\n", "x = 2\n=======\n"), "two `=======`"),
    "no-divider": ("x = 1\n", BUMP.replace("=======\n", ""), "no `=======`"),
    "no-search-marker": ("x = 1\n", BUMP.replace("<<<<<<< SEARCH\n", ""), "three markers"),
    "misspelt-path": ("x = 1\n", BUMP.replace("a.py", "aa.py"), "Did you mean a.py"),
    "diff-twice": (
        TWO,
        "--- a.py\n+++ a.py\n@@ -4 +4 @@\n-    return None\n+    return 1\n",
        "2 places",
    ),
    "diff-invented": (
        TWO,
        "--- a.py\n+++ a.py\n@@ -1,2 +1,2 @@\n def h():\n-    return None\n+    return 1\n",
        "no line `def h",
    ),
    "diff-without-context": (
        TWO,
        "--- a.py\n+++ a.py\n@@ -1,0 +2 @@\n+    pass\n",
        "where its lines go",
    ),
    "patch-twice": (
        TWO,
        patch("*** Update File: a.py\n@@\n-    return None\n+    return 1\n"),
        "2 places",
    ),
    "add-over-a-file": (TWO, patch("*** Add File: a.py\n+y = 1\n"), "exists already"),
    "delete-a-missing-file": (TWO, patch("*** Delete File: b.py\n"), "does not exist"),
}


@pytest.mark.parametrize(("before", "reply", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_edit_is_refused(project, before, reply, cause):
    project.refuses({"a.py": before}, reply, cause)


def test_text_in_another_file_is_not_edited(project):
    project.refuses({"a.py": "y = 1\n", "b.py": "x = 1\n"}, BUMP, "not found in a.py")


def test_a_refusal_quotes_lines_that_land_next_time(project):
    files = {"cart.py": "# filler\n" * 40 + CART + "# filler\n" * 40}
    reply = search("cart.py", "def add(self, amount):\n    self.n += amount\n", "pass\n")
    quoted = project.refuses(files, reply, "closest").split("```\n")[1].removesuffix("```")
    assert "self.n += n" in quoted
    again = search("cart.py", quoted, quoted.replace("+= n", "+= max(n, 0)"))
    project.lands(files, again, {"cart.py": files["cart.py"].replace(CART, GUARDED)})


def test_an_error_that_only_the_compiler_sees_is_reported(project):
    reply = search("a.py", "f(a=1)\n", "f(a=1, a=2)\n")
    assert "will not compile" in project.lands(
        {"a.py": "f(a=1)\n"}, reply, {"a.py": "f(a=1, a=2)\n"}
    )


def test_blocks_apply_in_order_and_share_a_path(project):
    reply = fenced("a.py", markers("x = 1\n", "x = 2\n") + "\n" + markers("x = 2\n", "x = 3\n"))
    project.lands({"a.py": "x = 1\n", "b.py": "x = 2\n"}, reply, {"a.py": "x = 3\n"})


def test_an_empty_search_creates_a_file(project):
    project.lands({}, search("new/b.py", "", "y = 1\n"), {"new/b.py": "y = 1\n"})


def test_a_path_that_is_missing_or_short(project):
    files = {"pkg/a.py": "x = 1\n", "b.py": "y = 1\n"}
    project.lands(files, markers("x = 1\n", "x = 2\n"), {"pkg/a.py": "x = 2\n"})
    project.lands(files, BUMP, {"pkg/a.py": "x = 2\n"})
    project.refuses({"c.py": "x = 1\n"}, markers("x = 1\n", "x = 2\n"), "c.py, pkg/a.py")


SECOND = "-    return None\n+    return 1\n"
DIFFS = {
    "context": f"```diff\n--- a/a.py\n+++ b/a.py\n@@ -90,7 +90,9 @@\n def g():\n{SECOND}```\n",
    "exact-number": f"--- a.py\t2020-01-01\n+++ a.py\t2020-01-01\n@@ -6 +6 @@\n{SECOND}",
    "section-title": f"```diff\n--- a/a.py\n+++ b/a.py\n@@ -70 +70 @@ def g():\n{SECOND}```\n",
    "no-numbers": f"```diff\n--- a.py\n+++ a.py\n@@ ... @@\n def g():\n{SECOND}```\n",
    "no-header": fenced("a.py", f" def g():\n{SECOND}", "diff"),
    "no-path": fenced("Like so:", f"@@\n def g():\n{SECOND}", "diff"),
    "context-lost-its-space": fenced(
        "a.py", f"@@\n    return None\n\n\ndef g():\n{SECOND}", "diff"
    ),
    "git-then-prose": "diff --git a/a.py b/a.py\nindex 1a..2b 100644\n--- a/a.py\n+++ b/a.py\n"
    f"@@ -5,2 +5,2 @@\n def g():\n{SECOND}\n- Returns one now.\n- nothing else\n",
    "patch-anchor": patch(f"*** Update File: a.py\n@@ def g():\n{SECOND}"),
    "patch-end-of-file": patch(f"*** Update File: a.py\n@@\n{SECOND}*** End of File\n"),
    "patch-in-a-command": "```bash\napply_patch <<'EOF'\n"
    + patch(f"*** Update File: a.py\n def g():\n{SECOND}")
    + "EOF\n```\nDone.\n",
}


@pytest.mark.parametrize("reply", DIFFS.values(), ids=DIFFS)
def test_a_diff_finds_the_second_of_two(project, reply):
    project.lands({"a.py": TWO}, reply, {"a.py": TWO.removesuffix("None\n") + "1\n"})


FILE_CHANGES = {
    "diff": "diff --git a/a.py b/b.py\nsimilarity index 60%\nrename from a.py\nrename to b.py\n"
    "--- a/a.py\n+++ b/b.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
    "diff --git a/old.py b/old.py\ndeleted file mode 100644\n--- a/old.py\n+++ /dev/null\n"
    "@@ -1 +0,0 @@\n-y = 1\n"
    "--- /dev/null\n+++ b/pkg/new.py\n@@ -0,0 +1,2 @@\n+z = 1\n+\n",
    "patch": patch(
        "*** Update File: a.py\n*** Move to: b.py\n@@\n-x = 1\n+x = 2\n*** Delete File: old.py\n"
        "*** Add File: pkg/new.py\n+z = 1\n+\n"
    ),
}


@pytest.mark.parametrize("reply", FILE_CHANGES.values(), ids=FILE_CHANGES)
def test_files_are_moved_deleted_and_added(project, reply):
    changed = {"a.py": None, "b.py": "x = 2\r\n", "old.py": None, "pkg/new.py": "z = 1\n\n"}
    project.lands({"a.py": "x = 1\r\n", "old.py": "y = 1\n"}, reply, changed)


def test_a_diff_can_add_or_drop_the_final_newline(project):
    mark = "\\ No newline at end of file\n"
    header = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n"
    project.lands({"a.txt": "a"}, f"{header}-a\n{mark}+a\n", {"a.txt": "a\n"})
    project.lands({"a.txt": "a\n"}, f"{header}-a\n+b\n{mark}", {"a.txt": "b"})


def test_diff_lines_that_look_like_headers_or_fences(project):
    reply = fenced("a.md", "@@\n ```\n--- old\n+-- new\n ```\n", "diff")
    project.lands({"a.md": "```\n-- old\n```\n"}, reply, {"a.md": "```\n-- new\n```\n"})


def test_a_deletion_needs_no_exact_copy_of_the_file(project):
    reply = "--- a/a.py\n+++ /dev/null\n"
    project.lands({"a.py": TWO}, reply, {"a.py": None})
