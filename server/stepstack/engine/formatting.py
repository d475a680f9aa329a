"""Applies the project's formatters to the work before it is checked."""

from stepstack.core.phrases import listed
from stepstack.engine.run import Run, Step
from stepstack.journal.entries import Reformatted


def format_step(run: Run, step: Step) -> list[str]:
    """Add the formatters' changes to the work, and return what could not be formatted and why."""
    record, tree = run.record, run.work.tree
    if not (record.request.checks and tree.overlay):
        return []
    formatted = run.services.checker.format_change(tree, run.cancel)
    if formatted.contents:
        with run.transaction():
            run.work.add(formatted.contents)
            step.log.append(Reformatted(tuple(formatted.contents)))
            if undone := [p for p in formatted.contents if p not in run.work.tree.overlay]:
                run.warn(f"The project's formatter took back the whole change to {listed(undone)}.")
    return [run.services.redactor.scrub(problem) for problem in formatted.problems]
