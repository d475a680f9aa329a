import pytest

from tests.scripts.conftest import HYDRA_FILES

RIGHT = [
    "optim.learning_rate=0.01 trainer.epochs=3 out=here db.port=1",
    "db=sqlite db.file=b.db",
    "+experiment=quick quick=false",
    "+seed=1",
    "+trainer.max_steps=5",
    "++optim.learning_rate=1",
    "'~layers'",
    "layers.0=5",
    "-m db=mysql,sqlite hydra.sweep.dir=sweeps",
    "--cfg job",
]
REFUSED = {
    "learning_rate=0.01": "unknown-option",
    "optim.lr=0.01": "unknown-option",
    "--epochs 3": "unknown-option",
    "experiment=quick": "unknown-option",
    "db=oracle": "bad-value",
    "+trainer.epochs=3": "bad-value",
    "epochs": "bad-value",
}
WITHOUT_EFFECT = ["+lr=0.01", "++lr=0.01", "+learning_rate=0.01", "+optim.lr=0.01", "+epochs=2"]


@pytest.mark.parametrize("words", [*RIGHT, *REFUSED, *WITHOUT_EFFECT, '"$@"', '"$KEY=1" db=$DB'])
def test_overrides(errors_in, words):
    code = "unused-key" if words in WITHOUT_EFFECT else REFUSED.get(words)
    assert errors_in(HYDRA_FILES, f"python fit.py {words}") == ([code] if code else [])


@pytest.mark.parametrize(
    "files",
    [
        {"conf/config.yaml": "defaults: [from_a_plugin]"},
        {"conf/config.yaml": "a: [never closed"},
        {"conf/config.yaml": "a: &a {b: *a, c: *a}"},
        {"conf/config.yaml": "hydra: {searchpath: [pkg://other]}"},
        {"fit.py": "from hydra.core.config_store import ConfigStore\n" + HYDRA_FILES["fit.py"]},
    ],
)
def test_a_configuration_that_cannot_be_read_whole_gives_no_finding(errors_in, files):
    assert errors_in(HYDRA_FILES | files, "python fit.py other=1") == []


def test_another_configuration_may_have_any_key(errors_in):
    assert errors_in(HYDRA_FILES, "python fit.py --config-name other other=1") == []
