import textwrap

import pytest

from stepstack.scripts.check.script_checker import check_script
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

TRAIN = """\
import argparse
import pathlib

parser = argparse.ArgumentParser(description="Train the ARMA model on a citation graph.")
parser.add_argument("--dataset", choices=["Cora", "Citeseer"], required=True)
parser.add_argument("--num-stacks", type=int, default=2, help="How many stacks")
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--title", default="")
parser.add_argument("--verbose", "-v", action="store_true")
args = parser.parse_args()
pathlib.Path("weights.txt").write_text("trained")
print(f"{args.dataset} with {args.num_stacks} stacks: {args.title}")
"""
HYDRA_FILES = {
    "fit.py": """\
import hydra


@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(cfg):
    print(cfg.optim.learning_rate, cfg.get("seed"), dict(**cfg.trainer))


if __name__ == "__main__":
    main()
""",
    "conf/config.yaml": """\
defaults:
  - db: mysql
  - paths
  - _self_
optim: {learning_rate: 0.1}
trainer: {epochs: 1}
layers: [1, 2]
""",
    "conf/paths.yaml": "out: runs\n",
    "conf/db/mysql.yaml": "port: 3306\n",
    "conf/db/sqlite.yaml": "file: a.db\n",
    "conf/experiment/quick.yaml": "# @package _global_\nquick: true\n",
}


@pytest.fixture
def tree_of(tmp_path):
    def make(files):
        dedented = {path: textwrap.dedent(text) for path, text in files.items()}
        return Workspace(write_project(tmp_path / "project", dedented)).snapshot()

    return make


@pytest.fixture
def errors_in(tree_of):
    """The codes of a script's errors in a project."""

    def check(files, script, path="run.sh"):
        findings = check_script(tree_of(files), path, textwrap.dedent(script))
        return [finding.code for finding in findings if finding.severity == "error"]

    return check
