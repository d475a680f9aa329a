"""How often a model's script does what was asked: bare, grounded, and with the whole loop.

python -m benchmarks.scripts.writing [--tuning] [--arms ...] [--only PROJECT ...]

The model is the one that STEPSTACK_BASE_URL and STEPSTACK_MODEL name. Replies are kept in the
benchmark cache, so a second run resumes, and asks only the prompts that have changed.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.scripts.bare import bare_reply
from benchmarks.scripts.cases import REPORTED, TUNING, Case, Suite, load_suites
from benchmarks.scripts.judge import Judge
from benchmarks.scripts.projects import open_project
from benchmarks.scripts.replay import ReplayingModel
from benchmarks.sdists import cache_folder
from benchmarks.solving.scores import wilson
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.messages import Completion, ModelRequest
from stepstack.scripts.write.candidate import script_in
from stepstack.scripts.write.script_request import ScriptRequest
from stepstack.scripts.write.script_writer import SAMPLING_TEMPERATURE, ScriptWriter

ARMS = {
    "bare": "Bare prompt, Pass@1",
    "grounded": "Grounding alone, Pass@1",
    "full": "Full loop, Pass@1",
    "five": "Grounding without running, Pass@5",
}


def scripts_of(
    arm: str, project: Project, suite: Suite, case: Case, replies: Path
) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Each script, its language, and what else is worth keeping. Later ones are asked on demand."""
    model = ReplayingModel(project.model, replies)
    if arm == "bare":
        yield *(script_in(bare_reply(model, suite, case)) or ("", "bash")), {}
        return
    cancel, calls = CancelToken(), list[ModelRequest]()

    def call_model(request_for: Callable[[int], ModelRequest]) -> Completion:
        calls.append(request_for(model.window))
        return model.complete(calls[-1], lambda event: None, cancel)

    request = ScriptRequest(case.text)
    tree = project.workspace.snapshot()
    writer = ScriptWriter(
        request, tree, project.settings, project.sandbox, call_model, lambda event: None, cancel
    )
    if arm == "full":
        report = writer.write()
        yield report.script, report.language, {"outcome": report.outcome, "calls": len(calls)}
        return
    for number in range(5 if arm == "five" else 1):
        candidate = writer.ask(SAMPLING_TEMPERATURE if number else 0)
        yield (candidate.script, candidate.language, {}) if candidate else ("", "bash", {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the requests for tuning")
    parser.add_argument("--arms", nargs="*", choices=list(ARMS), default=list(ARMS))
    parser.add_argument("--only", nargs="+", metavar="PROJECT")
    arguments = parser.parse_args()
    folder = cache_folder() / "scripts"
    requests = TUNING if arguments.tuning else REPORTED
    results: dict[str, list[bool]] = {arm: [] for arm in arguments.arms}
    records = []
    for suite in load_suites(requests):
        if arguments.only and suite.name not in arguments.only:
            continue
        project = open_project(suite, folder / "projects")
        for case in suite.cases:
            judge = Judge(project, case)
            for arm, passes in results.items():
                for script, language, more in scripts_of(
                    arm, project, suite, case, folder / "replies"
                ):
                    passed = judge.passes(script, language)
                    records.append(
                        {"case": case.id, "arm": arm, "passed": passed, "script": script, **more}
                    )
                    if passed:
                        break
                passes.append(passed)
            marks = (f"{arm} {'pass' if each[-1] else 'FAIL'}" for arm, each in results.items())
            print(f"{case.id:18}", *marks, sep="  ", flush=True)
            saved = json.dumps({"version": 1, "records": records}, indent=1)
            (folder / f"{requests.stem}.json").write_text(saved, encoding="utf-8")
        project.close()
    for arm, passes in results.items():
        low, high = wilson(sum(passes), len(passes))
        share = f"{sum(passes)}/{len(passes)} = {sum(passes) / len(passes):.0%}"
        print(f"{ARMS[arm]:36} {share} (95% interval {low:.0%} to {high:.0%})")
    print(f"Every script is in {folder / requests.stem}.json")


if __name__ == "__main__":
    main()
