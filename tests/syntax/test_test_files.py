import pytest

from stepstack.syntax.test_files import is_test_file


@pytest.mark.parametrize(
    "path",
    [
        "e2e/login.ts",
        "packages/a/spec/cart.js",
        "packages/a/test/helper.js",
        "src/test/java/Sums.java",
        "src/CartTest.java",
        "cart.spec.ts",
        "cart_test.go",
        "shop/tests.py",
        "conftest.py",
        "test/helpers.py",
        "tests/data/expected.txt",
        "src/__snapshots__/a.snap",
        "run_tests.sh",
    ],
)
def test_these_belong_to_the_tests(path):
    assert is_test_file(path)


@pytest.mark.parametrize(
    "path", ["django/test/client.py", "contest.py", "latest/a.js", "attest.go", "src/inspect.ts"]
)
def test_these_do_not(path):
    assert not is_test_file(path)
