from contextlib import closing

import pytest

from stepstack.scripts.check.script_checker import check_script
from tests.checks.bench import Bench
from tests.scripts.conftest import TRAIN

FILES = {
    "examples/arma.py": TRAIN,
    "graphs/__init__.py": "def load(name): ...",
    "graphs/train.py": TRAIN,
    "Makefile": "docs: ## Build the docs\n\tsphinx-build . out\nCC := gcc\n",
    "package.json": '{"scripts": {"build": "tsc"}}',
}
WAYS_TO_RUN = [
    "python examples/arma.py {}",
    "python3 -u -W ignore ./examples/arma.py {} > log.txt 2>&1",
    "python examples/arma.py > log.txt {}",
    "cd examples && python arma.py {} | tee log",
    "(cd graphs); pushd examples\npopd\npython examples/arma.py {}",
    'cd "$(dirname "$0")/examples" || exit\npython arma.py {}',
    'HERE="$(cd "$(dirname "${{BASH_SOURCE[0]}}")" && pwd)"\npython "$HERE/examples/arma.py" {}',
    "python -m graphs.train {}",
    "CUDA_VISIBLE_DEVICES=0,1 OMP_NUM_THREADS=$N python examples/arma.py {}",
    "nohup env A=1 timeout 5 python examples/arma.py {} &",
    "torchrun --nproc_per_node 2 --standalone examples/arma.py {}",
    "torchrun --nproc_per_node=2 -m graphs.train {}",
    "python -m torch.distributed.launch --nproc_per_node=2 examples/arma.py {}",
    "accelerate launch --config_file a.yaml examples/arma.py {}",
    "srun -p gpu --gres=gpu:1 python examples/arma.py {}",
    "PYTHON=${{PYTHON:-python}}\n$PYTHON examples/arma.py \\\n  {}",
    "python examples/arma.py \\\n  {}\n",
    'ARGS="{}"\npython examples/arma.py $ARGS',
    'ARGS=(-v)\nARGS+=({})\npython examples/arma.py "${{ARGS[@]}}"',
    "for n in 1 2; do\n  python examples/arma.py --num-stacks $n {}\ndone",
    'if [ -f x ]; then python examples/arma.py {} "$@"; fi',
    "train() {{\n  python examples/arma.py --lr $1 {}\n}}\ntrain 1",
    "OUT=$(python examples/arma.py {})",
    "python examples/arma.py --title <your title> {}",
    "git clone https://example.org/project.git\ncd project\npython examples/arma.py {}",
    "./examples/arma.py {}",
]


@pytest.mark.parametrize("way", WAYS_TO_RUN)
def test_the_program_is_found_however_it_is_run(errors_in, way):
    assert errors_in(FILES, way.format("--dataset Cora")) == []
    assert errors_in(FILES, way.format("--datset Cora")) == ["unknown-option"]


@pytest.mark.parametrize(
    ("script", "codes"),
    [
        ("python examples/arma.py", ["missing-argument"]),
        ("python examples/arma.py --dataset citeseer", ["bad-value"]),
        ("N=five\npython examples/arma.py --dataset Cora --num-stacks $N", ["bad-value"]),
        ("python examples/arma.py --dataset Cora --title two words", ["bad-value"]),
        ('python examples/arma.py --dataset Cora --title "a $B \\"c\\""', []),
        ("python examples/arma.py --dataset Cora --title '--not an option'", []),
        ("python examples/arma.py $FLAGS", []),
        ("python examples/arma.py [options]", []),
        ("python examples/arma.py --dataset DATASET --lr {rate}", []),
        ("D=x\nif a; then D=Cora; fi\npython examples/arma.py --dataset $D", []),
        ("D=x\nsource env.cfg\npython examples/arma.py --dataset $D", []),
        ("# python gone.py\necho python gone.py\ncat <<E\npython gone.py\nE", []),
        ("python arma.py --dataset Cora", ["missing-file"]),
        ("bash scripts/gone.sh", ["missing-file"]),
        ("python -m graphs.trian", ["missing-file"]),
        ("python -m pip install x; python /opt/x.py; python $SCRIPT", []),
        ("echo 'print(1)' > made.py\npython made.py", []),
        ("cd $ELSEWHERE\npython gone.py", []),
        ("make docs CC=clang -j4\nnpm run build", []),
        ("make dcos\nnpm run biuld", ["unknown-name", "unknown-name"]),
        ("python -c 'from graphs import laod'", ["unknown-name"]),
        ("python - <<'E'\nimport graphs\ngraphs.load(nmae=1)\nE", ["unknown-name"]),
        ("if then ((( '", []),
        ("", []),
    ],
)
def test_findings(errors_in, script, codes):
    assert errors_in(FILES, script) == codes


