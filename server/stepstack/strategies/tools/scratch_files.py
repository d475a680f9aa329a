"""Finds new files that look as if the model made them only to try something out."""

import re

from stepstack.strategies.strategy_protocol import StepContext

_SCRATCH = re.compile(
    r"(^|/)(scratch|te?mp\d*[._/-]|repro(duce|duction)?[\d._-]|nohup\.out$)"
    r"|^(test_)?(debug|try|verify|repro|reproduce|playground|experiment|foo)([\d._-][^/]*)?$"
    r"|^(test|check)_(fix|bug|issue|it)[^/]*$|^(out|output|result|results)\.txt$"
    r"|^(build|dist|coverage)/|(\.(bak|orig|rej|tmp|log|swp|prof)|~)$",
    re.IGNORECASE,
)


def scratch_files(context: StepContext) -> list[str]:
    """Return such files of this step, apart from those that the task or other work refers to."""
    changes = context.work.since(context.progress.start_checkpoint)
    base = context.work.tree.base
    suspects = [
        change.path
        for change in changes
        if change.before is None
        and change.after is not None
        and change.path not in base.paths
        and _SCRATCH.search(change.path)
    ]
    if not suspects:
        return []
    others = [change.after or b"" for change in changes if change.path not in suspects]
    task = f"{context.run.request.text}\n{context.step.text}"
    return [path for path in suspects[:200] if not _is_wanted(path, task, others)]


def _is_wanted(path: str, task: str, others: list[bytes]) -> bool:
    name = path.rpartition("/")[2]
    if name in task or ("/" in path and path.partition("/")[0] + "/" in task):
        return True
    stem = re.escape(name.partition(".")[0] or name).encode(errors="replace")
    use = re.compile(rb"(import|from|require|include)[ (\"'<./\w]{1,80}\b" + stem + rb"\b")
    return any(name.encode(errors="replace") in data or use.search(data) for data in others)
