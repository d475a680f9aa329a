"""Results by test, read from the reports that runners other than pytest write."""

import json
import re
import textwrap
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from stepstack.checks.tests.suite_run import Status


class Reported(NamedTuple):
    test: str
    status: Status
    text: str = ""


_GO_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CARGO_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CARGO_LINE = re.compile(
    r"^\s*(?:Running (?:unittests )?(?P<target>\S+)|(?P<doc>Doc-tests) "
    r"|test (?P<name>.+) \.\.\. (?P<status>ok|FAILED|ignored))",
    re.MULTILINE,
)
_TAP_LINE = re.compile(
    r"^( *)(not )?ok \d+(?: -)? ?(.*?)( # (?:SKIP|TODO).*)?$(?:\n\1  ---$(?s:(.*?))^\1  \.\.\.$)?",
    re.MULTILINE | re.IGNORECASE,
)
_TAP_TITLE = re.compile(r"^# (.+)\n(?=(?:not )?ok \d)", re.MULTILINE)
_SUMMARIES = (
    r"^Ran (\d+) tests?",
    r"^(?:Tests:|\s+Tests )[^\n]*?(\d+) passed",
    r"^\s*(\d+) passing",
    r"^[#ℹ] pass (\d+)",
    r"^[= ]*(\d+) passed",
    r"Tests run: (\d+)",
)
_NONE_RAN = re.compile(r"no tests (found|ran|were found)|no test files found", re.IGNORECASE)


def read_junit(xml: str, *, titled: bool = False) -> Iterator[Reported]:
    """Yield the tests in a JUnit report. If `titled`, a class is the title of a `describe`."""
    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return
    for case in root.iter("testcase"):
        file, group, name = (case.get(key, "") for key in ("file", "classname", "name"))
        if titled:
            group, name = "", f"{group} {name}".strip()
        test = "::".join(dict.fromkeys(filter(None, (file or group, name))))
        problem = next((child for child in case if child.tag in ("failure", "error")), None)
        if problem is None:
            skip = case.find("skipped")
            is_off = skip is not None or case.get("status") == "disabled"
            reason = "" if skip is None else skip.get("message", "")
            yield Reported(test, "skipped" if is_off else "passed", reason)
        else:
            message, body = (
                problem.get("message", ""),
                problem.text or case.findtext("system-out", ""),
            )
            place = f"{case.get('file')}:{case.get('line')}" if case.get("line") else ""
            yield Reported(test, "failed", f"{'' if message in body else message}\n{body}\n{place}")


def read_jest(report: str) -> Iterator[Reported]:
    """Yield the tests in the JSON report of Jest or Vitest."""
    try:
        files = json.loads(report)["testResults"]
    except ValueError:
        return
    for file in files:
        cases = file["assertionResults"]
        for case in cases:
            name = " ".join(filter(None, [*case["ancestorTitles"], case["title"]]))
            status: Status = case["status"] if case["status"] in ("passed", "failed") else "skipped"
            yield Reported(
                f"{file['name']}::{name}", status, "\n".join(case.get("failureMessages") or ())
            )
        if file["status"] == "failed" and not any(case["status"] == "failed" for case in cases):
            yield Reported(file["name"], "failed", file["message"])


def read_output(text: str) -> list[Reported]:
    if found := re.search(r"<(testsuites?)\b.*</\1>", text, re.DOTALL):
        return list(read_junit(found[0]))
    return list(_go(text)) or list(_cargo(text)) or list(_tap(text))


def count_in_summary(text: str) -> int | None:
    """Return how many tests a runner's closing summary says it ran."""
    for pattern in _SUMMARIES:
        if counts := re.findall(pattern, text, re.MULTILINE):
            skipped = sum(map(int, re.findall(r"^OK \(skipped=(\d+)", text, re.MULTILINE)))
            return sum(map(int, counts)) - skipped
    return 0 if _NONE_RAN.search(text) else None


def distinct(reported: list[Reported]) -> Iterator[Reported]:
    """Number the tests that share a name, so that neither hides the other."""
    seen: Counter[str] = Counter()
    for each in reported:
        seen[each.test] += 1
        repeat = seen[each.test]
        yield each._replace(test=f"{each.test}[{repeat}]") if repeat > 1 else each


def _go(text: str) -> Iterator[Reported]:
    printed: defaultdict[str, str] = defaultdict(str)
    explained = set()
    plain = "\n".join(line for line in text.split("\n") if not line.startswith("{"))
    for line in re.findall(r'^\{.*"Action":.*\}$', text, re.MULTILINE):
        try:
            event = json.loads(line)
        except ValueError:
            continue
        package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
        test = f"{package}::{event['Test']}" if "Test" in event else package
        printed[test] += event.get("Output", "")
        status = _GO_STATUS.get(event["Action"])
        if status and "Test" in event:
            explained.update([package] if status == "failed" else [])
            yield Reported(test, status, printed[test])
        elif status == "failed" and package not in explained:
            yield Reported(package, status, f"{plain}\n{printed[package]}")


def _cargo(text: str) -> Iterator[Reported]:
    target = ""
    for found in _CARGO_LINE.finditer(text):
        if found["status"] is None:
            target = (found["target"] or "").replace("\\", "/")
            continue
        status, name = _CARGO_STATUS[found["status"]], found["name"].removesuffix(" - should panic")
        section = rf"^---- {re.escape(name)} stdout ----$(.*?)^(?:---- |failures:)"
        told = status == "failed" and re.search(section, text[found.end() :], re.M | re.S)
        # A doctest's name holds its line, which moves.
        name = re.sub(r" ?\(line \d+\)", "", name if target else name.replace(" - ", "::", 1))
        yield Reported(f"{target}::{name}" if target else name, status, told[1] if told else "")


def _tap(text: str) -> Iterator[Reported]:
    if not re.search(r"^(TAP version|1\.\.\d)", text, re.MULTILINE):
        return
    # tape reports each assertion, with a name such as "should be equal", under its test's title.
    titles = [] if "# Subtest" in text else list(_TAP_TITLE.finditer(text))
    for found in _TAP_LINE.finditer(text):
        _, failed, name, directive, details = found.groups("")
        if before := bisect(titles, found.start(), key=re.Match.start):
            name = f"{titles[before - 1][1]}: {name}"
        if "subtestsFailed" in details or "type: 'suite'" in details:
            if failed and "subtestsFailed" not in details:
                yield Reported(name, "failed", details)
            continue
        status: Status = "skipped" if directive else "failed" if failed else "passed"
        if "exitCode:" in details:  # A file that would not load; the reason came as comments.
            comments = re.findall(r"^# (?!Subtest)(.*)", text[: found.start()], re.MULTILINE)
            yield Reported(name, status, "\n".join(comments[-40:]))
        else:
            yield Reported(name, status, directive or _node_error(textwrap.dedent(details)))


def _node_error(details: str) -> str:
    """Return the message and stack of Node's YAML. The message holds both values."""
    message = re.search(r"^error: (?:\|-\n((?: .*\n|\n)+)|(.*))", details, re.MULTILINE)
    if message is None:
        return details
    stack = re.findall(r"^ +(.*:\d+:\d+\)?)$", details.partition("\nstack:")[2], re.MULTILINE)
    text = textwrap.dedent(message[1]) if message[1] else message[2][1:-1]
    return "\n".join([f"error: {text}", *(f"at {frame}" for frame in stack)])
