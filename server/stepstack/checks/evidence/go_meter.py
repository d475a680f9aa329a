"""Measures Go with the cover profile of `go test`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.checks.evidence.lcov import file_coverage
from stepstack.checks.evidence.line_coverage import LineCoverage, MeterOptions, MeterPaths

_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.(\d+) \d+ (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class GoMeter:
    module: str
    folder: str
    """The folder of the module's go.mod."""
    files: Sequence[str]
    is_passive: bool

    def prepare(self, paths: MeterPaths) -> MeterOptions:
        packages = ",".join(sorted({posixpath.dirname(name) for name in self._names()}))
        profile = paths.output / "profile"
        return MeterOptions({"go test": [f"-coverprofile={profile}", f"-coverpkg={packages}"]})

    def read(self, paths: MeterPaths) -> LineCoverage:
        profile, names = paths.output / "profile", self._names()
        text = profile.read_text("utf-8", "replace") if profile.exists() else ""
        counts = defaultdict[str, dict[int, bool]](dict)
        for name, first, last, end_column, count in _BLOCK.findall(text):
            if name in names:
                lines = counts[names[name]]
                for line in range(int(first), int(last) + (int(end_column) > 1)):
                    lines[line] = lines.get(line, False) or int(count) > 0
        return LineCoverage({path: file_coverage(lines) for path, lines in counts.items()})

    def _names(self) -> dict[str, str]:
        """Return the files by the names that a profile gives them."""
        inside = (path for path in self.files if path.startswith(self.folder))
        return {f"{self.module}/{path.removeprefix(self.folder)}": path for path in inside}
