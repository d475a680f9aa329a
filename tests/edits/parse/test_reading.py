"""Paths, fences, reasoning, illustrations and replies that break off."""

import pytest

from stepstack.edits.parse.reply import parse_reply
from tests.edits.replies import (
    ADD,
    ADD_IN_CLASS,
    BUMP,
    CART,
    GUARDED,
    TWO,
    fenced,
    markers,
    patch,
    search,
)

LABELS = [
    "pkg/a_b.py",
    "**`pkg/a_b.py`**:",
    "### pkg/a_b.py",
    "File: pkg/a_b.py",
    "**File:** `pkg/a_b.py`",
    "1. **pkg/a_b.py**",
    "## 2. `./pkg/a_b.py` (updated)",
    "pkg\\a_b.py",
    "pkg/a\\_b.py",
    "- pkg/a_b.py\n",
    '<file path="pkg/a_b.py">',
    "[pkg/a_b.py](pkg/a_b.py)",
    "📄 pkg/a_b.py",
    "Updated `pkg/a_b.py`:",
    "--- pkg/a_b.py ---",
    "### `pkg/a_b.py`\n\nThe value doubles:",
    "Create a new file `pkg/a_b.py` with:",
]


@pytest.mark.parametrize("label", LABELS)
def test_a_decorated_path(project, label):
    project.lands({}, fenced(label, "x = 1\n"), {"pkg/a_b.py": "x = 1\n"})
    project.lands(
        {"pkg/a_b.py": "x = 1\n", "c.py": "x = 1\n"},
        search(label, "x = 1\n", "x = 2\n"),
        {"pkg/a_b.py": "x = 2\n"},
    )


@pytest.mark.parametrize(
    "opening",
    [
        "```python\n# b.py",
        "```python\n# File: b.py\n",
        "```\nb.py",
        "```python:b.py",
        "```b.py",
        '```python title="b.py"',
        "```python\nb.py\n```python",
        "b.py: ```python",
        "b.py\n```py\nb.py",
    ],
)
def test_a_path_in_the_fence(project, opening):
    project.lands({}, f"{opening}\nx = 1\n```\n", {"b.py": "x = 1\n"})


@pytest.mark.parametrize(
    "path",
    [
        "Dockerfile",
        ".gitignore",
        "bin/run",
        "docs/My notes.md",
        "app/[id]/é.txt",
        "pkg/__init__.py",
    ],
)
def test_unusual_names(project, path):
    project.lands({}, fenced(path, "x\n", ""), {path: "x\n"})


def test_an_existing_file_with_a_plain_word_for_a_name(project):
    project.lands({"configure": "a\n"}, fenced("configure", "b\n", "sh"), {"configure": "b\n"})


def test_several_files_in_one_fence(project):
    reply = fenced("", "# a.py\nx = 1\n\n# b.py\ny = 1\n")
    project.lands({}, reply, {"a.py": "x = 1\n", "b.py": "y = 1\n"})


