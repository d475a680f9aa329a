"""Do the checks, with no settings, agree with the own test commands of real projects?

For each release, a harmless change must be `passed` and a planted fault `failed`, and each test
must have the result that the project's own command shows, with and without the fault.

python -m benchmarks.agreement [--unconfined] [NAME...]
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.debian_sources import fetch_source
from benchmarks.installed import RELEASES, install, opened, python_of
from benchmarks.sdists import cache_folder
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.core.cancel import CancelToken

Results = Counter[tuple[str, str]]
"""How many tests have each name and status."""

_STATUS = {
    **dict.fromkeys(("PASSED", "XPASS", "PASS", "ok", "Passed"), "passed"),
    **dict.fromkeys(("SKIPPED", "XFAIL", "SKIP", "ignored"), "skipped"),
}


def _output(root: Path, *command: object) -> str:
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=root, env=env, capture_output=True, text=True).stdout


def _counted(pattern: str, text: str) -> Results:
    found = re.finditer(pattern, text, re.MULTILINE)
    return Counter((each["name"], _STATUS.get(each["status"], "failed")) for each in found)


# Each of these reads a report that Stepstack does not use, or with code that owes nothing to it.
def _pytest(root: Path) -> Results:
    text = _output(root, python_of(root), "-m", "pytest", "--verbosity=1", "--tb=no", "-rN")
    return _counted(
        r"^(?P<name>\S+::.*?) (?P<status>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b", text
    )


def _go(root: Path) -> Results:
    text = _output(root, "go", "test", "-v", "./...")
    return _counted(r"^ *--- (?P<status>PASS|FAIL|SKIP): (?P<name>\S+)", text)


def _cargo(root: Path) -> Results:
    text = re.sub(r" \(line \d+\)", "", _output(root, "cargo", "test", "--no-fail-fast"))
    return _counted(r"^test (\S+ -)? ?(?P<name>.*?) \.\.\. (?P<status>\w+)", text)


def _ctest(root: Path) -> Results:
    build = root.with_name(f"{root.name}-build")
    _output(root, "cmake", "-B", build)
    _output(root, "cmake", "--build", build)
    text = _output(root, "ctest", "--test-dir", build)
    return _counted(r"Test +#\d+: (?P<name>\S+) [. *]+(?P<status>\w+)", text)


def _mocha(root: Path) -> Results:
    text = _output(root, shutil.which("npm"), "test", "--", "--reporter=json", "--no-bail")
    report = json.loads(text[text.index("\n{") :])
    groups = {"passes": "passed", "failures": "failed", "pending": "skipped"}
    return Counter((test["fullTitle"], groups[key]) for key in groups for test in report[key])


@dataclass(frozen=True)
class Subject:
    name: str
    language: str
    prepare: Callable[[], Path]
    own_results: Callable[[Path], Results]
    source: str
    right: str
    wrong: str

    def with_comment(self, original: bytes, number: int = 0) -> bytes:
        """Return the source with a comment at its end, which is the harmless change."""
        comment = {"Python": "\n# Edit %d.", "C": "/* Edit %d. */"}.get(
            self.language, "// Edit %d."
        )
        return original.rstrip() + b"\n\n" + (comment % number).encode() + b"\n"


def _from_debian(package: str, language: str, own_results, *fault: str) -> Subject:
    def prepare() -> Path:
        root = cache_folder() / "installed" / package
        if not root.exists():
            shutil.copytree(fetch_source(package), root)
        if (root / "package.json").exists() and not (root / "node_modules").exists():
            _output(root, shutil.which("npm"), "install", "--no-audit", "--no-package-lock")
        return root

    return Subject(package, language, prepare, own_results, *fault)


SUBJECTS = (
    *(
        Subject(r.name, "Python", lambda r=r: install(r), _pytest, r.source, r.right, r.wrong)
        for r in RELEASES
    ),
    _from_debian("node-bytes", "JavaScript", _mocha, "index.js", "1 << 20", "1 << 21"),
    _from_debian("golang-github-google-uuid", "Go", _go, "uuid.go", "uuid[6] >> 4", "uuid[6] >> 5"),
    _from_debian(
        "golang-github-mitchellh-mapstructure",
        "Go",
        _go,
        "mapstructure.go",
        "SetInt(dataVal.Int())",
        "SetInt(dataVal.Int() + 1)",
    ),
    _from_debian("rust-fnv", "Rust", _cargo, "lib.rs", "0x100000001b3", "0x100000001b5"),
    _from_debian(
        "cjson", "C", _ctest, "cJSON.c", "valuedouble = number;", "valuedouble = -number;"
    ),
)


@contextmanager
def planted(file: Path, right: str, wrong: str) -> Iterator[bytes]:
    original = file.read_bytes()
    assert right.encode() in original, f"{file} does not hold {right!r}"
    file.write_bytes(original.replace(right.encode(), wrong.encode(), 1))
    try:
        yield file.read_bytes()
    finally:
        file.write_bytes(original)


def our_results(project, tree, language: str) -> Results:
    executor, results = Executor(project.settings, project.sandbox), Results()
    for runner in ProjectChecks(tree, project.settings).runners:
        for test, case in executor.run(
            tree, runner, TestRunOptions(), CancelToken()
        ).results.items():
            # The other commands print a test's name without its file or package.
            short = re.sub(r"\[\d+\]$", "", test.split("::", 1)[-1])
            results[test if language == "Python" else short, case.status] += 1
    return results


def misses_of(subject: Subject, sandbox: bool) -> Iterator[str]:
    root = subject.prepare()
    expected = subject.own_results(root)
    with planted(root / subject.source, subject.right, subject.wrong) as faulty:
        expected_with_fault = subject.own_results(root)
    assert expected and expected != expected_with_fault, "its own tests do not see the fault"
    with opened(root, sandbox=sandbox, evidence=False) as project:
        base, cancel = project.workspace.snapshot(), CancelToken()
        # The fault is only in the copy, so a test that loaded the original would miss it.
        broken = base.with_changes({subject.source: faulty})
        harmless = base.with_changes(
            {subject.source: subject.with_comment(base.read(subject.source))}
        )
        for tree, wanted in ((harmless, "passed"), (broken, "failed")):
            verdict = project.checker.check_change(tree, cancel, full=True)
            if verdict.outcome != wanted or verdict.approvals:
                yield f"{verdict.outcome} instead of {wanted}: {verdict.reason} {verdict.approvals}"
        for tree, theirs in ((base, expected), (broken, expected_with_fault)):
            ours = our_results(project, tree, subject.language)
            if ours != theirs:
                yield f"only we have {list(ours - theirs)[:5]}, only it {list(theirs - ours)[:5]}"
        names = ", ".join(dict.fromkeys(check.name for check in verdict.checks))
        route = "confined" if project.sandbox.confined else "unconfined"
    print(f"{subject.name} ({subject.language}, {route}): {expected.total()} tests; {names}")


def chosen(names: list[str]) -> list[Subject]:
    return [subject for subject in SUBJECTS if subject.name in names or not names]


if __name__ == "__main__":
    sandbox = "--unconfined" not in sys.argv
    subjects, missed = chosen([word for word in sys.argv[1:] if word != "--unconfined"]), 0
    for subject in subjects:
        misses = list(misses_of(subject, sandbox))
        print(*(f"  MISS: {miss}\n" for miss in misses), sep="", end="", flush=True)
        missed += bool(misses)
    print(f"{len(subjects) - missed} of {len(subjects)} agree")
    sys.exit(bool(missed))
