"""Replays the changes between consecutive releases, and compares the evidence with other tools.

python -m benchmarks.evidence [PROJECT ...]

What is expected comes from the project's own runner and coverage tool, run without Stepstack.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist, unpack
from stepstack.checks.checker import Checker
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Verdict
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.scripts.check.script_checker import check_script_file
from stepstack.workspace.workspace import Workspace

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Project:
    name: str
    versions: str
    source: str
    """A pattern for the paths of its code."""
    tests: str
    is_npm: bool = False


PROJECTS = (
    Project("inflection", "0.2.0 0.2.1 0.3.0 0.3.1 0.4.0", r"inflection\.py", r"test_\w+\.py"),
    Project(
        "parse",
        "1.12.0 1.12.1 1.13.0 1.14.0 1.15.0 1.16.0 1.17.0 1.18.0 1.19.0",
        r"parse\.py",
        r"test_parse\.py",
    ),
    Project(
        "pathspec",
        "0.8.1 0.9.0 0.10.0 0.10.1 0.10.2 0.10.3 0.11.0 0.11.1 0.11.2 0.12.0 0.12.1",
        r"pathspec/(?!tests/).*\.py",
        r"(pathspec/)?tests/.*\.py",
    ),
    Project(
        "sqlparse",
        "0.4.0 0.4.1 0.4.2 0.4.3 0.4.4 0.5.0 0.5.1 0.5.2 0.5.3",
        r"sqlparse/.*\.py",
        r"tests/(?!test_cli).*",
    ),
    Project(
        "jmespath",
        "0.9.3 0.9.4 0.9.5 0.10.0",
        r"jmespath/.*\.py",
        r"tests/(__init__|test_(parser|lexer|search|functions))\.py",
    ),
    Project("@fastify/error", "4.1.0 4.2.0", r"index\.js", r"test/index\.test\.js", True),
)
SETUP = {"pytest.ini": b"[pytest]\n", "ruff.toml": b'lint.select = ["E9"]\n'}
NPM_SETUP = {"package.json": b'{"scripts": {"test": "node --test"}}'}
IDLE_TEST = {"test_idle.py": b"def test_idle():\n    pass\n"}
NPM_IDLE_TEST = {"test/idle.test.js": b"require('node:test')('idle', () => {})\n"}


def release(project: Project, version: str) -> tuple[Files, Files]:
    """Return the code and the tests of a release."""
    folder = (
        fetch_npm(f"{project.name}@{version}")
        if project.is_npm
        else fetch_sdist(f"{project.name}=={version}")
    )
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    code, tests = (
        {name: path.read_bytes() for name, path in files.items() if re.fullmatch(pattern, name)}
        for pattern in (project.source, project.tests)
    )
    return code | (NPM_SETUP if project.is_npm else SETUP), tests


def fetch_npm(spec: str) -> Path:
    folder = cache_folder() / "npm" / spec.replace("/", "-")
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run(["npm", "pack", spec], cwd=scratch, check=True, capture_output=True)
            shutil.move(unpack(next(Path(scratch).glob("*.tgz")), Path(scratch, "out")), folder)
    return folder


def written(files: Files, scratch: Path) -> Path:
    root = Path(tempfile.mkdtemp(dir=scratch))
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def own_tools(root: Path, is_npm: bool) -> tuple[set[str], set[str], set[tuple[str, int]]]:
    """Return the passing tests, the failing tests and the missed lines, without Stepstack."""

    def run(*command: str) -> str:
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout

    if is_npm:
        reporters = ("--test-reporter=tap", "--test-reporter-destination=stdout")
        reporters += ("--test-reporter=lcov", "--test-reporter-destination=lcov.info")
        output = run("node", "--test", "--experimental-test-coverage", *reporters)
        passed, failed = (re.findall(rf"^ *{s} \d+ - (.*)", output, re.M) for s in ("ok", "not ok"))
    else:
        (root / "coverage.ini").write_text("[report]\nexclude_lines = if TYPE_CHECKING:\n")
        coverage = (sys.executable, "-m", "coverage")
        pytest = ("-m", "pytest", "-v", "--tb=no", "--continue-on-collection-errors")
        output = run(*coverage, "run", "--source=.", *pytest)
        run(*coverage, "lcov", "--rcfile=coverage.ini", "-o", "lcov.info")
        passed, failed = (
            re.findall(rf"^(\S+::.*) (?:{s}) +\[", output, re.M)
            for s in ("PASSED|XPASS", "FAILED|ERROR")
        )
    missed = {
        (record.partition("\n")[0], int(line))
        for record in (root / "lcov.info").read_text().split("SF:")[1:]
        for line in re.findall(r"^DA:(\d+),0\b", record, re.M)
    }
    return set(passed), set(failed), missed


def changed_lines(old: Files, new: Files) -> set[tuple[str, int]]:
    return {
        (name, index + 1)
        for name, data in new.items()
        for tag, _, _, start, stop in difflib.SequenceMatcher(
            None, old.get(name, b"").splitlines(), data.splitlines(), autojunk=False
        ).get_opcodes()
        if tag != "equal"
        for index in range(start, stop)
    }


def check(
    old: Files, changes: list[Files], scratch: Path, evidence: bool
) -> list[tuple[Verdict, float]]:
    """Return each change's verdict and CPU time. The first one's time includes the baseline."""
    root, home = written(old, scratch), Path(tempfile.mkdtemp(dir=scratch))
    settings = Settings(Folders(home, home, home), python=sys.executable, evidence=evidence)
    workspace = Workspace(root)
    checker = Checker(settings, Sandbox(root, settings), check_script_file)
    results, base, cancel = [], workspace.snapshot(), CancelToken()
    for new in changes:
        began = sum(os.times()[:4])
        tree = base.with_changes({**dict.fromkeys(old), **new})
        results.append((checker.check_change(tree, cancel, full=True), sum(os.times()[:4]) - began))
    checker.close()
    workspace.close()
    return results


def replay(project: Project, before: str, after: str, scratch: Path) -> dict[str, object]:
    (old_code, old_tests), (code, tests) = release(project, before), release(project, after)
    old, new = {**old_code, **old_tests}, {**code, **tests}
    passed_before, failed_before, _ = own_tools(
        written({**old_code, **tests}, scratch), project.is_npm
    )
    passed, _, missed = own_tools(written(new, scratch), project.is_npm)
    idle = NPM_IDLE_TEST if project.is_npm else IDLE_TEST
    controls: list[Files] = [{**old_code, **tests}, {**code, **old_tests, **idle}]
    (verdict, seconds), no_fix, no_test = check(old, [new, *controls], scratch, evidence=True)
    if verdict.evidence is None:
        return {"skipped": verdict.reason}
    [(_, plain_seconds)] = check(old, [new], scratch, evidence=False)
    evidence = verdict.evidence
    unloaded = passed - passed_before - failed_before
    not_run = {(each.path, each.line) for each in evidence.not_run}
    idle_proofs = [t for t in (no_test[0].evidence or evidence).fixed if t.endswith("idle")]
    return {
        "level": evidence.level,
        "fixed": len(evidence.fixed),
        "unloaded": len(unloaded),
        "flaky": evidence.flaky,
        "fixed_differs": sorted((set(evidence.fixed) - unloaded) ^ (passed & failed_before)),
        "not_run": len(not_run),
        "not_run_differs": sorted(not_run ^ (missed & changed_lines(old_code, code))),
        "unmeasured": evidence.reason,
        "false_proof": bool(idle_proofs or (no_fix[0].evidence and no_fix[0].evidence.fixed)),
        "seconds": round(seconds, 2),
        "plain_seconds": round(plain_seconds, 2),
    }


def main(names: list[str]) -> None:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    chosen = [project for project in PROJECTS if not names or project.name in names]
    rounds = zip_longest(*([(p, *pair) for pair in pairwise(p.versions.split())] for p in chosen))
    for project, before, after in (case for cases in rounds for case in cases if case):
        with tempfile.TemporaryDirectory() as scratch:
            row = replay(project, before, after, Path(scratch))
        print(json.dumps({"case": f"{project.name} {before} to {after}", **row}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