SAMPLE = markers("x = 1\n", "x = 2\n")
SHAPES = {
    "unfenced": f"a.py\n{SAMPLE}",
    "path-inside": f"```python\na.py\n{SAMPLE}```\nDone.\n",
    "fence-twice": f"```python\na.py\n```python\n{SAMPLE}```\nDone.\n",
    "tildes": f"a.py\n~~~\n{SAMPLE}~~~\n",
    "in-a-list": "1. Bump it:\n\n" + "".join(f"   {line}\n" for line in BUMP.splitlines()),
    "closing-fence-missing": BUMP.removesuffix("```\n"),
    "with-illustrations": BUMP
    + fenced("Use it:", "def f():\n    pass\n")
    + fenced("Output:", "2\n", ""),
    "with-a-command": BUMP + fenced("**a.py**", "python a.py\n", "bash"),
    "draft-in-reasoning": f"<think>\n{BUMP.replace('2', '9')}</think>\n{BUMP}",
    "reasoning-opened-by-the-server": f"Hmm.\n{BUMP.replace('2', '9')}</think>\n\n{BUMP}",
    "reasoning-leaves-a-fence-open": f"Hmm.\n```python\nx = 9\n</think>\n{BUMP}",
    "reasoning-leaves-a-block-open": f"a.py\n<<<<<<< SEARCH\nx = 1\n</think>\n{BUMP}",
    "reasoning-afterwards": f"{BUMP}<Thinking>Or:\n{fenced('b.py', 'y')}</Thinking>",
    "reasoning-on-the-path-line": f"[THINK]easy[/THINK]{BUMP}",
    "channels": f"<|channel|>analysis<|message|>{fenced('b.py', 'y')}"
    f"<|channel|>final<|message|>{BUMP}",
    "channels-without-tokens": f"analysisHm.\n{fenced('b.py', 'y')}No.assistantfinal{BUMP}",
    "channels-with-an-end": f"<|channel|>final<|message|>{BUMP.rstrip()}<|return|>",
    "channels-with-commentary": f"<|channel|>analysis<|message|>{fenced('b.py', 'y')}<|end|>"
    f"<|start|>assistant<|channel|>commentary<|message|>{BUMP}",
    "closing-tag-twice": f"<think>\nHm.\n</think>\n{BUMP}</think>\nDone.\n",
    "closing-tag-at-the-end": f"{BUMP}</thinking>\n",
    "closing-tag-in-a-sentence": f"{BUMP}It strips the </think> tag.\n",
    "tag-named-in-prose": f"{BUMP}No `<think>` or `</think>` here.\n",
    "tag-named-without-quotes": f"I handle the <think> tag.\n{BUMP}",
}


@pytest.mark.parametrize("reply", SHAPES.values(), ids=SHAPES)
def test_one_edit_in_many_shapes(project, reply):
    project.lands({"a.py": "x = 1\n"}, reply, {"a.py": "x = 2\n"})


TEXTS = {
    "tagged-fence": ("a.md", "# Use\n\n```sh\nmake\n```\n\nDone.\n"),
    "bare-fence": ("a.md", "# Use\n\n```\nmake\n```\n\nDone.\n"),
    "bare-fences-tight": ("a.md", "## Use\n```\nmake\n```\nThen:\n```\nmake test\n```\n"),
    "fence-at-the-end": ("a.md", "Run:\n\n```sh\nmake\n```\n"),
    "fence-in-a-list": ("a.md", "1. Run\n   ```\n   make\n   ```\n2. Rest\n"),
    "path-above-a-sample": ("a.md", "# Use\n\nb.py\n```python\nx = 1\n# ...\n```\n"),
    "markers-explained": ("a.md", f"# Format\n\n{SAMPLE}"),
    "trailing-off": ("a.md", "# Existing code\n\nShe waited.\n\n...\n\nAnd so on...\n"),
    "fence-in-a-string": ("a.py", 'PROMPT = """\n```\ncode\n```\n"""\nQUOTES = \'"""\'\n'),
    "fence-in-yaml": ("a.yml", "help: |\n  Paste:\n  ```\n  make\n  ```\nlabels: []\n"),
    "one-fence-in-yaml": ("a.yml", "mark: |\n  ```\nlabels: []\n"),
    "fence-in-toml": ("a.toml", 'help = """\n```\nmake\n```\n"""\nb = 1\n'),
    "fence-in-a-heredoc": ("a.sh", "cat <<'EOF'\n```\nmake\n```\nEOF\necho done\n"),
    "fence-in-quotes": ("a.rb", 'HELP = "\n```\nmake\n```\n"\nputs HELP\n'),
    "fence-in-a-raw-string": ("a.rs", 'const A: &str = r#"\n```\nmake\n```\n"#;\n'),
    "fence-in-a-comment": ("a.kt", "/*\n```\nmake\n```\n*/\nval a = 1\n"),
    "fence-in-html": ("a.html", "<pre>\n```\nmake\n```\n</pre>\n"),
    "fence-in-a-template": ("a.j2", "Use:\n```\n{{ a }}\n```\nThanks\n"),
    "a-path-like-a-channel": ("analysisView.js", "a();\n"),
    "quotes-that-open-nothing": ("a.sh", "rm build/*\necho $((1 << MAX)) # it's 2\n"),
    "tags-in-code": ("a.py", 'OPEN = "<think>"\nCLOSE = "</think>"\n'),
    "tags-in-a-string": ("a.py", 'REPLY = """\n<think>\nhm\n</think>\n"""\n'),
    "closing-tag-in-a-string": ("a.py", 'REPLY = """\n</think>\n"""\n'),
    "front-matter": ("a.md", "---\ntitle: A\n---\n\n- one\n+ two\n"),
    "a-diff-as-a-file": ("fix.patch", "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n"),
}
ENDINGS = [
    "",
    "\nThat is all.\n",
    fenced("\nThen run:", "make\n", ""),
    fenced("Check it:", "make\n", "sh"),
    fenced("\nSo:\n", "make\n", ""),
]


