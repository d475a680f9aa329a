import subprocess

import pytest

from stepstack.syntax.new_errors import new_syntax_errors
from tests.support.tools import require

GOOD_YAML = {
    "tags": "a: !Ref b\nc: !!python/object:x.Y {}\nd: !reference [.x, y]\n",
    "documents": "---\na: 1\n...\n---\n- b\n",
    "anchors": "a: &x {b: 1}\nc:\n  <<: *x\n",
    "version-1.2": "a: &x.y [http://h/?q=1, ::1]\nb: *x.y\n",
    "workflow": "if: ${{ a && b }}\n",
    "helm": "{{- if .Values.on }}\na: {{ .Values.a | quote }}\n{{- end }}\n",
    "jinja": "{% set v = 1 %}\na: {{ v }}-b\n",
    "placeholders": "a: {{ x }}/b\nc: [${C}, @D@]\nd: <%= e ? f : g %>\n",
    "empty": "# Nothing.\n",
}
BAD_YAML = {
    "open-list": ("a:\n  ports: [80, 443\n", 2),
    "indent": ("a:\n    b: 1\n  c: 2\n", 3),
    "tab": ("a:\n\tb: 1\n", 2),
    "colon": ("a: b: c\n", 1),
    "second-document": ("a: !Ref b\n---\nc: 'd\n", 3),
    "workflow": ("a: ${{ b }}\n c: d\n", 2),
    "beside-a-placeholder": ("a: '{{ b }}'\nc: [\n", 2),
    "lost-anchor": ("a: *x\n", 1),
}
GOOD_MAKEFILES = {
    "rules": "A := b \\\n  c\nall: x ; @true\nx:\n\n# note\n\t@echo $$(date) \\\n  more\n",
    "conditions": "x:\nifeq ($(A),b)\n\t@true\nelse ifdef B\n  C = 1\nelse\n\t@true\nendif #\n",
    "define": "define T\nwords\nendef\ndefine R\n$(1):\nendef\n$(eval $(call R,x))\n$(NONE)\n",
    "directives": "export A\n-include none.mk\nvpath %.c src\n\tB = 1\nx: C += 1\nx: ; @true\n",
    "functions": "A = $(subst (a),#,${B})\n$(info a b)\nx:\n\t@true\n",
}
BAD_MAKEFILES = {
    "spaces": ("x:\n    echo hi\n", 2),
    "spaces-and-variables": ("x:\n    $(MAKE) $(FLAGS) $@\n", 2),
    "no-colon": ("x y\n", 1),
    "recipe-first": ("A = 1\n\techo hi\n", 2),
    "no-endif": ("ifdef A\nx:\n", 1),
    "no-if": ("x:\nendif\n", 2),
    "no-endef": ("define A\nb\n", 1),
    "open-reference": ("x:\n\techo $(A\n", 2),
}


def lines(path, old, new):
    return [error.line for error in new_syntax_errors(path, old, new)]


@pytest.mark.parametrize("text", GOOD_YAML.values(), ids=GOOD_YAML)
def test_good_yaml(text):
    assert lines("a.yml", "a: 1\n", text) == []


@pytest.mark.parametrize(("text", "line"), BAD_YAML.values(), ids=BAD_YAML)
def test_bad_yaml(text, line):
    assert lines("a.yaml", "a: 1\n", text) == [line]
    assert lines("a.yaml", text, "# Old errors are tolerated.\n" + text) == []


def test_a_new_fixture_may_be_broken_on_purpose():
    assert lines("tests/data/invalid.yaml", None, "a: [\n") == []
    assert lines("config.yaml", None, "a: [\n") == [1]


def make_accepts(folder, text):
    (folder / "Makefile").write_text(text)
    return not subprocess.run([require("make"), "-n"], cwd=folder, capture_output=True).returncode


@pytest.mark.parametrize("text", GOOD_MAKEFILES.values(), ids=GOOD_MAKEFILES)
def test_good_makefiles(tmp_path, text):
    assert lines("Makefile", None, text) == []
    assert make_accepts(tmp_path, text)


@pytest.mark.parametrize(("text", "line"), BAD_MAKEFILES.values(), ids=BAD_MAKEFILES)
def test_bad_makefiles(tmp_path, text, line):
    assert lines("sub/rules.mk", "x:\n", text) == [line]
    assert lines("Makefile", text, "# Old errors are tolerated.\n" + text) == []
    assert not make_accepts(tmp_path, text)


def test_other_dialects_of_make_are_left_alone():
    assert lines("Makefile", None, ".if defined(A)\nx:\n.endif\n") == []
    assert lines("Makefile", None, ".RECIPEPREFIX = >\nx:\n> true\n") == []


def test_they_fail_the_verdict(bench):
    project = bench({"compose.yaml": "a: [80]\n", "docs/rules.mk": "x:\n\ttrue\n"})
    assert project.edit("compose.yaml", "80]", "80").outcome == "failed"
    assert "must start with a tab" in project.edit("docs/rules.mk", "\t", "  ").reason
