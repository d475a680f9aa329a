"""Joins a reply to the opening that the prompt wrote for it."""

import re

_EDIT_MARK = re.compile(r"```\w*|^<<<<<<<|^\*\*\* Begin|^@@", re.MULTILINE)


def with_prefill(prefill: str, text: str) -> str:
    """Prepend the prefill to the completion, unless the server repeated or ignored it."""
    first_mark = _EDIT_MARK.search(text)
    ignored = "```" in prefill and first_mark is not None and first_mark[0] != "```"
    repeated = text.startswith(prefill.strip()) or (text.strip() and prefill.startswith(text))
    return text if ignored or repeated else prefill + text
