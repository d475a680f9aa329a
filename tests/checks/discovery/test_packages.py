"""Each package is checked in its own folder, when a change touches it or what it needs."""

import sys
import venv

import pytest

from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT, TESTS, as_json, ran

ONE, TWO = "export const n = 1;\n", "export const n = 2;\n"
GO = {
    "go.mod": "module x/m\n\ngo 1.21\n",
    "m.go": "package m\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
    "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
    '\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n',
}
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
RUST = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n"
RUST += "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n"
C = {
    "a.c": "int add(int a, int b) {\n  return a + b;\n}\n",
    "test_a.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n",
}
CMAKE = {
    **C,
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(x C)\nenable_testing()\n"
    "add_executable(t a.c test_a.c)\nadd_test(NAME sums COMMAND t)\n",
}
FIELD = "    name = models.CharField(max_length=20)\n"
DJANGO = {
    "manage.py": 'import os, sys\nos.environ["DJANGO_SETTINGS_MODULE"] = "settings"\n'
    "from django.core.management import execute_from_command_line as run\nrun(sys.argv)\n",
    "settings.py": 'SECRET_KEY = "x"\nINSTALLED_APPS = ["shop"]\n'
    'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}\n',
    "shop/__init__.py": "",
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": "from django.db import migrations, models\n\n\n"
    "class Migration(migrations.Migration):\n    operations = [migrations.CreateModel('Item', ["
    "('id', models.AutoField(primary_key=True, serialize=False)), "
    "('name', models.CharField(max_length=20))])]\n",
    "shop/models.py": "from django.db import models\n\n\nclass Item(models.Model):\n"
    f"    id = models.AutoField(primary_key=True)\n{FIELD}\n"
    "    def size(self):\n        return 1\n",
    "shop/tests.py": "from django.test import TestCase\nfrom shop.models import Item\n\n\n"
    "class Items(TestCase):\n    def test_size(self):\n"
    "        self.assertEqual(Item.objects.create(name='a').size(), 1)\n\n"
    "    def test_old(self):\n        self.fail('old')\n",
}


def node_test(module):
    return (
        'import test from "node:test";\nimport assert from "node:assert";\n'
        f'import {{ n }} from "{module}";\ntest("n", () => assert.equal(n, 1));\n'
    )


def member(name, imports="./index.js", **fields):
    fields = {"scripts": {"test": "node --test"}, **fields}
    return {
        f"packages/{name}/package.json": as_json(name=name, type="module", **fields),
        f"packages/{name}/index.js": ONE,
        f"packages/{name}/index.test.js": node_test(imports),
    }


