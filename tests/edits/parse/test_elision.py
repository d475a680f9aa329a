import pytest

from tests.edits.replies import CART, TWO, fenced, search

MARKS = [
    "# ... rest of the method unchanged ...",
    "# ...",
    "...",
    "# …",
    "# rest of the function remains the same",
    "# Existing code",
    "# existing logic here",
    "# (previous implementation)",
    "# [unchanged]",
    "# same as before",
    "# ... (validation)",
    "# other checks omitted for brevity",
    "pass  # keep the existing code",
    "# Rest of your code",
    "# remaining code stays as is",
    "# <existing code>",
    "# the rest is unchanged",
]
REMARKS = [
    "# existing users keep their plan",
    "# the rest of the line is a comment",
    "# wait for it...",
    "# the total is unchanged when the cart is empty",
    "x = a[..., 0]",
    "x = 1  # unchanged",
    '"""\n    ...\n    # ... existing code ...\n    """',
    "# ...and then we round",
    "# other values are errors",
]


def forms(line):
    body = f"    log()\n    {line}\n"
    return [
        fenced("a.py", f"def g():\n{body}"),
        fenced("a.py (whole file)", TWO.removesuffix("    return None\n") + body),
        search("a.py", "def g():\n    return None\n", f"def g():\n{body}"),
    ]


@pytest.mark.parametrize("line", MARKS)
def test_a_gap_in_a_body_is_refused(project, line):
    for reply in forms(line):
        project.refuses({"a.py": TWO}, reply, "in place of real lines")


@pytest.mark.parametrize("line", REMARKS)
def test_an_ordinary_remark_is_written(project, line):
    after = TWO.removesuffix("    return None\n") + f"    log()\n    {line}\n"
    for reply in forms(line):
        project.lands({"a.py": TWO}, reply, {"a.py": after})


GAPS = {
    "method": (
        "a.py",
        CART,
        "class Cart:\n    def total(self):\n        log()\n        # ... rest ...\n",
    ),
    "only-a-stub": ("a.py", TWO, "def f():\n    ...\n"),
    "one-line-stub": ("a.py", TWO, "def f(): ...\n"),
    "new-signature": ("a.py", TWO, "def f(x):\n    ...\n"),
    "new-signature-and-comment": ("a.py", TWO, "def f(x):\n    # ... existing code ...\n"),
    "dots-first": ("a.py", TWO, "def f():\n    ...\n    log()\n"),
    "dots-in-a-branch": ("a.py", TWO, "def f():\n    if a:\n        ...\n    return 1\n"),
    "unindented": ("a.py", TWO, "def f():\n    a()\n# ... existing code ...\n    b()\n"),
    "list": ("a.py", "A = [1]\n" + TWO, "A = [..., 2]\n"),
    "long-list": ("a.py", "A = [1]\n" + TWO, "A = [\n    ...,\n    2,\n]\n"),
    "new-class": ("a.py", TWO, "class B:\n    x = 1\n    # ... other methods ...\n"),
    "flat-script": ("a.py", "a()\nb()\n", "# ... existing code ...\nc()\n"),
    "javascript": (
        "a.js",
        "function f() {\n  a();\n}\n",
        "function f() {\n  b();\n  /* ... */\n}\n",
    ),
    "empty-braces": ("a.js", "function f() {\n  a();\n}\n", "function f() { /* unchanged */ }\n"),
    "go": (
        "a.go",
        "package a\n\nfunc F() {\n\ta()\n}\n",
        "func F() {\n\t// existing code\n\tb()\n}\n",
    ),
    "yaml": ("a.yml", "a: 1\nb: 2\n", "a: 2\n# ... other settings\n"),
    "yaml-dots": ("a.yml", "a: 1\nb: 2\n", "a: 2\n...\n"),
    "html": ("a.html", "<p>a</p>\n", "<!-- existing content -->\n<p>b</p>\n"),
    "chapter": ("a.md", "# A\none\n", "# B\n\n[Rest of the chapter unchanged]\n"),
    "chapter-dots": ("a.md", "# A\none\n", "# B\n\n[...]\n"),
    "chapter-aside": ("a.md", "# A\none\n", "# B\n\n*... (rest of the text remains the same)*\n"),
    "chapter-plain": ("a.md", "# A\none\n", "# B\n\nThe rest of the file is unchanged.\n"),
}


