"""Runs that read the files which users of the release wrote: settings, plans and domains."""

from tests.released.runs import Run, run
from tests.released.samples import (
    FIX,
    GREEN,
    NOTES,
    RED,
    REWRITE,
    SIGN,
    SMALL,
    STUB,
    TWO,
    UNTESTED,
    A,
    B,
    C,
    D,
    double_returning,
    edit,
    plan,
)
from tests.released.user import SUMMARY

USER_SETTINGS = """\
version = 1
base_url = "ENDPOINT"
model = "from-the-file:7b"
api_key = "sk-not-a-real-key"
local_model = "HuggingFaceTB/SmolLM3-3B"
price_input = 1000
price_output = 4000.0
sandbox = false
sandbox_network = false
max_calls = 2
context_tokens = 8192
"""
PROJECT_SETTINGS = """\
version = 1
python = "python3"  # The environment names the real one.
test_command = "python check.py"
test_timeout = 120
tests = "all"
check_commands = ["python style.py"]
deliver = "step"
domain = "code"
context_tokens = 4096
model_size = "large"
request_timeout = 100
max_calls = 30
max_tokens = 100_000
max_cost = 50.5
max_seconds = 600
max_depth = 1
"""
CHECKED = NOTES | {
    "check.py": "import sys\n\nsys.exit('bad note' if 'bad' in open('notes.txt').read() else 0)\n",
    "style.py": "import sys\n\nsys.exit('ugly note' if '!' in open('notes.txt').read() else 0)\n",
}
TWO_STEPS = [plan('do("Write a.txt")\ndo("Write b.txt")'), A]

SETTINGS = {
    "settings-user": Run(
        NOTES,
        TWO_STEPS,
        run("Write two files"),
        ["You are a careful programmer."],
        {"base_url": None, "model": None, "sandbox": None},
        config={"config.toml": USER_SETTINGS},
    ),
    "settings-project": Run(
        CHECKED | {"stepstack.toml": PROJECT_SETTINGS},
        [edit("notes.txt", "bad!"), TWO, A],
        [("trust",), ("run", "Change things", "--plan", "-"), ("resume",)],
        ["bad note", "ugly note", "Reply with edits, not with more steps."],
        {"model": None},
        stdin="1. Change notes.txt\n2. Write a.txt",
        config={"config.toml": USER_SETTINGS},
    ),
    "settings-pyproject": Run(
        NOTES
        | {
            "pyproject.toml": '\ufeff[project]\r\nname = "notes"\r\n\r\n[tool.stepstack]\r\n'
            'max-calls = 2\r\nModel_Size = "Small"\r\ntests = "affected"\r\n'
        },
        TWO_STEPS,
        run("Write two files"),
        ["You are a careful programmer."],
    ),
    "settings-order": Run(
        NOTES
        | {
            "pyproject.toml": '[tool.stepstack]\ndomain = "book"\n',
            "stepstack.toml": 'max_calls = 1\nmodel_size = "small"\ncontext_tokens = 3000\n',
        },
        TWO_STEPS,
        run("Write two files"),
        ["You change a project one step at a time."],
        {"max_calls": 2, "model_size": "large"},
    ),
}

PRINTED_PLAN = """\
# Plan

> Write the files

<!-- stepstack plan 1: edit, reorder or delete steps. Indent for sub-steps. \
Ticked steps are skipped. -->

- [x] Write done.txt
  - [ ] Write skipped.txt
- [ ] Write a.txt (files: `notes.txt`)
- [ ] Write two more
  - [ ] Write b.txt
  - [ ] Write c.txt
- [ ] `delete("notes.txt")`
"""
WRITTEN_PLAN = """\
\ufeffWrite the files by hand

* Write f0.txt,
  on a wrapped line

  An indented paragraph.
+ Write f1.txt
• Write f2.txt

A paragraph that is ignored.

1. Write a group
1.1 Write f3.txt
2) Write f4.txt
a) Write f5.txt
Step 3: Write f6.txt
## A heading that is ignored
- [X] Write skipped.txt
""".replace("\n", "\r\n")
PROGRAM = """\
> Use the language

```plan
first, second = sorted(files("*.txt"))
sizes = {path: len(read(path).strip()) for path in [first, second]}
total = 0
for path, size in sizes.items():
    if size > 3 and not path.startswith("x"):
        continue
    total += size
    word = describe_the_file(path, size=size)
    do(f"Write {word.upper()[:1]} for {total}", files=[path])
```
"""
FROM_STDIN = run("--plan", "-")

PLANS = {
    "plan-as-printed": Run(NOTES, [A, B, C], FROM_STDIN, ["Write the files"], stdin=PRINTED_PLAN),
    "plan-by-hand": Run(
        NOTES,
        [edit(f"f{number}.txt", "text") for number in range(7)],
        FROM_STDIN,
        ["An indented paragraph."],
        stdin=WRITTEN_PLAN,
    ),
    "plan-as-code": Run(
        NOTES | {"long.txt": "a long line\n"},
        [plan('answer("apple")'), A],
        FROM_STDIN,
        ["size = 3", "Write A for 3"],
        stdin=PROGRAM,
    ),
    "plan-printed-and-resumed": Run(
        NOTES,
        [plan('do("Write a.txt", files=["notes.txt"])\nfor n in "bc":\n    write_it(n)'), A, B, C],
        [("plan", "Write three files"), ("resume", "--max-calls", "2"), ("show",), ("resume",)],
        ["# Plan this"],
    ),
}


