"""Whole runs, as data: a project, the model's replies and the user's commands."""

from dataclasses import dataclass, field

from tests.released.samples import (
    BREAK,
    CALC,
    FIX,
    GREEN,
    NOTES,
    RED,
    REWRITE,
    SMALL,
    TRAINING,
    TWO,
    UNTESTED,
    A,
    B,
    C,
    add_returning,
    double_returning,
    edit,
    plan,
)
from tests.released.user import SUMMARY, Meanwhile, user_in
from tests.support.endpoint import cut, overflow
from tests.support.projects import write_project


@dataclass(frozen=True)
class Run:
    files: dict
    replies: list
    commands: list
    shows: list = field(default_factory=list)
    """Phrases that the prompts must hold, which proves that the run goes the way it is named."""
    settings: dict = field(default_factory=dict)
    window: int | None = None
    stdin: str = ""
    config: dict = field(default_factory=dict)
    """The files in the user's configuration folder. ENDPOINT stands for the model's address."""

    def observe(self, folder):
        with user_in(folder, self.files, self.replies, self.settings, self.window) as user:
            url = user.endpoint.url
            config = {name: text.replace("ENDPOINT", url) for name, text in self.config.items()}
            write_project(user.home / "config", config)
            reports = [user.json(*words, stdin=self.stdin) for words in self.commands]
            results = user.stable({"reports": reports, "export": user.export()})
            return {"prompts": user.prompts(), **results, "files": user.files()}


def run(*words):
    return [("run", *words)]


def for_both_sizes(name, files, replies, commands, shows=(), **more):
    return {
        f"text-{name}": Run(files, replies, commands, shows, **more),
        f"small-{name}": Run(files, replies, commands, shows, SMALL, **more),
    }


MINE = CALC.replace("a - b", "a - b  # mine")
CHAPTERS = [f"ch{number}.md" for number in range(1, 7)]
REMARK = "Mara rows the red boat across the bay, and the captain hides the letter again. " * 9
BOOK = [
    "\n".join(f"{number}. Write {name}" for number, name in enumerate(CHAPTERS, 1)),
    *(edit(name, f"The text of {name}.", REMARK) for name in CHAPTERS),
    "All done",
]
LONG_STEPS = [f"Write f{n}.txt, " + "and take great care over it, " * 3 for n in range(22)]
LONG_REPLIES = [edit(f"f{n}.txt", "text", f"File {n} is written.") for n in range(22)]
BIG = "".join(f"def helper_{n}(x):\n    return x + {n}\n\n\n" for n in range(400))
SHOP = {
    "AGENTS.md": "Use British spelling.\n",
    "README.md": "# Shop\n\nA cart, its prices and a receipt.\n",
    "shop/__init__.py": "",
    "shop/helpers.py": BIG + "def shipping_cost(weight):\n    return weight * 3\n",
    "shop/cart.py": "from shop.helpers import shipping_cost\n\n\nclass Cart:\n"
    "    def total(self, weight):\n        return 10 + shipping_cost(weight)\n",
    "web/price.js": "export function formatPrice(cents) {\n  return cents / 100;\n}\n",
}
WIDE = RED | {f"docs/page{n}.md": f"# Page {n}\n" for n in range(10)}
SHIPPING = edit("shop/helpers.py", "def shipping_cost(weight):\n    return weight * 4")
SCRIPT = "Train the model on Citeseer with five stacks"
RIGHT = "```bash\npython train.py --dataset Citeseer --num-stacks 5\n```\n"