@pytest.mark.parametrize(("path", "before", "block"), GAPS.values(), ids=GAPS)
def test_gaps_of_other_kinds(project, path, before, block):
    project.refuses({path: before}, fenced(path, block, ""), "in place of real lines")


def test_a_comment_that_the_file_has_may_stay(project):
    before = "def f():\n    # ...\n    return 1\n"
    project.edits("a.py", before, before.replace("1", "2"), before.replace("1", "2"))


def test_new_stubs_are_real_code(project):
    stub = 'class P:\n    def f(self):\n        """Doc."""\n        ...\n\n    def g(self): ...\n'
    project.edits("a.py", TWO, stub, f"{TWO}\n\n{stub}")


STEPS = ["cents = sum(items)", "audit(user, when)", "queue.flush()"]
BODIES = {
    "a.py": ("def total(items):", "#", "return cents", ""),
    "a.js": ("function total(items) {", "//", "return cents", "}\n"),
    "a.rb": ("def total(items)", "#", "cents", "end\n"),
    "a.lua": ("function total(items)", "--", "return cents", "end\n"),
}
IN_OTHER_WORDS = [
    "其余代码保持不变",
    "この後は元の通り",
    "дальше всё как было",
    "lo demás sigue igual",
    "geri kalanı aynı",
    "de rest blijft hetzelfde",
    "everything else in the function stays",
]


def function(path, *lines):
    header, mark, result, end = BODIES[path]
    body = "".join(f"    {line.format(mark=mark, result=result)}\n" for line in lines)
    return f"{header}\n{body}{end}"


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize("words", IN_OTHER_WORDS)
def test_a_remark_that_is_all_that_is_left_of_the_code_is_a_gap(project, path, words):
    files, remark = {path: function(path, *STEPS, "{result}")}, "{mark} " + words
    for lines in (["log()", remark], [remark, "{result}"], ["log()", remark, "{result}"]):
        project.refuses(files, fenced(path, function(path, *lines), ""), "in place of real lines")


@pytest.mark.parametrize("path", BODIES)
def test_a_remark_in_place_of_a_variable_that_is_still_used_is_a_gap(project, path):
    files = {path: function(path, *STEPS, "{result}")}
    block = function(path, "{mark} önceki kısım aynı", "log()", "{result}")
    project.refuses(files, fenced(path, block, ""), "in place of real lines")


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize(
    "lines",
    [
        *(["{mark} " + words, *STEPS, "{result}"] for words in IN_OTHER_WORDS),
        [*STEPS, "{mark} Original implementation", "log()", "{result}"],
        [*STEPS[:2], "{mark} Other cases", "log()", "{result}"],
        [*STEPS[:2], "{mark} The caller flushes now.", "{result}"],
        [*STEPS[:2], "{mark} queue.flush()", "{result}"],
        ["{mark} Previous status code", "cents = sum(items, 1)", *STEPS[1:], "{result}"],
        ["{mark} 直接求和", "return add(items)"],
        ["{mark} ... which is slow at first", *STEPS, "{result}"],
    ],
    ids=lambda lines: next(line for line in lines if "mark" in line)[7:],
)
def test_a_remark_beside_its_code_is_written(project, path, lines):
    after = function(path, *lines)
    project.edits(path, function(path, *STEPS, "{result}"), after, after)


@pytest.mark.parametrize(
    "aside", ["（其余内容不变）", "[El resto sigue igual]", "<!-- jatkuu ennallaan -->"]
)
def test_an_aside_in_place_of_prose_is_a_gap(project, aside):
    before = "# A\n\nShe left.\n\nNobody saw.\n"
    reply = fenced("a.md (whole file)", f"# B\n\n{aside}\n", "")
    project.refuses({"a.md": before}, reply, "in place of real lines")


def test_above_a_definition_a_heading_is_kept_and_a_gap_is_dropped(project):
    new = "def h():\n    pass\n"
    project.edits("a.py", TWO, f"# Other cases\n{new}", f"{TWO}\n\n# Other cases\n{new}")
    project.edits("a.py", TWO, f"# 其他函数不变\n{new}", f"{TWO}\n\n{new}")