@pytest.mark.parametrize("ending", ENDINGS, ids=range(len(ENDINGS)))
@pytest.mark.parametrize(("path", "text"), TEXTS.values(), ids=TEXTS)
def test_a_files_text_is_taken_as_it_is(project, path, text, ending):
    project.lands({}, fenced(path, text, "") + ending, {path: text})


@pytest.mark.parametrize("between", ["", "\n"])
@pytest.mark.parametrize("language", ["", "markdown"])
def test_chapters_follow_each_other(project, language, between):
    chapters = {f"{name}.md": text for name, (path, text) in TEXTS.items() if path == "a.md"}
    reply = between.join(fenced(path, text, language) for path, text in chapters.items())
    project.lands({}, reply, chapters)


def test_a_longer_fence_holds_anything(project):
    project.lands({}, "a.md\n````\n```\n````\n", {"a.md": "```\n"})


CUT_OFF = {
    "search": BUMP.split(">>>>>>>")[0],
    "search-then-fence": BUMP.replace(">>>>>>> REPLACE\n", "") + BUMP,
    "definition": BUMP + "b.py\n```python\ndef f():\n    a = 1\n",
    "chapter": "a.md\n```markdown\n# A\n\n```sh\nmake\n```\n\nThen",
    "patch": "*** Begin Patch\n*** Update File: a.py\n-x = 1\n+x = 2\n",
    "fenced-diff": "```diff\n--- a.py\n+++ a.py\n@@\n-x = 1\n+x = 2\n",
    "diff-before-the-new-line": "--- a.py\n+++ a.py\n@@ -1 +1 @@\n-x = 1\n",
    "diff-among-the-new-lines": "--- a.py\n+++ a.py\n@@ -1 +1,3 @@\n-x = 1\n+x = 2\n",
    "diff-of-a-new-file": "--- /dev/null\n+++ b/b.py\n@@ -0,0 +1,3 @@\n+x = 2\n",
    "diff-after-its-header": BUMP + "--- b.py\n+++ b.py\n",
    "reasoning": f"<think>\n{BUMP}",
    "after-a-path": BUMP + "\nb.py\n",
    "after-a-fence": BUMP + "\nb.py\n```python\n",
    "in-a-marker": BUMP + "\nb.py\n<<<<<<< SEA",
}


@pytest.mark.parametrize("reply", CUT_OFF.values(), ids=CUT_OFF)
def test_a_reply_that_breaks_off(project, reply):
    project.refuses({"a.py": "x = 1\n"}, reply, "cut off")


def test_edits_around_a_second_closing_tag_are_not_guessed_at(project):
    reply = f"<think>Hm.</think>\n{BUMP.replace('2', '9')}</think>\n{BUMP}"
    project.refuses({"a.py": "x = 1\n"}, reply, "which are drafts")


def test_a_comment_mark_does_not_reach_into_the_next_block(project):
    files = {".gitignore": "/*\n!a\n", "a.css": "/* a */\n"}
    project.lands({}, "".join(fenced(path, text, "") for path, text in files.items()), files)


