"""What a model is told below a notebook's cells: how to edit them, and what they printed."""

import re

from stepstack.core.text import readable
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.syntax.notebooks import saved_outputs
from stepstack.workspace.snapshot import Snapshot

MOST_OUTPUT_TOKENS = 200
LEAST_OUTPUT_TOKENS = 20
HOW_TO_EDIT = (
    "\n[A notebook: edit it as this text. A line `# %% [code]` or `# %% [markdown]` starts a new "
    "cell. Outputs are kept, and cannot be edited.]"
)


def notebook_notes(tree: Snapshot, path: str, shown: str, result_tokens: int) -> str:
    """Return the lines that follow `shown`, with as much of its cells' outputs as fits."""
    if not (labels := set(re.findall(r"(?m)^\d+\t# %% \[\w+\] id=(\S+)$", shown))):
        return ""
    saved = saved_outputs(readable(tree.read(path) or b""))
    outputs = {label: text for label, text in saved.items() if label in labels}
    room = result_tokens - estimate_tokens(shown + HOW_TO_EDIT)
    share = min(room // max(len(outputs), 1) - LEAST_OUTPUT_TOKENS, MOST_OUTPUT_TOKENS)
    if outputs and share < LEAST_OUTPUT_TOKENS:
        return f"{HOW_TO_EDIT}\n[Read fewer lines to see the saved outputs.]"
    described = (f"\nOutput of id={label}:\n{clip(text, share)}" for label, text in outputs.items())
    return HOW_TO_EDIT + "".join(described)