def test_a_script_may_be_meant_for_its_own_folder(errors_in):
    script = "python arma.py --datset Cora\npython examples/arma.py --dataset Cora"
    assert errors_in(FILES, script, "examples/run.sh") == ["unknown-option"]


def test_a_finding_points_at_the_word_and_suggests_another(tree_of):
    script = "python examples/arma.py \\\n  --title é --num_stacks 5 --dataset Cora\n"
    [finding] = check_script(tree_of(FILES), "run.sh", script)
    assert (finding.path, finding.line, finding.column) == ("run.sh", 2, 13)
    assert finding.message == "arma.py has no option --num_stacks. Did you mean --num-stacks?"


def test_checking_runs_nothing(errors_in, tmp_path):
    mark = (tmp_path / "ran").as_posix()
    script = f'python examples/arma.py --dataset "$(touch {mark})" --title `touch {mark}`'
    assert errors_in(FILES, script) == []
    assert not (tmp_path / "ran").exists()


WRONG = "python train.py --dataset Cora --stacks 2"


def findings_in(tree_of, script):
    found = check_script(tree_of({"train.py": TRAIN}), "run.sh", script)
    return [(each.line, each.code) for each in found]


@pytest.mark.parametrize("joint", [" | ", " && ", " || ", "; ", " |\n"])
def test_the_end_of_a_long_chain_is_checked(tree_of, joint):
    script = joint.join(["cat é"] * 1500 + [f"{WRONG} > log"])
    [finding] = check_script(tree_of({"train.py": TRAIN}), "run.sh", script)
    assert finding.column == script.rpartition("\n")[2].index("--stacks") + 1


@pytest.mark.parametrize(
    "start",
    ["true\n" * 5001, "cat |\n" * 50_000, "( " * 2000 + "true" + " )" * 2000 + "\n"],
    ids=["long", "pipeline", "deep"],
)
def test_a_script_past_the_limits_says_what_was_not_checked(tree_of, start):
    codes = [code for _, code in findings_in(tree_of, f"{WRONG}\n{start}")]
    assert sorted(codes) == ["not-checked", "unknown-option"]


@pytest.mark.parametrize(
    ("script", "line"),
    [
        (f"#!/bin/bash\r\n{WRONG}\r\n", 1),
        (f"# A comment\r\n{WRONG}\r\n", 2),
        (f"#!/bin/bash\r{WRONG}\r", 1),
        (f"\ufeff#!/bin/bash\n{WRONG}\n", 1),
        (f"# Only this comment has one\r\n{WRONG}\n", None),
    ],
)
def test_line_ends_and_marks_that_a_shell_cannot_read(tree_of, script, line):
    expected = [(line, "file-format")] * bool(line) + [(2, "unknown-option")]
    assert findings_in(tree_of, script) == expected


def test_python_may_have_any_line_ends(errors_in):
    assert errors_in({}, "\ufeffimport os\r\nprint(os.sep)\r\n", "run.py") == []


def test_a_run_may_keep_crlf_but_not_bring_it(tmp_path):
    with closing(Bench(tmp_path, {"old.sh": "true\r\n"})) as bench:
        verdict = bench.judge({"old.sh": "false\r\n", "new.sh": "true\r\n"}, full=False)
    assert [each.path for each in verdict.findings if not each.old] == ["new.sh"]