def test_an_indented_closing_fence_closes(project):
    reply = "a.yml\n```\na:\n  b: 1\n  ```\nc.yml\n```\nc: 1\n```\n"
    project.lands({}, reply, {"a.yml": "a:\n  b: 1\n", "c.yml": "c: 1\n"})


def test_an_invisible_character_that_prevents_a_match_is_named(project):
    project.refuses({"a.py": "x =\u00a01\n"}, BUMP, "U\\+00A0 NO-BREAK SPACE")


def test_reasoning_inside_a_block(project):
    project.refuses({}, fenced("a.md", "<think>\nhm\n</think>\n# A\n", ""), "reasoning")


def test_a_fragment_beside_an_edit_is_reported(project):
    reply = BUMP + BUMP.replace("<<<<<<< SEARCH\n", "")
    assert "not applied" in project.lands({"a.py": "x = 1\n"}, reply, {"a.py": "x = 2\n"})


def test_prose_plan_and_edits_come_apart():
    reply = parse_reply(f"<think>hm</think>Bumped.\n\n{BUMP}\n```plan\ncheck()\n```\nNext, checks.")
    assert (reply.prose, reply.plan, reply.has_edits) == (
        "Bumped.\n\nNext, checks.",
        "check()\n",
        True,
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No.",
        fenced("Run:", "pytest\n", "sh"),
        fenced("", "f(1)\n") + fenced("", "1. Do\n", "plan"),
    ],
)
def test_replies_without_edits(text):
    assert not parse_reply(text).has_edits


TESTS = "from cart import Cart\n\n\ndef test_add():\n    assert Cart\n"
SMALL_MODEL = {
    "no-path-or-class": fenced("Change it like this:\n", ADD),
    "indented": fenced("", ADD_IN_CLASS.partition("\n")[2]),
    "body-indented-too-far": fenced("", ADD.replace("    ", "        ")),
    "method-as-a-heading": fenced("**Cart.add**", ADD),
    "path-in-a-sentence": fenced("In `cart.py`, guard the amount:", ADD),
    "excerpt": fenced(
        "cart.py (excerpt)", "# ...\n" + ADD_IN_CLASS + "    # ... def total(self)\n"
    ),
    "whole-class": fenced("", GUARDED),
    "elision-between-methods": fenced(
        "", ADD_IN_CLASS.replace(":\n", ":\n    # ... existing code ...\n\n", 1) + "\n    ...\n"
    ),
    "stub-for-a-method": fenced(
        "", ADD_IN_CLASS + "\n    def total(self):\n        # unchanged\n        ...\n"
    ),
    "twice": fenced("", ADD.replace("max", "min") + "\n" + ADD),
    "twice-in-two-blocks": fenced("", ADD.replace("max", "min")) + fenced("Better:", ADD),
    "old-code-afterwards": fenced("", ADD) + fenced("It was:", CART),
    "before-and-after": fenced("Before:", CART.replace("ceil", "floor")) + fenced("After:", ADD),
    "echoed-tests": fenced("cart.py", ADD) + fenced("test_cart.py", TESTS),
    "only-the-echo-is-named": fenced("", ADD) + fenced("test_cart.py", TESTS),
    "echoed-tests-unnamed": fenced("", ADD) + fenced("", TESTS),
    "echoed-tests-in-the-block": fenced("", GUARDED + "\n" + TESTS),
    "usage-in-the-block": fenced("", GUARDED + "\ncart = Cart()\nitems = [1]\ncart.add(items)\n"),
    "usage-under-main": fenced(
        "", GUARDED + "\n# Example usage\nif __name__ == '__main__':\n    Cart()\n"
    ),
    "usage-and-output": fenced("", ADD)
    + fenced("Example:", "def main():\n    Cart()\n")
    + fenced("Gives:", "3\n", ""),
    "wrapped-in-markdown": "```markdown\n" + fenced("cart.py", ADD) + "```\nDone.\n",
}


@pytest.mark.parametrize("shown", [None, ["cart.py", "test_cart.py"]], ids=["pasted", "shown"])
@pytest.mark.parametrize("reply", SMALL_MODEL.values(), ids=SMALL_MODEL)
def test_a_small_models_habits(project, reply, shown):
    project.lands(
        {"cart.py": CART, "test_cart.py": TESTS}, reply, {"cart.py": GUARDED}, shown=shown
    )


