"""What an edit must leave as it was, and the files that it must not touch."""

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.core.messages import WITHHELD
from stepstack.edits.parse.reply import parse_reply
from tests.edits.replies import ADD, BUMP, CART, GUARDED, fenced, patch, search

FORMS = {
    "search": search("cart.py", "        self.n += n\n", "        self.n += max(n, 0)\n"),
    "definition": fenced("cart.py", ADD),
    "whole": fenced("cart.py (whole file)", GUARDED),
    "diff": "--- a/cart.py\n+++ b/cart.py\n@@ -40,7 +40,9 @@\n     def add(self, n):\n"
    "-        self.n += n\n+        self.n += max(n, 0)\n",
    "patch": patch(
        "*** Update File: cart.py\n@@ class Cart:\n-        self.n += n\n"
        "+        self.n += max(n, 0)\n"
    ),
}
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace(":\n", ":\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "crlf-no-final-newline": lambda text: text.rstrip().replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("reply", FORMS.values(), ids=FORMS)
def test_every_form_keeps_the_way_a_file_was_saved(project, reply, saved):
    project.lands({"cart.py": saved(CART)}, reply, {"cart.py": saved(GUARDED)})


@pytest.mark.parametrize("reply", FORMS.values(), ids=FORMS)
def test_a_reply_saved_on_windows(project, reply):
    project.lands({"cart.py": CART}, "\ufeff" + reply.replace("\n", "\r\n"), {"cart.py": GUARDED})


@pytest.mark.parametrize(
    "around",
    [
        b"# coding: latin-1\n# caf\xe9\n%b",
        b"# caf\xe9 \x81\n%b",
        b"# caf\xc3\xa9 \xc3\xa9 \xff\n%b",
        b"# coding: shift_jis\n# \x93\xfa\x96\x7b\n%b",
        b"y = 0\n\x0c\n%b",
        b"y = '\xe2\x80\xa8'  \t\n%b\n\n",
        b"w = 0\r\n%by = 1\r\n",
    ],
)
def test_other_lines_keep_their_bytes(project, around):
    project.lands({"a.py": around % b"x = 1\n"}, BUMP, {"a.py": around % b"x = 2\n"})


def test_added_lines_end_like_their_neighbours(project):
    reply = search("a.py", "x = 1\n", "x = 2\nz = 3\n")
    project.lands(
        {"a.py": b"v = 0\nw = 0\nx = 1\r\ny = 1\n"},
        reply,
        {"a.py": b"v = 0\nw = 0\nx = 2\r\nz = 3\r\ny = 1\n"},
    )


def test_appending_keeps_a_missing_final_newline(project):
    project.lands({"a.txt": b"a\r\nb"}, search("a.txt", "b\n", "b\nc\n"), {"a.txt": b"a\r\nb\r\nc"})


def test_new_text_takes_the_files_encoding(project):
    reply = search("a.txt", "café\n", "cafés\n")
    project.lands({"a.txt": b"caf\xe9\n"}, reply, {"a.txt": b"caf\xe9s\n"})


def test_an_undecodable_byte_survives_on_a_rewritten_line(project):
    reply = search("a.txt", "éé \ufffd 1\n", "éé \ufffd 2\n")
    line = "éé".encode() + b" \xff %d\n"
    project.lands({"a.txt": line % 1}, reply, {"a.txt": line % 2})


def test_a_character_that_the_encoding_lacks(project):
    reply = search("a.py", "x = 1\n", "x = '→'\n")
    project.refuses({"a.py": b"# coding: latin-1\nx = 1\n"}, reply, "cannot hold U\\+2192")


@pytest.mark.parametrize("path", ["../out.py", "a/../../out.py", ".git/config", ".git/hooks/a.py"])
def test_paths_that_are_not_the_projects(project, path):
    project.refuses({"a.py": "x = 1\n"}, fenced(path, "x = 2\n"), "outside|git")


def test_links(project, tmp_path):
    (tmp_path / "outside").mkdir()
    project.root.mkdir()
    try:
        (project.root / "a.py").symlink_to("real.py")
    except OSError:
        pytest.skip("this account cannot make symbolic links")
    (project.root / "out").symlink_to(tmp_path / "outside")
    project.lands({"real.py": "x = 1\n"}, BUMP, {"real.py": "x = 2\n"})
    project.refuses({}, fenced("out/new.py", "x = 1\n"), "outside")


def test_binary_and_huge_files(project):
    project.refuses({"a.png": b"\x89PNG\0\0"}, fenced("a.png", "x\n", ""), "binary")
    project.refuses({"a.py": b"x = 1\n" + b"#" * 11_000_000}, BUMP, "10 MB")


def test_a_huge_reply():
    with pytest.raises(InvalidReply, match="2 MB"):
        parse_reply("é" * 1_100_000)


@pytest.mark.parametrize(
    "reply",
    [
        search("a.py", "x = 1\n", f"x = '{WITHHELD}'\n"),
        fenced("b.py", f"KEY = '{WITHHELD}'\n"),
        patch(f"*** Add File: c.txt\n+{WITHHELD}\n"),
    ],
)
def test_the_placeholder_for_a_secret_is_never_written(project, reply):
    project.refuses({"a.py": "x = 1\n"}, reply, "secret")


def test_a_refusal_does_not_show_a_model_a_secret_file(project):
    reply = search(".env", "KEY=\n", "KEY=1\n")
    assert "hunter2" not in project.refuses({".env": "KEY=hunter2\n"}, reply, "secret", shown=[])


@pytest.mark.parametrize(
    "attributes",
    [
        {".gitattributes": "*.csv encoding=koi8-r\n*.csv text encoding=cp1251\n"},
        {".gitattributes": '"/data/a b.csv" working-tree-encoding=windows-1251\r\n'},
        {".gitattributes": "*.csv encoding=gbk\n", "data/.gitattributes": "/a* encoding=cp1251"},
    ],
)
@pytest.mark.parametrize("first", ["да", "yes"])
def test_git_attributes_declare_the_encoding_of_any_file(project, attributes, first):
    path = "data/a b.csv"
    files = {**attributes, path: f"{first}\nno\n".encode("cp1251")}
    reply = search(path, f"{first}\nno\n", f"{first}\nнет\n")
    project.lands(files, reply, {path: f"{first}\nнет\n".encode("cp1251")})


def test_a_guessed_encoding_gains_no_new_character(project):
    reply = search("a.csv", "no\n", "нет\n")
    project.refuses({"a.csv": "да\nno\n".encode("cp1251")}, reply, "declare the encoding")
