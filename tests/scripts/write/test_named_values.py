import pytest

from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.candidate import examine
from tests.scripts.write.samples import FILES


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
