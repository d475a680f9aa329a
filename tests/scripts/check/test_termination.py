"""The checker finishes on scripts that name folders, refer to themselves or grow without end."""

import pytest

from stepstack.scripts.entrypoints.project_sources import Sources
from tests.scripts.conftest import TRAIN

ROOT_NAMES = ["./", "./.", "tool/..", '"$PWD"', '"$PWD/"', "$(pwd)", '"$(dirname "$0")/"']
RUNNERS = ["", "python ", "bash ", "source ", "uv run python "]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_folder_in_place_of_a_program_is_no_error(errors_in, runner):
    names = [*ROOT_NAMES, ".", "/", "//", "..", "../", "tool/", "tool//"]
    script = "".join(f"{runner}{name}\n" for name in names)
    assert errors_in({"tool/train.py": TRAIN}, script) == []


@pytest.mark.parametrize("folder", [".", *ROOT_NAMES, "tool", "tool/"])
def test_a_folder_is_checked_against_its_main_module(errors_in, folder):
    files = {"__main__.py": TRAIN, "tool/__main__.py": TRAIN}
    assert errors_in(files, f"python {folder} --dataset Cora") == []
    assert errors_in(files, f"python {folder} --dataset Nope") == ["bad-value"]


@pytest.mark.parametrize("folder", ["", "/", "//", "/a/b", "a/b", ".."])
def test_import_roots_lead_from_any_folder_to_the_project_root(tree_of, folder):
    roots = Sources(tree_of({"a.py": ""})).roots(folder)
    assert roots[0] == folder
    assert "" in roots


@pytest.mark.parametrize(
    "start",
    [
        "source run.sh; . ./other.sh; bash run.sh\n",
        "f() { f; g; }; g() { f; }; f\n",
        "A=x\n" + "A=$A$A\n" * 80,
        "A=(x)\n" + 'A+=("${A[@]}")\n' * 20,
        "A=x\nfor i in 1 2 3 4 5 6 7 8; do for j in 1 2 3 4 5 6 7 8; do A=$A$A; done; done\n",
    ],
    ids=["sourced", "recursive", "doubled text", "doubled array", "doubled in loops"],
)
def test_checking_goes_on_after_code_that_repeats_itself(errors_in, start):
    files = {"train.py": TRAIN, "run.sh": start, "other.sh": "source run.sh"}
    assert errors_in(files, f"{start}python train.py --dataset Nope") == ["bad-value"]
