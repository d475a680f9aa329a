"""Measures JavaScript with the coverage that is built into Node."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from stepstack.checks.evidence.lcov import file_coverage, project_path
from stepstack.checks.evidence.line_coverage import (
    FileCoverage,
    LineCoverage,
    MeterOptions,
    MeterPaths,
)


@dataclass(frozen=True)
class NodeMeter:
    files: Sequence[str]
    loads_sources: bool
    """Nothing compiles or bundles the files, so one that Node never loaded has not run."""
    is_passive = True

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        return MeterOptions(env={"NODE_V8_COVERAGE": str(paths.output)})

    def read(self, paths: MeterPaths) -> LineCoverage:
        counts, compiled = defaultdict[str, dict[int, bool]](dict), set[str]()
        scripts = list(_scripts(paths))
        for path, script in scripts:
            if path in self.files:
                source = (paths.copy / path).read_bytes().decode("utf-8", "replace")
                ranges = [each for function in script["functions"] for each in function["ranges"]]
                found = _lines(source, ranges)
                compiled.update([path] if found is None else [])
                for line, has_run in (found or {}).items():
                    counts[path][line] = counts[path].get(line, False) or has_run
        files = {path: file_coverage(lines) for path, lines in counts.items()}
        if scripts and self.loads_sources:
            plain = (path for path in self.files if re.search(r"\.[cm]?js$", path))
            files = dict.fromkeys(plain, FileCoverage()) | files
        return LineCoverage({path: each for path, each in files.items() if path not in compiled})


def _scripts(paths: MeterPaths) -> Iterator[tuple[str, dict[str, Any]]]:
    for report in paths.output.glob("coverage-*.json"):
        with suppress(ValueError):  # A process that was killed leaves half a file.
            for script in json.loads(report.read_bytes())["result"]:
                if script["url"].startswith("file:"):
                    yield project_path(url2pathname(urlparse(script["url"]).path), paths), script


def _lines(source: str, ranges: list[dict[str, int]]) -> dict[int, bool] | None:
    """Return whether each line's first token ran, or None if Node ran another text than this."""
    length = max((each["endOffset"] for each in ranges), default=0)
    # V8 counts in UTF-16, and an ES module loses its byte order mark.
    texts = (
        re.sub("[\U00010000-\U0010ffff]", "__", text) for text in (source, source.lstrip("\ufeff"))
    )
    text = next((text for text in texts if len(text) == length), None)
    if text is None:
        return None
    ran = bytearray(length)
    for each in sorted(ranges, key=lambda each: each["startOffset"] - each["endOffset"]):
        start, end = each["startOffset"], each["endOffset"]
        ran[start:end] = bytes([each["count"] > 0]) * (end - start)
    starts = re.finditer(r"[ \t}]*(?:else |export (?:default )?)?(.?).*\n?", text)
    return {
        number: bool(ran[line.start(1)]) for number, line in enumerate(starts, 1) if line[1].strip()
    }
