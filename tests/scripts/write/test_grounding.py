from stepstack.core.cancel import CancelToken
from stepstack.core.tokens import estimate_tokens
from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.grounding import RepositoryReader
from tests.scripts.conftest import TRAIN
from tests.scripts.write.samples import FILES


def ground(tree, request, language=None, budget=800):
    sources = Sources(tree)
    repository = RepositoryReader(sources, ScriptChecker(sources), lambda _: True, CancelToken())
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


def test_python_scripts_get_signatures_by_their_public_names(tree_of):
    grounding = ground(tree_of(FILES), "Read the graph", "python")
    assert grounding.signatures == ["graphs.load(name, cache=True)  # Reads a graph."]