NEW = "def h():\n    return 2\n"


def test_a_new_function_without_a_path(project):
    files = {"a.py": TWO, "cart.py": CART, "test_cart.py": TESTS}
    grown = {"a.py": f"{TWO}\n\n{NEW}"}
    project.lands(files, fenced("", NEW), grown, shown=["test_cart.py", "a.py"])
    project.lands(files, fenced("", f"def g():\n    return None\n\n{NEW}"), grown)
    project.lands(files, fenced("Add this to `a.py`:", NEW), grown)
    project.refuses(files, fenced("", NEW), "names no file", shown=["a.py", "cart.py"])
    project.refuses(files, fenced("", NEW), "names no file")


def test_a_helper_follows_the_block_that_calls_it(project):
    reply = fenced("", NEW) + fenced("", "def g():\n    return h()\n")
    after = TWO.removesuffix("None\n") + f"h()\n\n\n{NEW}"
    project.lands({"a.py": TWO, "cart.py": CART}, reply, {"a.py": after})


def test_a_definition_taken_as_illustration_is_reported(project):
    reply = BUMP + fenced("And also:", NEW)
    assert "not applied" in project.lands({"a.py": "x = 1\n"}, reply, {"a.py": "x = 2\n"})


def test_a_name_in_two_files(project):
    files = {"a.py": TWO, "b.py": TWO}
    reply = fenced("", "def f():\n    return 1\n")
    project.refuses(files, reply, "a.py, b.py")
    project.lands(files, reply, {"b.py": TWO.replace("None", "1", 1)}, shown=["b.py"])


def test_a_path_without_its_folders(project):
    project.lands({"shop/cart.py": CART}, fenced("cart.py", ADD), {"shop/cart.py": GUARDED})
    project.lands({}, fenced("cart.py", NEW), {"cart.py": NEW})


def test_a_whole_file_needs_the_mark_and_a_full_view(project):
    files, reply = {"a.py": TWO}, fenced("a.py (whole file)", NEW)
    project.lands(files, reply, {"a.py": NEW})
    project.lands(files, reply, {"a.py": NEW}, shown=["a.py"], whole=["a.py"])
    project.refuses(files, reply, "not shown all", shown=["a.py"])


@pytest.mark.parametrize(
    ("path", "before"), [("a.py", ""), ("a.py", "x = 1\nprint(x)\n"), ("a.txt", "old\n")]
)
def test_a_file_without_definitions_is_replaced(project, path, before):
    project.lands({path: before}, fenced(path, NEW + "h()\n"), {path: NEW + "h()\n"})


def test_text_that_was_seen_in_part_is_not_replaced(project):
    files = {"a.md": "one\ntwo\n"}
    project.refuses(files, fenced("a.md", "2\n", ""), "not shown all", shown=["a.md"])
    project.refuses(files, fenced("a.md (excerpt)", "2\n", ""), "not shown all")
    project.lands(files, fenced("a.md", "two\n", ""), {}, shown=["a.md"])
    project.refuses(files, fenced("a.md", "", ""), "empty")


def test_an_unnamed_block_replaces_text_only_if_it_is_a_version_of_it(project):
    files, scope = {"a.md": "# A\none\ntwo\n"}, {"shown": ["a.md"], "whole": ["a.md"]}
    project.lands(
        files, fenced("", "# A\none\n2\n", "markdown"), {"a.md": "# A\none\n2\n"}, **scope
    )
    project.refuses(files, fenced("", "3 passed\n", ""), "names no file", **scope)


def test_settings_that_a_block_omits_stay(project):
    project.edits("conf.py", "A = 1\nB = 2\n", "A = 3\n", "A = 3\nB = 2\n")


def test_edits_see_files_that_the_reply_created(project):
    reply = patch("*** Add File: a.py\n+x = 1\n") + BUMP
    project.lands({}, reply, {"a.py": "x = 2\n"})
