"""Jest, Vitest and Mocha are compared test by test, whichever reporter the project chose."""

import pytest

from tests.checks.bench import as_json

SOURCE = "exports.n = 1;\n"
TESTS = """\
const assert = require("node:assert");
const { n } = require("../n.js");
describe("n", () => {
  it("was wrong", () => assert.equal(n, 0));
  it("is one", () => assert.equal(n, 1));
  it("is a number", () => assert.equal(typeof n, "number"));
});
"""


def project_with(command, **more):
    manifest = as_json(name="a", scripts={"test": command})
    return {"package.json": manifest, "n.js": SOURCE, "test/n.test.js": TESTS, **more}


@pytest.mark.parametrize("command", ["jest --bail", "vitest --globals", "mocha --bail -R dot"])
def test_an_old_failure_neither_blocks_nor_hides(bench, npm_tools, command):
    project = bench(project_with(command))
    verdict = project.judge({"n.js": "exports.n = 2;\n"})
    assert [(f.test, f.path, f.line) for f in verdict.errors] == [
        ("test/n.test.js::n is one", "test/n.test.js", 5)
    ]
    assert "n is one: " in verdict.reason
    tree = project.tree({"n.js": SOURCE + "exports.m = 2;\n"})
    verdict = project.checker.check_change(tree, project.cancel, full=True)
    assert verdict.reason == "2 tests passed; 1 failed before and still does."
    assert project.checker.check_tests(tree, ["n is one"], project.cancel).tests_passed == 1


def test_an_unhandled_error_is_not_hidden_by_an_old_failure(bench, npm_tools):
    config = "export default {\n  test: { globals: true },\n};\n"
    project = bench(project_with("vitest", **{"vite.config.mjs": config}))
    change = {"n.js": SOURCE + 'Promise.reject(new Error("boom"));\n'}
    assert [error.test for error in project.judge(change).errors] == ["unhandled errors"]
    loose = config.replace("true", "true, dangerouslyIgnoreUnhandledErrors: true")
    assert "vite.config.mjs" in project.judge({"vite.config.mjs": loose}).approvals[0]


def test_a_second_runner_runs_although_the_first_fails(bench, on_path):
    on_path("node")
    test = 'require("node:test")("%s", () => require("assert").equal(require("./n.js").n, %d));\n'
    files = {"a.js": test % ("old", 0), "b.js": test % ("new", 1)}
    command = "node --test --test-reporter=dot a.js && node --test b.js"
    verdict = bench(project_with(command, **files)).judge({"n.js": "exports.n = 2;\n"})
    assert ([error.test for error in verdict.errors], verdict.still_failing) == (["new"], ("old",))