TEXT_AND_SMALL = {
    **for_both_sizes("first-try", UNTESTED, [FIX], run("Make add add")),
    **for_both_sizes(
        "context",
        SHOP,
        [SHIPPING],
        run("Make shipping_cost 4 a kilo", "web/price.js"),
        ["Use British spelling.", "weight * 3"],
        window=4096,
    ),
    **for_both_sizes(
        "repair-afresh-split",
        UNTESTED,
        [
            *(double_returning(name) for name in ("one", "two", "three", "four", "five")),
            "1. Rewrite double in calc.py",
            REWRITE,
        ],
        run("Rewrite double"),
        ["but the checks fail", "An earlier try was undone", "# Plan this"],
    ),
    **for_both_sizes(
        "failing-test", GREEN, [BREAK, REWRITE], run("Rewrite double"), ["double(4) == 8"]
    ),
    **for_both_sizes(
        "gives-up", UNTESTED, [double_returning("b")] * 5, run("Rewrite double"), ["# Plan this"]
    ),
    **for_both_sizes(
        "plan-and-steps",
        NOTES,
        [
            plan(
                "names = choose_the_names()\nfor name in names:\n    write_the_file(name)\n"
                'do("Mention them in the notes", files=["notes.txt"])'
            ),
            plan('answer(["a", "b"])'),
            A,
            plan('do("Write b.txt")\ndo("Write c.txt")'),
            B,
            C,
            TWO,
        ],
        run("Write some files"),
        ["name = b", "# Done so far", "# Do only this step now"],
    ),
    **for_both_sizes(
        "looks",
        UNTESTED | {"deep/other.txt": "the needle is here\n"},
        [
            plan('search("needle")\nfiles("*.py")\nreferences("calc.add")'),
            plan('read("deep/other.txt")\nread("calc.py", "double")\ncheck()'),
            *[plan('files("*.txt")')] * 2,
            plan('answer("It is in deep/other.txt.")'),
        ],
        run("Where is it?"),
        ["deep/other.txt:1", "You have looked enough"],
    ),
    **for_both_sizes(
        "notes-summary",
        NOTES,
        LONG_REPLIES,
        run("Write the files", "--plan", "-"),
        ["Summarise the notes", SUMMARY],
        window=4096,
        stdin="".join(f"- {step}\n" for step in LONG_STEPS),
    ),
    **for_both_sizes(
        "cut-off",
        NOTES,
        [cut("notes.txt\n```\nt"), cut("notes.txt\n```\ntw"), "1. Change notes.txt", TWO],
        run("Change the notes"),
        ["was cut off", "# Plan this"],
    ),
    **for_both_sizes(
        "refusals",
        NOTES,
        [
            "I would change the word.",
            plan('raed("notes.txt")'),
            plan('read("absent.txt")'),
            "notes.txt\n<<<<<<< SEARCH\nzero\n=======\ntwo\n>>>>>>> REPLACE\n",
            TWO,
        ],
        run("Change notes.txt"),
        ["holds no edit", "raed", "absent.txt"],
    ),
    **for_both_sizes(
        "no-change",
        UNTESTED,
        [add_returning("a - b"), double_returning("b"), double_returning("b") + "\n", REWRITE],
        run("Rewrite double"),
        ["the code is already like that", "the checks still fail"],
    ),
    **for_both_sizes(
        "failed-step-and-replan",
        UNTESTED,
        [
            plan('do("Write a.txt")\ndo("Rewrite double")\ndo("Write b.txt")'),
            A,
            *[double_returning("b")] * 5,
            plan('do("Write c.txt")'),
            C,
        ],
        run("Do three things"),
        ["failed and was undone", "Do what remains in another way."],
    ),
    **for_both_sizes(
        "fix-step",
        UNTESTED,
        [double_returning("b") + plan('defer("later")'), REWRITE],
        run("Rewrite double", "--plan", "-"),
        ["Fix the code so that the failing checks above pass."],
        stdin="1. Change calc.py",
    ),
    **for_both_sizes(
        "review",
        {},
        [
            plan("1. Create calc.py"),
            edit("calc.py", GREEN["calc.py"].rstrip()),
            "1. Create README.md",
            edit("README.md", "# Calc"),
        ],
        run("Build:\n- add\n- double\n- a README"),
        ["The project has no code yet.", "requirements one by one"],
    ),
    **for_both_sizes(
        "conflict-and-redo",
        UNTESTED,
        [Meanwhile({"calc.py": MINE}, FIX), add_returning("a + b  # mine")],
        [("run", "Make add add"), ("resume",)],
        ["Keep the user's edits.", "Make the change again in calc.py."],
    ),
    **for_both_sizes(
        "book",
        {"stepstack.toml": 'domain = "book"\n'},
        BOOK,
        run("A sea story"),
        ["You are the author", "Write no chapter yet", "later chapters must respect"],
        window=4096,
    ),
    **for_both_sizes(
        "question-and-follow-ups",
        NOTES,
        [plan('ask("Which word?")'), TWO, A, B],
        [
            ("run", "Change notes.txt"),
            ("resume", "--answer", "two"),
            ("revise", "Also write a.txt", "--dry-run"),
            ("revise", "And b.txt"),
        ],
        ["The user said: two", "# The whole request"],
    ),
}

