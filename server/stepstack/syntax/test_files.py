"""The one rule for which files belong to a project's tests, judged by their paths."""

import re

_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests|testing|testdata|specs?|e2e|\w+_tests?|__(?:tests|snapshots|mocks)__)/"
    r"|(?:^|(?:^|/)src/)test/"
)
_TEST_NAME = re.compile(
    r"test[_-]|(?:tests?|conftest|run_?tests?)\.\w+$|.*(?:[._-](?:tests?|spec)|[a-z]Tests?)\.\w+$"
)


def is_test_file(path: str) -> bool:
    """Return whether the file is a test, or a helper or data file of the tests."""
    if _TEST_NAME.match(path.rpartition("/")[2]) or _TEST_FOLDER.search(path):
        return True
    # A Python package may ship a subpackage of this name, as Django does.
    return "/test/" in path and not path.endswith(".py")


def is_python_test(path: str) -> bool:
    """Return whether the file is named like a module in which pytest or unittest finds tests."""
    return bool(_PYTHON_TEST.search(path))
