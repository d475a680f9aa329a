"""Runs that the release left in its journal, and what a user does with them afterwards."""

import re
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import stepstack
from tests.released.editor import editor_of, line
from tests.released.recordings import RECORDED
from tests.released.samples import (
    BREAK,
    CALC,
    FIX,
    GREEN,
    NOTES,
    RED,
    REWRITE,
    SIGN,
    SKIP,
    SMALL,
    STUB,
    TWO,
    UNTESTED,
    A,
    B,
    C,
    D,
    add_returning,
    double_returning,
    edit,
    plan,
)
from tests.released.user import Meanwhile, user_in
from tests.support.endpoint import Silence, cut, error

FIRST_RUN = "00000001"
ACTIONS = {
    "resume": ("resume",),
    "accept": ("accept",),
    "accept-unverified": ("accept", "--unverified"),
    "undo": ("undo",),
}


@dataclass(frozen=True)
class Journal:
    files: dict
    replies: list
    make: Callable
    """Leaves the journal behind. Only `record.py` calls it."""
    stored: dict
    """Fields of the latest run, its top step and that step's attempts. `record.py` checks them."""
    later_replies: list = field(default_factory=list)
    more_actions: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    stdin: str = ""

    @property
    def actions(self):
        return ACTIONS | self.more_actions


@contextmanager
def restored(name, files, folder):
    """Yield a user whose project and journal are as the release left them."""
    journal = JOURNALS[name]
    with user_in(folder, files, journal.later_replies, journal.settings) as user:
        state = user.state_folder()
        for file in state.glob("journal.sqlite*"):
            file.unlink()
        with closing(sqlite3.connect(state / "journal.sqlite")) as database:
            database.execute("PRAGMA synchronous=OFF")
            database.executescript((RECORDED / "journals" / f"{name}.sql").read_text("utf-8"))
        yield user


def look(name, files, folder):
    """Return what the commands that only read say about the journal."""
    with restored(name, files, folder) as user:
        listing = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE", user.command("log").out)
        return {
            "show": user.json("show", FIRST_RUN),
            "log": user.json("log"),
            "printed": {"show": user.command("show").out, "log": listing},
            "plan": user.command("show", "--plan").out,
            "export": user.export(),
            "prompts": user.prompts(),
            "files": user.files(),
        }


def act(name, files, action, folder):
    """Return what one command does with the journal."""
    journal = JOURNALS[name]
    with restored(name, files, folder) as user:
        report = user.json(*journal.actions[action], stdin=journal.stdin)
        results = user.stable({"report": report, "export": user.export()})
        return {"prompts": user.prompts(), **results, "files": user.files()}


def commands(*several, stdin=""):
    return lambda user: [user.command(*words, stdin=stdin) for words in several]


def out_of_calls(request, calls, *more, stdin=""):
    return commands(("run", request, "--max-calls", str(calls), *more), stdin=stdin)


def cancelled(request, calls, event_type):
    """Cancel at the first event of this type, once so many calls have been made."""

    def make(user):
        cancel, seen = stepstack.CancelToken(), []

        def on_event(event):
            seen.append(type(event).__name__)
            if seen.count("Spent") >= calls and seen[-1] == event_type:
                cancel.cancel()

        stepstack.run(request, root=user.root, on_event=on_event, cancel=cancel)

    return make