TEXT = {
    "text-goal-and-suspects": Run(
        WIDE, [add_returning("a * b"), FIX], run("Make the tests pass"), ["# Failing now"]
    ),
    "text-only-reverted": Run(
        UNTESTED,
        [double_returning("b"), double_returning("a * 2"), REWRITE],
        run("Rewrite double"),
        ["only took the change back"],
    ),
    "text-second-try": Run(
        UNTESTED,
        [*[double_returning("b")] * 5, REWRITE, A],
        run("Do two things", "--plan", "-"),
        ["Find another way to do it."],
        stdin="1. Rewrite double\n2. Write a.txt",
    ),
    "text-depth-limit": Run(
        NOTES,
        [plan('do("Go deeper")'), plan('do("Go deeper still")'), TWO],
        run("Change notes.txt"),
        ["Reply with edits, not with more steps.", "cannot be split any further"],
        {"max_depth": 1},
    ),
    "text-exact-changes": Run(
        UNTESTED | NOTES | {"main.py": "from calc import double\n\nprint(double(2))\n"},
        [
            plan(
                'rename("calc.double", "twice")\nmove("calc.py", "sums.py")\n'
                'delete("notes.txt")\ndo("Write a.txt")'
            ),
            A,
        ],
        run("Tidy up"),
        ["Deleted notes.txt."],
    ),
    "text-missing-import": Run(
        NOTES,
        [
            edit("pkg/box.py", "class Box:\n    pass") + edit("make.py", "BOX = Box()"),
            edit("make.py", "from pkg.box import Box\n\nBOX = Box()"),
        ],
        run("Make a box"),
        ["from pkg.box import Box"],
    ),
    "text-command": Run(
        NOTES,
        [plan('run("echo hello")\nrun("exit 7")'), TWO],
        run("Change notes.txt", "--yes"),
        ["hello\n[exit status 0]", "[exit status 7]"],
    ),
    "text-overflow": Run(
        SHOP, [overflow(3000), SHIPPING], run("Make shipping_cost 4 a kilo"), window=4096
    ),
}

SMALL_MODEL = {
    "small-hidden-function": Run(
        RED,
        [edit("calc.py", 'def add(a, b):\n    """Sums."""\n    return a * b * 77'), FIX],
        run("Rewrite add", "--goal", "test_calc.py::test_add", "--plan", "-"),
        ["Write add anew", "raise NotImplementedError"],
        SMALL,
        stdin="1. Change add",
    ),
    "small-slips": Run(
        NOTES,
        [
            "box.py\n```python\n" + "print('the same long line again')\n" * 40,
            edit("box.py", "def size(self):\n    return 0"),
            edit("geometry/shapes.py", "def area(width, height):\n    return width * height")
            + edit("box.py", "class Box:\n    def size(self):\n        return 0"),
        ],
        run("Create box.py"),
        ["was cut off", "no class around it"],
        {"model": "qwen2.5-coder:7b"},
    ),
    "small-copied-plan": Run(
        {},
        [
            "1. Create point.py with the class Point(x, y)\n2. Create calc.py\n3. Write a.txt",
            edit("calc.py", GREEN["calc.py"].rstrip()),
            A,
            "All done",
        ],
        run("Build:\n- add\n- double\n- a.txt"),
        ["Create point.py"],
        SMALL,
    ),
}

SCRIPTS = {
    "script-repairs": Run(
        TRAINING,
        [RIGHT.replace("num-stacks", "stacks"), RIGHT.replace(" --num-stacks 5", ""), RIGHT],
        [("script", SCRIPT, "--no-run", "--output", "go.sh"), ("script", "--check", "go.sh")],
        ["This script is wrong:", "Avoid what went wrong"],
    ),
    "script-no-block": Run(
        TRAINING,
        ["Just train it.", RIGHT],
        [("script", SCRIPT, "--no-run")],
        ["no complete fenced code block"],
        SMALL,
        window=4096,
    ),
    "script-samples": Run(
        TRAINING,
        ["```bash\npython fit.py\n```", RIGHT, RIGHT],
        [("script", SCRIPT, "--no-run", "--samples", "3")],
    ),
    "script-python-trial": Run(
        TRAINING,
        [
            "```python\nfrom graphs import size\nraise SystemExit(f'only {size(\"Cora\")}')\n```",
            "```python\nfrom graphs import size\nprint(size('Cora'))\n```",
        ],
        [("script", "In Python, print the size of 'Cora'", "--yes", "--timeout", "100")],
        ["graphs.size(name)", "It failed when run:"],
    ),
    "script-cannot": Run(TRAINING, ["CANNOT"], [("script", "Deploy the web site", "--no-run")]),
}

PROMPTS = TEXT_AND_SMALL | TEXT | SMALL_MODEL | SCRIPTS
