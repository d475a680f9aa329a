"""python -m benchmarks.shortener FOLDER [--max-calls N] [--score]

Builds the service in FOLDER with the configured model, or goes on with the run that stopped there.
Then it scores the delivered files, and apart from them any work that was held back.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import stepstack
from benchmarks.solving.tasks import run_tests
from stepstack.app.documents import spending
from stepstack.app.project import Project
from stepstack.core.changes import FileChange
from tests.support.projects import write_project

HERE = Path(__file__).parent


def score(folder: Path, more: Sequence[FileChange] = ()) -> str:
    hidden = (HERE / "features.py").read_text()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, "service")))
        write_project(copy, {change.path: (change.after or b"").decode() for change in more})
        write_project(copy, {"hidden_features.py": hidden})
        output = run_tests(copy, "hidden_features.py", "-rp", "--noconftest", seconds=300).output
    passed = re.findall(r"^PASSED \S+::test_(\w+)", output, re.MULTILINE)
    return f"{len(passed)} of {hidden.count('def test_')} features: {', '.join(passed)}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-calls", type=int)
    parser.add_argument("--score", action="store_true", help="call no model")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    settings = {"python": sys.executable, "max_calls": options.max_calls}
    with closing(Project(options.folder)) as project:
        project.recover()
        report = project.report(None)
    if not options.score and report is None:
        request = (HERE / "request.md").read_text()
        report = stepstack.run(request, root=options.folder, settings=settings)
    elif not options.score and report.resumable:
        report = stepstack.resume(root=options.folder, settings=settings)
    print("Delivered:", score(options.folder))
    if report:
        if report.proposed:
            print("Held back:", score(options.folder, report.proposed))
        print(report.reason, spending(report), sep="\n")


main()