def killed(user):
    command = [sys.executable, "-m", "stepstack", "-C", user.root, "run", "Write two files"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            user.endpoint.wait_for_request(3)
        finally:
            process.kill()


def follow_up_never_begun(user):
    user.command("run", "Write a.txt", "--dry-run")
    cancel = stepstack.CancelToken()
    cancel.cancel()
    stepstack.revise("Also write b.txt", root=user.root, cancel=cancel)


def held_for_review(user):
    with editor_of(user, review=True) as editor:
        editor.finish("run", {"request": "Fix add", "uri": editor.uri("calc.py"), "range": line(1)})


def one_step_taken(user):
    with editor_of(user) as editor:
        editor.finish("plan", {"request": "Write three files"})
        editor.finish("step", {})


THREE_STEPS = plan('do("Write a.txt")\ndo("Write b.txt")\ndo("Write c.txt")')
LOOP = plan(
    'names = choose_the_names()\nfor name in names:\n    write_the_file(name)\ndo("Write d.txt")'
)
NEW_PLAN = {"resume-new-plan": ("resume", "--plan", "-")}
REVISE = {"revise": ("revise", "Also write d.txt")}
MINE = CALC.replace("a - b", "a - b  # mine")
CONFLICTING = Meanwhile({"calc.py": MINE}, FIX)
UNDEFINED = double_returning("b")

JOURNALS = {
    "phase-ask": Journal(
        NOTES,
        [error(401, "Incorrect API key")],
        commands(("run", "Change the note", "notes.txt")),
        {"phase": "ask", "rung": "first", "stop_code": "endpoint"},
        [TWO],
    ),
    "phase-apply": Journal(
        NOTES, [TWO], cancelled("Change notes.txt", 1, "Spent"), {"phase": "apply"}
    ),
    "phase-plan": Journal(
        UNTESTED,
        [plan('hits = search("def ")\nfiles("*.py")\nfor hit in hits:\n    describe_it(hit)')],
        cancelled("Describe each function", 1, "Activity"),
        {"phase": "plan"},
        [A, B],
    ),
    "phase-check": Journal(
        GREEN, [BREAK], cancelled("Rewrite double", 1, "Activity"), {"phase": "check"}, [REWRITE]
    ),
    "nested-plan": Journal(
        NOTES,
        [LOOP, plan('answer(["a", "b"])'), A, plan('do("Write b.txt")\ndo("Write c.txt")'), B],
        out_of_calls("Write some files", 5),
        {"depth": 2, "phase": "ask"},
        [C, D],
        NEW_PLAN | REVISE,
        stdin="1. Write c.txt alone",
    ),
    "after-looks": Journal(
        UNTESTED | NOTES,
        [plan('search("def ")\nread("notes.txt")'), cut("notes.txt\n```\ntw")],
        out_of_calls("Count the functions", 2),
        {"looks": 1, "cuts": 1},
        [plan('search("def ")\nread("notes.txt")'), TWO],
    ),
    "repair": Journal(
        GREEN, [BREAK], out_of_calls("Rewrite double", 1), {"rung": "repair"}, [REWRITE]
    ),
    "afresh": Journal(
        UNTESTED,
        [double_returning(name) for name in ("one", "two", "three", "four")],
        out_of_calls("Rewrite double", 4),
        {"rung": "afresh", "stalls": 4},
        [double_returning("one"), "1. Rewrite double in calc.py", REWRITE],
    ),
    "gave-up": Journal(
        UNTESTED,
        [UNDEFINED] * 5,
        commands(("run", "Rewrite double")),
        {"stop_code": "checks", "repeats": 3},
        [UNDEFINED, REWRITE],
    ),
    "small-afresh": Journal(
        GREEN,
        [BREAK],
        out_of_calls("Rewrite double", 1),
        {"rung": "afresh"},
        [REWRITE],
        settings=SMALL,
    ),
    "small-aims-at-a-line": Journal(
        SIGN,
        [" n > 1:\n```"],
        out_of_calls("Make the tests pass", 1),
        {"phase": "ask", "way": "refill"},
        ["\n```", " it is reversed.\n```python\nif n < 0:\n```"],
        settings=SMALL,
    ),
    "small-aims-at-a-body": Journal(
        STUB,
        ["    return a * 77\n```", " sum them.\n```python\ndef add(a, b):\n    return a + b\n```"],
        cancelled("Implement add so that the tests pass", 2, "Spent"),
        {"phase": "apply", "way": "outline"},
        settings=SMALL,
    ),
    "rolled-back-step": Journal(
        UNTESTED,
        [plan('do("Write a.txt")\ndo("Rewrite double")\ndo("Write b.txt")'), A, *[UNDEFINED] * 5],
        out_of_calls("Do three things", 7),
        {"depth": 0, "plans": 1},
        [plan('do("Write b.txt")'), B],
    ),
    "renamed-and-deferred": Journal(
        UNTESTED,
        [double_returning("half(a)") + plan('defer("half comes later")')],
        out_of_calls(
            "Use halves",
            1,
            *("--plan", "-"),
            stdin='- `rename("calc.add", "minus")`\n- Use half\n- Write a.txt',
        ),
        {"depth": 1, "approved_steps": 3},
        [A, edit("calc.py", "def half(a):\n    return a / 2")],
    ),
    "pending-follow-up": Journal(
        NOTES, [A], follow_up_never_begun, {"follow_up": "Also write b.txt"}, [B]
    ),
    "killed": Journal(
        NOTES,
        [plan('do("Write a.txt")\ndo("Write b.txt")'), A, Silence()],
        killed,
        {"status": "running"},
        [B],
    ),
    "conflict": Journal(
        UNTESTED,
        [CONFLICTING],
        commands(("run", "Make add add")),
        {"stop_code": "conflict"},
        [add_returning("a + b  # mine")],
    ),
    "redo": Journal(
        UNTESTED,
        [CONFLICTING, "Hmm."],
        commands(("run", "Make add add"), ("resume", "--max-calls", "1")),
        {"kind": "redo"},
        [add_returning("a + b  # mine")],
    ),
    "waiting-for-review": Journal(
        RED, [FIX], held_for_review, {"status": "waiting", "waiting_for": "review"}
    ),
    "waiting-for-approval": Journal(
        RED, [FIX + SKIP], commands(("run", "Fix add")), {"stop_code": "approval"}
    ),
    "waiting-for-an-answer": Journal(
        NOTES,
        [plan('do("Write a.txt")\nword = ask("Which word?")\nwrite_the_note(word)'), A],
        commands(("run", "Change notes.txt")),
        {"stop_code": "approval", "question": {"text": "Which word?", "choices": []}},
        [TWO],
        {"resume-with-answer": ("resume", "--answer", "two")},
    ),
    "waiting-with-a-plan": Journal(
        NOTES,
        [THREE_STEPS],
        commands(("plan", "Write three files")),
        {"waiting_for": "plan"},
        [A, B, C],
        NEW_PLAN,
        stdin="1. Write a.txt alone",
    ),
    "waiting-after-a-step": Journal(
        NOTES, [THREE_STEPS, A], one_step_taken, {"waiting_for": "step"}, [B, C]
    ),
    "pasted-reply-failed": Journal(
        UNTESTED,
        [],
        commands(("apply", "-"), stdin=UNDEFINED),
        {"stop_code": "checks", "calls": 0},
        [REWRITE],
    ),
    "dry-run": Journal(
        NOTES,
        [TWO],
        commands(("run", "Change notes.txt", "--dry-run")),
        {"status": "done"},
        [D],
        REVISE,
    ),
    "delivered": Journal(
        RED | {"old.txt": "café\r\n"},
        [
            plan('do("Fix add")\ndelete("old.txt")\ndo("Write a.txt")'),
            add_returning("c"),
            FIX,
            A,
        ],
        commands(("run", "Fix add and tidy up")),
        {"status": "done"},
        [plan('answer("It is there already.")')],
        REVISE,
    ),
    "delivered-in-part": Journal(
        NOTES,
        [THREE_STEPS, A, B],
        out_of_calls("Write three files", 3),
        {"stop_code": "budget"},
        [C],
        settings={"deliver": "step"},
    ),
    "delivered-and-undone": Journal(
        NOTES,
        [A, B],
        commands(("run", "Write a.txt"), ("revise", "Also write b.txt"), ("undo",)),
        {"undone": True},
    ),
}