@pytest.mark.parametrize(
    "root",
    [
        {"package.json": as_json(workspaces=["packages/*"], scripts={"test": "npm test -ws"})},
        {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  - packages/*\n"},
    ],
)
def test_a_change_runs_its_package_and_those_that_need_it(bench, on_path, root):
    on_path("node")
    others = {path: text for n in range(47) for path, text in member(f"other{n}").items()}
    files = {**member("a"), **member("b", "../a/index.js"), **member("c", dependencies={"b": "*"})}
    project = bench({**root, **others, **files})
    verdict = project.judge({"packages/c/index.js": f"{ONE}// A comment.\n"})
    assert (verdict.outcome, ran(verdict)) == ("passed", {("npm test", "packages/c"): "passed"})
    assert ran(project.judge({"packages/a/index.js": TWO})) == {
        ("npm test", "packages/a"): "failed",
        ("npm test", "packages/b"): "failed",
        ("npm test", "packages/c"): "passed",
    }


def test_a_stale_build_is_not_what_is_tested(bench, on_path):
    on_path("node")
    build = {"build": "mkdir -p dist && cp src/index.js dist/"}
    project = bench(
        {
            ".gitignore": "dist\n",
            "package.json": as_json(workspaces=["packages/*"], scripts={"test": "node --test"}),
            "packages/a/package.json": as_json(
                name="a", type="module", main="dist/index.js", scripts=build
            ),
            "packages/a/src/index.js": ONE,
            "packages/a/dist/index.js": ONE,
            "packages/b/package.json": as_json(name="b", dependencies={"a": "*"}),
            "packages/b/b.test.mjs": node_test("a"),
        }
    )
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/a").symlink_to("../packages/a")
    assert project.judge({"packages/a/src/index.js": TWO}).outcome == "failed"
    assert project.judge({"packages/a/src/index.js": f"{ONE}\n"}).outcome == "passed"
    assert (project.root / "packages/a/dist/index.js").read_text() == ONE


@pytest.mark.parametrize("scripts", [{"test:unit": "node --test", "test:watch": "sleep 999"}, {}])
def test_tests_are_found_without_a_test_script(bench, on_path, scripts):
    on_path("node")
    manifest = as_json(name="a", type="module", scripts=scripts)
    project = bench({"package.json": manifest, "n.js": ONE, "n.test.js": node_test("./n.js")})
    assert project.judge({"n.js": TWO}).outcome == "failed"


def test_a_python_sub_project_runs_in_its_folder_with_its_environment(bench):
    here = "import sys\n\n\ndef test_here():\n"
    here += "    assert open('pyproject.toml') and 'api' in sys.prefix\n"
    files = {f"services/api/{path}": text for path, text in PROJECT.items()}
    files |= {"services/api/pyproject.toml": "", "services/api/tests/test_here.py": here}
    files |= {f"services/other/{path}": text for path, text in PROJECT.items()}
    project = bench({**files, "services/other/pyproject.toml": ""}, python=None)
    venv.create(project.root / "services/api/.venv", symlinks=sys.platform != "win32")
    verdict = project.judge({"services/api/calc.py": HARMLESS})
    assert (verdict.outcome, verdict.tests_passed, verdict.still_failing) == ("passed", 3, ())
    [failure] = project.judge({"services/api/calc.py": BROKEN}).errors
    assert failure.test == "services/api/tests/test_calc.py::test_add"


def test_a_python_package_that_imports_another_is_run_too(bench):
    project = bench(
        {
            "core/pyproject.toml": "",
            "core/calc.py": CALC,
            "web/pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["../core"]\n',
            "web/test_web.py": TESTS,
            "scripts/test_other.py": "def test_other():\n    assert 1\n",
        }
    )
    outcomes = ran(project.judge({"core/calc.py": BROKEN}))
    assert (outcomes["pytest", "web"], outcomes["pytest", "."]) == ("failed", "passed")


@pytest.mark.parametrize(
    "settings",
    [
        {"tox.ini": "[testenv]\nsetenv =\n  N = 3\ncommands = pytest --cov calc {posargs}\n"},
        {"noxfile.py": "def tests(session):\n    session.run('pytest', env={'N': '3'})\n"},
    ],
)
def test_the_variables_of_tox_and_nox_are_set(bench, settings):
    test = "import os, calc\n\n\ndef test_n():\n    assert calc.double(int(os.environ['N'])) == 6\n"
    verdict = bench({"calc.py": CALC, "test_n.py": test, **settings}).edit("calc.py", "* 2", "* 3")
    assert [(f.test, f.old) for f in verdict.errors] == [("test_n.py::test_n", False)]


def test_django_runs_its_own_tests_and_wants_its_migrations(bench):
    project = bench(DJANGO)
    verdict = project.edit("shop/models.py", "return 1", "return 2 - 1")
    assert (verdict.outcome, verdict.still_failing) == (
        "passed",
        ("shop/tests.py::Items::test_old",),
    )
    wrong = (
        DJANGO["shop/models.py"].replace("20", "20, unique=True").replace("return 1", "return 2")
    )
    messages = sorted(error.message for error in project.judge({"shop/models.py": wrong}).errors)
    assert messages[0].startswith("A migration is missing: Alter field name on item.")
    assert messages[1] == "Items::test_size: got 2, expected 1"


def test_a_go_module_below_another_has_its_own_tests(bench, on_path):
    on_path("go")
    project = bench({**GO, **{f"a/b/{p}": text.replace("x/m", "x/b") for p, text in GO.items()}})
    verdict = project.edit("a/b/m.go", "a + b", "a - b")
    assert ran(verdict) == {("go test", "a/b"): "failed"}
    assert verdict.reason == "a/b/m_test.go:7: TestAdd: m_test.go:7: wrong sum"


def test_the_members_of_a_cargo_workspace_are_tested(bench, on_path):
    on_path("cargo")
    root = CRATE.format("shop") + '[workspace]\nmembers = ["crates/*"]\n'
    files = {"crates/sums/Cargo.toml": CRATE.format("sums"), "crates/sums/src/lib.rs": RUST}
    project = bench({"Cargo.toml": root, "src/lib.rs": "", **files})
    verdict = project.edit("crates/sums/src/lib.rs", "a + b", "b - a")
    assert ran(verdict) == {("cargo test", "crates/sums"): "failed"}
    assert (verdict.errors[0].path, verdict.errors[0].line) == ("crates/sums/src/lib.rs", 7)


@pytest.mark.parametrize("settings", [{}, {"test_command": "ctest --test-dir build"}])
def test_cmake_builds_before_it_tests(bench, on_path, settings):
    on_path("cmake", "make", "cc")
    project = bench(CMAKE, **settings)
    assert [error.test for error in project.edit("a.c", "a + b", "a - b").errors] == ["sums"]
    assert project.edit("a.c", "a + b", "b + a").reason == "1 test passed."
    assert [(f.path, f.line) for f in project.edit("a.c", "a + b", "a + c").errors] == [("a.c", 2)]


def test_make_builds_before_it_tests(bench, on_path):
    on_path("make", "cc")
    makefile = "all: t\nt: a.c test_a.c\n\t$(CC) -o t $^\ncheck:\n\t./t\n"
    project = bench({**C, "Makefile": makefile})
    assert project.edit("a.c", "a + b", "a - b").outcome == "failed"
    more = {"b.c": "int b;\n", "Makefile": makefile.replace("t: a.c", "t: a.c b.c")}
    verdict = project.judge(more)
    assert (verdict.outcome, verdict.approvals) == ("passed", ())


def test_square_brackets_in_the_path_do_not_stop_pytest(tmp_path, bench):
    project = bench(PROJECT, folder=tmp_path / "shop [old]")
    assert project.judge({"calc.py": HARMLESS}).tests_passed == 2


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", ".github/workflows/ci.yml"])
@pytest.mark.parametrize("text", ["[" * 5000 + "]" * 5000, "a = " + "[" * 5000, '{"scripts": 1}'])
def test_a_manifest_that_makes_no_sense_is_no_crash(bench, name, text):
    assert bench({name: text}).survey().outcome == "untested"


def test_a_new_manifest_must_be_accepted_before_its_packages_can_be_installed(scenario):
    manifest = '{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "2"}}'
    reply = f"package.json\n```json\n{manifest}\n```\n\nn.test.js\n```js\nlet n;\n```\n"
    report = scenario([], {"README.md": "New.\n"}).call("apply", reply)
    assert "accept --unverified" in report.reason and "npm install" in report.reason


def test_doctor_lists_the_packages_and_proposes_settings(bench):
    project = bench({**member("a"), "android/build.gradle": "", "android/A.java": "class A {}"})
    notes = project.checker.describe(project.tree({}))
    assert [note.found for note in notes if note.topic == "package"] == [
        "packages/a/ (npm): npm test"
    ]
    [gradle] = [note for note in notes if "Gradle" in note.found]
    assert '"cd android && ./gradlew --offline test"' in gradle.fix
