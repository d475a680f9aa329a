import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.tokens import estimate_tokens
from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.sources import Sources
from stepstack.scripts.write.candidate import examine, script_in
from stepstack.scripts.write.diagnosis import lacking
from stepstack.scripts.write.grounding import Repository
from tests.scripts.conftest import TRAIN

README = """\
Train on a citation graph like this, with torch:

```sh
python examples/arma.py --dataset Cora
python examples/arma.py --stale-option
```
"""
FILES = {
    "examples/arma.py": TRAIN,
    "README.md": README,
    "graphs/__init__.py": "from .data import load",
    "graphs/data.py": 'def load(name, cache=True):\n    "Reads a graph."',
}


def ground(tree, request, language=None, budget=800):
    sources = Sources(tree)
    repository = Repository(sources, ScriptChecker(sources), lambda _: True, CancelToken())
    return repository.ground(request, language, budget)


def test_the_right_entry_point_is_found_among_many(tree_of):
    others = {f"examples/m{n}.py": TRAIN.replace("ARMA", f"M{n}") for n in range(40)}
    grounding = ground(tree_of(FILES | others), "Train the ARMA model on Citeseer")
    assert grounding.commands[0].startswith("python examples/arma.py --dataset {Cora,Citeseer}")
    assert "--num-stacks INT: How many stacks (default 2)" in grounding.commands[0]
    assert [each.splitlines()[-1] for each in grounding.examples] == [
        "python examples/arma.py --dataset Cora"
    ]


def test_a_huge_parser_is_cut_to_the_options_that_matter(tree_of):
    many = "".join(f"parser.add_argument('--knob{n}', help='Turns it')\n" for n in range(900))
    source = TRAIN.replace(
        'parser.add_argument("--dataset"', many + 'parser.add_argument("--dataset"'
    )
    [usage] = ground(tree_of({"arma.py": source}), "use five stacks", budget=400).commands
    assert "--num-stacks INT: How many" in usage
    assert estimate_tokens(usage) <= 400


def test_every_sub_command_of_the_likeliest_program_is_named(tree_of):
    source = """
        import argparse
        parser = argparse.ArgumentParser()
        commands = parser.add_subparsers()
        for name in ("learn", "apply", "merge", "split", "vocabulary"):
            commands.add_parser(name)
        parser.parse_args()
    """
    grounding = ground(tree_of({"tool.py": source}), "Learn the word frequencies", budget=500)
    assert "python tool.py vocabulary" in grounding.others


def test_a_blank_copied_from_the_docs_is_an_error(tree_of):
    sources = Sources(tree_of(FILES))
    script = "python examples/arma.py --dataset Cora --lr {rate} --title 'a {b} c'\n"
    found = examine("Train", script, "bash", None, sources, ScriptChecker(sources))
    assert [each.message.split()[0] for each in found.findings] == ["{rate}"]


def test_python_scripts_get_signatures_by_their_public_names(tree_of):
    grounding = ground(tree_of(FILES), "Read the graph", "python")
    assert grounding.signatures == ["graphs.load(name, cache=True)  # Reads a graph."]


@pytest.mark.parametrize(
    ("words", "arguments", "missing"),
    [
        ("with five stacks", "--num-stacks 5", []),
        ("with five stacks", "# five, 5", ["five"]),
        ("with 5 stacks", "--num-stacks 50", ["5"]),
        ("at a rate of 1e-3.", "--lr 0.001", []),
        ("at a rate of 5%", "--lr .05", []),
        ("with 10k stacks, in Python 3.11", "--num-stacks 10000", []),
        ("with citeseer", "", ["Citeseer"]),
        ('titled "My run", e.g. in out/a.txt', "--title 'My run' > out/a.txt", []),
        ('titled "My run" in a1.txt', "--title run", ["My run", "a1.txt"]),
        ("titled '$HOME `id`'", "--title '$HOME `id`'", []),
        ("titled '$HOME `id`'", '--title "$HOME `id`"', ["$HOME `id`"]),
    ],
)
def test_named_values_must_be_in_the_script(tree_of, words, arguments, missing):
    sources = Sources(tree_of(FILES))
    script = f"python examples/arma.py --dataset Cora {arguments}\n"
    found = examine(f"Train {words}", script, "bash", None, sources, ScriptChecker(sources))
    named = [each.message.removeprefix("The request names ") for each in found.findings]
    assert [each.partition(", but")[0] for each in named] == missing


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Sure:\n```\n$ ls \\\n -l\na.txt\n```", ("#!/usr/bin/env bash\nls \\\n -l\n", "bash")),
        ("```python\npython a.py --x 1\n```", ("#!/usr/bin/env bash\npython a.py --x 1\n", "bash")),
        ("```bash\nimport a\n```", ("#!/usr/bin/env python\nimport a\n", "python")),
        ("ls -l", ("#!/usr/bin/env bash\nls -l\n", "bash")),
        ("```bash\npython\nimport a\n```", ("#!/usr/bin/env python\nimport a\n", "python")),
        ("You could list the files.", None),
        ("```bash\nls", None),
        ("```\nCANNOT\n```", None),
    ],
)
def test_the_script_is_taken_from_the_reply(reply, found):
    assert script_in(reply) == found


@pytest.mark.parametrize(
    ("output", "script", "needs"),
    [
        ("ModuleNotFoundError: No module named 'scipy'", "python a.py", "the package scipy"),
        ("ModuleNotFoundError: No module named 'torch'", "import torch", "the package torch"),
        ("ModuleNotFoundError: No module named 'magic'", "import magic", ""),
        ("AssertionError: Torch not compiled with CUDA enabled", "", "a GPU"),
        ("URLError: [Errno -3] Temporary failure in name resolution", "", "the network"),
        ("sh: 1: ffmpeg: not found", "python a.py", "the program ffmpeg"),
        ("a.sh: line 2: trainer: command not found", "trainer", ""),
        ("[Errno 2] No such file or directory: 'data/x.bin'", "", "the data at data/x.bin"),
        ("[Errno 2] No such file or directory: 'made/up.bin'", "a --data made/up.bin", ""),
        ("[Errno 2] No such file or directory: 'out/mine.txt'", "a -o out/mine.txt", ""),
        ("a.sh: line 3: --with=torch: command not found", "a\n--with=torch", ""),
        ("ZeroDivisionError: division by zero", "", ""),
    ],
)
def test_what_the_sandbox_lacks_is_told_from_a_wrong_script(tree_of, output, script, needs):
    assert lacking(output, script, "Write mine.txt", Sources(tree_of(FILES))) == needs
