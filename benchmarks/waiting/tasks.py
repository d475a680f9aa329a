"""The requests that are timed."""

from dataclasses import dataclass

NO_CHANGE = '```plan\nanswer("Nothing needs to change.")\n```'


@dataclass(frozen=True)
class Task:
    request: str
    path: str
    code: str
    """Part of the body that has to change, which no outline would show."""
    reply: str = NO_CHANGE


SMALL_PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
SMALL_TASK = Task("Make add return the sum", "calc.py", "return a - b")
DJANGO_TASKS = [
    Task(
        "Make slugify keep dots",
        "django/utils/text.py",
        'value.lower())\n    return re.sub(r"[-\\s]+", "-", value)',
        "django/utils/text.py\n```python\ndef slugify(value, allow_unicode=False):\n"
        '    return re.sub(r"[^\\w.]+", "-", str(value).lower())\n```',
    ),
    Task("parse_duration should accept weeks", "django/utils/dateparse.py", "kw = match.groupdict"),
    Task(
        "The CSRF middleware should accept a referer whose host is in capitals",
        "django/middleware/csrf.py",
        "raise RejectRequest(REASON_MALFORMED_REFERER)",
    ),
    Task(
        "When a page number is not an integer, the paginator should say what it was given",
        "django/core/paginator.py",
        "raise PageNotAnInteger(",
    ),
]