def template(title, variables):
    """Return a template that prints each of these variables under its name."""
    return title + "".join(f"\n{name}=[{{{{ {name} }}}}]" for name in variables.split()) + "\n"


STEP_VARIABLES = (
    "request guidance notes code seen focus findings failed feedback arguments rewrite "
    "small wants_plan may_plan from_scratch kind rung instruction"
)
AIM_VARIABLES = "guidance way code failure instruction"
INCLUDED = {
    "plan.txt": template("OWN PLAN", STEP_VARIABLES),
    "reminder.txt": template("OWN REMINDER", STEP_VARIABLES),
}
DOMAIN = INCLUDED | {
    "domain.toml": "version = 1\nplan_first = false\nnote_tokens = 400\n",
    "rules.txt": template("OWN RULES", STEP_VARIABLES),
    "step.txt": '{% if wants_plan %}{% include "plan.txt" %}{% endif %}\n'
    + template("OWN STEP", STEP_VARIABLES),
    "mend.txt": "OWN FIX: make the checks pass.",
    "review.txt": "OWN REVIEW: is anything missing?",
    "aim_rules.txt": template("OWN AIM RULES", AIM_VARIABLES),
    "aim_clause.txt": template("OWN CLAUSE", f"clause {AIM_VARIABLES}"),
    "aim_body.txt": template("OWN BODY", f"function tests {AIM_VARIABLES}"),
    "summary.txt": "{{ notes }}\nSummarise the notes in {{ words }} words, OWN SUMMARY.",
}
USER_DOMAIN = {f"domains/own/{name}": text for name, text in DOMAIN.items()}
"""Outside the project, so that the templates are not among the files that prompts show."""
GUIDED = {"AGENTS.md": "Use British spelling.\n", "stepstack.toml": 'domain = "own"\n'}
REMARK = "A long remark about this step, which goes on and on. " * 20

DOMAINS = {
    "domain-step-variables": Run(
        GUIDED | UNTESTED,
        [
            plan('search("def double")'),
            plan('write_the_file("a")\ndo("Rewrite double")'),
            A,
            "No edit.",
            double_returning("b") + plan('defer("later")'),
            *(double_returning(name) for name in "ccc"),
            REWRITE,
        ],
        run("Do two things"),
        [
            "guidance=[Use British",
            "seen=[Search",
            "arguments=[a",
            "notes=[- ",
            "feedback=[The reply",
            "findings=[calc.py",
            "failed=[calc.py",
            "OWN FIX",
        ],
        config=USER_DOMAIN,
    ),
    "domain-from-scratch": Run(
        GUIDED,
        [
            "1. Write a.txt\n2. Write b.txt\n3. Write c.txt\n4. Write d.txt",
            *(REMARK + reply for reply in (A, B, C, D)),
            "All done",
        ],
        run("Write four files"),
        ["from_scratch=[True]", "OWN PLAN", "OWN REVIEW", "OWN SUMMARY", SUMMARY],
        window=4096,
        config=USER_DOMAIN | {"domains/own/domain.toml": "plan_first = true\nnote_tokens = 400\n"},
    ),
    "domain-hidden-function": Run(
        GUIDED | RED,
        [edit("calc.py", "def add(a, b):\n    return 77"), FIX],
        run("Rewrite add", "--goal", "all", "--plan", "-"),
        ["rewrite=[add]", "small=[True]"],
        SMALL,
        stdin="1. Change add",
        config=USER_DOMAIN,
    ),
    "domain-aim-at-a-line": Run(
        GUIDED | SIGN,
        [" n < 0:\n```"],
        run("Make the tests pass"),
        ["OWN AIM RULES", "OWN CLAUSE"],
        SMALL,
        config=USER_DOMAIN,
    ),
    "domain-aim-at-a-body": Run(
        GUIDED | STUB,
        ["    return a + b\n```"],
        run("Implement add so that the tests pass"),
        ["OWN BODY", "function=[add]"],
        SMALL,
        config=USER_DOMAIN,
    ),
    "domain-in-the-project": Run(
        {
            "stepstack.toml": 'domain = "own"\n',
            "own/domain.toml": 'check_commands = ["python style.py"]\nplan_first = true\n',
            "style.py": CHECKED["style.py"],
            **{f"own/{name}": text for name, text in INCLUDED.items()},
            **NOTES,
        },
        ["1. Change notes.txt", edit("notes.txt", "two!"), TWO],
        run("Change the note"),
        ["OWN PLAN\nrequest=[]", "OWN REMINDER\nrequest=[Change the note]", "ugly note"],
        SMALL,
    ),
}

COMMANDS = {
    "command-check": Run(RED, [], [("check",)]),
    "command-context": Run(GREEN, [], [("context", "Rewrite double", "calc.py")]),
    "command-apply": Run(
        UNTESTED,
        [],
        [
            ("apply", "-", "--no-checks", "--dry-run"),
            ("accept",),
            ("undo",),
            ("undo",),
            ("log", "-n", "1"),
        ],
        stdin=REWRITE,
    ),
}

FORMATS = SETTINGS | PLANS | DOMAINS | COMMANDS
