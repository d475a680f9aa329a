"""Blocks that carry marks of a chat or of another tool, and honest ones that look like them."""

import html
import json

import pytest

from tests.edits.replies import BUMP, fenced, search

OLD = 'if [ "$1" ]; then\n  make && cp a b > log\nfi\necho one\necho two\n'
NEW = OLD.replace("make", "make all")
LINE, NEW_LINE = OLD.splitlines()[1], NEW.splitlines()[1]


def numbered(form):
    return "".join(form.format(n, line) for n, line in enumerate(NEW.splitlines(True), 1))


REFUSED = {
    "bars": (numbered("{} | {}"), "line numbers"),
    "tabs": (numbered("{:6}\t{}"), "line numbers"),
    "colons": (numbered("{}: {}"), "line numbers"),
    "arrows": (numbered("{:3}→{}"), "line numbers"),
    "spaces": (numbered("{} {}"), "line numbers"),
    "entities": (html.escape(NEW), "HTML entities"),
    "escaped-line-ends": (NEW.replace("\n", "\\n") + "\n", "in place of line breaks"),
    "a-json-string": (json.dumps(NEW)[1:-1] + "\n", "in place of line breaks"),
    "escaped-quotes": (NEW.replace('"', '\\"'), "or quotes"),
    "quoted": ("".join(f"> {line}" for line in NEW.splitlines(True)), "before each line"),
    "find-and-replace": (f"FIND:\n{OLD}REPLACE:\n{NEW}", "markers of an unknown kind"),
    "tags": (f"<old_str>\n{OLD}</old_str>\n<new_str>\n{NEW}</new_str>\n", "markers of an unknown"),
    "a-conflict": (f"<<<<<<< HEAD\n{OLD}=======\n{NEW}>>>>>>> mine\n", "markers of an unknown"),
    "a-stray-tag": (f"{NEW}</content>\n", "tag that nothing opened"),
}


@pytest.mark.parametrize("label", ["run.sh", "run.sh (whole file)"])
@pytest.mark.parametrize(("block", "cause"), REFUSED.values(), ids=REFUSED)
def test_marks_are_never_written(project, label, block, cause):
    project.refuses({"run.sh": OLD}, fenced(label, block, "sh"), cause)


@pytest.mark.parametrize("kind", ["bars", "entities", "escaped-line-ends", "a-stray-tag"])
def test_nor_into_a_new_file(project, kind):
    block, cause = REFUSED[kind]
    project.refuses({}, fenced("run.sh", block, "sh"), cause)


APPLIED = {
    "dashes": f"------- SEARCH\n{LINE}\n=======\n{NEW_LINE}\n+++++++ REPLACE\n",
    "original": f"<<<<<<< ORIGINAL\n{LINE}\n=======\n{NEW_LINE}\n>>>>>>> UPDATED\n",
    "signs": f"-{LINE}\n+{NEW_LINE}\n",
    "signs-with-context": f"-{LINE}\n+{NEW_LINE}\n fi\n",
    "signs-in-the-whole-file": OLD.replace(LINE, f"-{LINE}\n+{NEW_LINE}"),
    "bom": "\ufeff" + NEW,
}


@pytest.mark.parametrize("block", APPLIED.values(), ids=APPLIED)
def test_other_forms_are_applied_as_what_they_are(project, block):
    project.edits("run.sh", OLD, block, NEW)


HONEST = {
    "bullets": ("a.md", "# A\none\ntwo\n", "# A\n- one\n- two\n"),
    "a-numbered-list": ("a.md", "# A\none\ntwo\n", "# A\n1. one\n2. two\n"),
    "a-phone-number": ("a.csv", "phone\n555\n", "phone\n555\n+4930\n"),
    "numbered-rows": ("a.tsv", "1\ta\n2\tb\n", "1\ta\n2\tb\n3\tc\n"),
    "entities": ("a.html", "<p>a & b</p>\n", "<p>a &amp; b</p>\n"),
    "entities-in-a-string": ("a.rb", "x = 1\n", 'x = 1\ny = "&lt;"\n'),
    "line-ends-in-a-string": ("a.sh", "printf 'a\\n'\n", "printf 'a\\nb\\nc\\n'\n"),
    "comments": ("a.sh", "a\nb\n", "# Before\na\n# After\nb\n"),
}


@pytest.mark.parametrize(("path", "before", "block"), HONEST.values(), ids=HONEST)
def test_honest_look_alikes_land(project, path, before, block):
    project.edits(path, before, block, block)


@pytest.mark.parametrize(
    ("path", "language", "command"),
    [
        ("requirements.txt", "bash", "pip install -r requirements.txt"),
        ("requirements.txt", "", "pip install flask"),
        ("Gemfile", "sh", "bundle install --gemfile Gemfile"),
        ("run.sh", "sh", "chmod +x run.sh\n./run.sh"),
        ("a.sql", "shell", "mysql shop < a.sql"),
    ],
)
def test_a_command_under_a_files_heading_is_not_its_text(project, path, language, command):
    files, block = {path: "old\n", "a.py": "x = 1\n"}, fenced(path, f"{command}\n", language)
    project.refuses(files, block, "does not look like the text")
    assert "not applied" in project.lands(files, block + BUMP, {"a.py": "x = 2\n"})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("run.sh", "python a.py\n"),
        ("a.txt", "flask\n"),
        (".env.example", "A=1\n"),
        ("bin/go", "make\n"),
    ],
)
def test_a_shell_block_may_be_a_files_text(project, path, text):
    project.lands({}, fenced(path, text, "bash"), {path: text})


def test_a_bom_in_a_block_is_written_once_and_only_in_a_new_file(project):
    marked, function = "\ufeffx = 1\n", "\ufeffdef f():\n    return 1\n"
    project.lands({}, fenced("b.py", marked), {"b.py": marked})
    project.lands(
        {"a.py": marked}, search("a.py", marked, "\ufeffx = 2\n"), {"a.py": "\ufeffx = 2\n"}
    )
    project.edits("a.py", function, function.replace("1", "2"), function.replace("1", "2"))


def test_a_recipe_gets_its_tab(project):
    valid = "A = a \\\n    b\nifdef X\n  B = 1\nendif\nall:\n"
    project.lands(
        {}, fenced("Makefile", f"{valid}    cc a\n", ""), {"Makefile": f"{valid}\tcc a\n"}
    )
