"""Evidence from Node's runner, Mocha, Jest, Vitest, Go and a project's own LCOV."""

import json

import pytest

from stepstack.checks.tests.report_formats import read_output
from stepstack.core.evidence import SourceLine

OLD = "function size(a) {\n  return a.length;\n}\n"
NEW = (
    "// 😀\nfunction size(a) {\n  if (a === null) {\n    return 0;\n  }\n"
    "  if (a === 1) {\n    return 1;\n  }\n  return a.length;\n}\n"
)
SIZE = "test('size', () => assert.equal(size('ab'), 2));\n"
EMPTY = "test('empty', () => assert.equal(size(null), 0));\n"
ES_HEAD = "import assert from 'node:assert';\nimport { size } from './size.js';\n"
RUNNERS = {
    "node --test": ("import test from 'node:test';\n" + ES_HEAD, "export { size };\n"),
    "vitest run": ("import { test } from 'vitest';\n" + ES_HEAD, "export { size };\n"),
    "mocha *.test.js": ("import { it as test } from 'mocha';\n" + ES_HEAD, "export { size };\n"),
    "jest": (
        "const assert = require('assert');\nconst { size } = require('./size.js');\n",
        "module.exports = { size };\n",
    ),
}


def project(command):
    head, export = RUNNERS[command]
    manifest = {"scripts": {"test": command}, "type": "commonjs" if command == "jest" else "module"}
    return {"package.json": json.dumps(manifest), "size.js": OLD + export, "a.test.js": head + SIZE}


@pytest.mark.parametrize("command", ["mocha *.test.js", "vitest run", "jest"])
def test_javascript(evidence_of, npm_tools, command):
    files = project(command)
    changes = {"size.js": NEW + RUNNERS[command][1], "a.test.js": files["a.test.js"] + EMPTY}
    found = evidence_of(files, changes)
    assert found.summary == "Proved by empty. 3 of 4 changed lines ran.", found
    assert found.not_run == (SourceLine("size.js", 7),)


@pytest.mark.parametrize(
    ("command", "file"), [("node --test", ""), ("mocha *.test.js", "a.test.js::")]
)
def test_loading_a_module_is_not_running_its_changed_lines(evidence_of, npm_tools, command, file):
    files = project(command)
    tests = files["a.test.js"].replace("{ size }", "{ size, one }")
    tests += "test('one', () => assert.equal(one(), 1));\ntest('idle', () => one);\n"
    source = files["size.js"] + "export const one = () => {\n  return 1;\n};\n"
    found = evidence_of(files, {"size.js": source, "a.test.js": tests})
    assert (found.fixed, found.not_loaded) == ((f"{file}one",), (f"{file}idle",))


def test_an_assertion_of_tape_is_named_after_its_test():
    output = "TAP version 13\n# empty\nok 1 is equal\n# full\nok 2 is equal\n1..2\n# pass 2\n"
    assert [each.test for each in read_output(output)] == ["empty: is equal", "full: is equal"]


def test_go(evidence_of, on_path):
    on_path("go")
    tests = 'package a\n\nimport "testing"\n\nfunc TestOld(t *testing.T) {}\n'
    files = {"go.mod": "module a\n\ngo 1.19\n", "a.go": "package a\n", "a_test.go": tests}
    source = "package a\n\nfunc Abs(n int) int {\n\tif n < 0 {\n\t\treturn -n\n\t}\n\treturn n\n}\n"
    tests += "\nfunc TestAbs(t *testing.T) {\n\tif Abs(1) != 1 {\n\t\tt.Fail()\n\t}\n}\n"
    found = evidence_of(files, {"a.go": source, "a_test.go": tests})
    assert (found.fixed, found.not_run) == (("a::TestAbs",), (SourceLine("a.go", 5),)), found


@pytest.mark.parametrize(("written", "level"), [(True, "unexercised"), (False, "unknown")])
def test_lcov_counts_only_if_this_run_wrote_it(evidence_of, written, level):
    report = "SF:a.rs\nDA:2,1\nDA:3,0\nend_of_record\n"
    script = f"print('1 passed')\nif {written}: open('lcov.info', 'w').write({report!r})\n"
    files = {"a.rs": "fn a() {}\n", "go.py": script, "lcov.info": report.replace(",0", ",1")}
    changes = {"a.rs": "fn a() {\n    b();\n    c();\n}\n"}
    assert evidence_of(files, changes, test_command="python go.py").level == level
