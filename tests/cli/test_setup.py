"""`stepstack setup`, against endpoints on loopback."""

import json
import os
from dataclasses import replace

import pytest
from click.testing import CliRunner

from stepstack.app import model_choice
from stepstack.app.settings import load_settings
from stepstack.cli.main import stepstack
from stepstack.core.errors import UsageError
from stepstack.model.connect import open_model
from tests.support.endpoint import ScriptedEndpoint, error

KEY = "sk-the-key-0123456789"
ANOTHER_SERVER = 7


@pytest.fixture
def file(private_home):
    (private_home / "config").mkdir()
    return private_home / "config" / "config.toml"


def setup(*answers):
    return CliRunner().invoke(stepstack, ["setup"], "".join(f"{each}\n" for each in answers))


def listing(*names):
    data = [{"id": name} for name in names]
    return {"/v1/models": {"data": data}, "/v1beta/models": {"models": [{"name": "models/one"}]}}


@pytest.mark.parametrize(
    ("number", "path"),
    [(1, "/v1/messages"), (2, "/v1/responses"), (3, ":streamGenerate"), (4, "/chat/completions")],
)
def test_a_hosted_service_is_called_through_its_own_api(number, path, file, monkeypatch, tmp_path):
    with ScriptedEndpoint(["OK"], routes=listing("one")) as endpoint:
        mocked = [replace(each, url=endpoint.url) for each in model_choice.SERVICES]
        monkeypatch.setattr(model_choice, "SERVICES", mocked)
        result = setup(number, 1, KEY, "")
    assert result.exit_code == 0 and "The model answered" in result.output
    assert KEY not in result.output
    assert any(path in seen and KEY in json.dumps(headers) for seen, headers in endpoint.seen)
    settings = load_settings(tmp_path, {})
    assert (settings.base_url, settings.model, settings.api_key) == (endpoint.url, "one", KEY)
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_the_rest_of_the_file_is_kept_and_the_old_key_goes_nowhere(file, tmp_path):
    linked = tmp_path / "dotfiles.toml"
    table = '\n[a_table]\nmodel = "its own"\n'
    linked.write_text(f'# Mine.\nmax_cost = 5  # dollars\nAPI-Key = "{KEY}"\napi = "chat"\n{table}')
    file.symlink_to(linked)
    names = [f"model-{n}" for n in range(30)] + ["big-\x1b[31mcoder", "small-coder"]
    with ScriptedEndpoint(["OK"], routes=listing(*names)) as endpoint:
        result = setup(ANOTHER_SERVER, endpoint.url, 1, "CODER", 2)
    assert "and 12 more" in result.output and "big-␛[31mcoder" in result.output
    assert KEY not in json.dumps(endpoint.seen)
    assert file.is_symlink()
    chosen = f'base_url = "{endpoint.url}"\nmodel = "small-coder"\n'
    assert linked.read_text() == f"# Mine.\nmax_cost = 5  # dollars\n{chosen}{table}"


def test_only_the_name_of_a_variable_is_stored(file, monkeypatch, tmp_path):
    monkeypatch.setenv("WORK_KEY", KEY)
    monkeypatch.setenv("STEPSTACK_MODEL", "other")
    with ScriptedEndpoint(["OK"]) as endpoint:
        result = setup(ANOTHER_SERVER, endpoint.url, 3, KEY, "$WORK_KEY", "")
    assert "not the key itself" in result.output and "unset STEPSTACK_MODEL" in result.output
    assert endpoint.seen[-1][1]["authorization"] == f"Bearer {KEY}"
    assert KEY not in file.read_text()
    assert load_settings(tmp_path, {}).api_key == KEY
    assert load_settings(tmp_path, {"api_key": "later"}).api_key == "later"
    assert load_settings(tmp_path, {"base_url": f"{endpoint.url}/other"}).api_key is None
    monkeypatch.delenv("WORK_KEY")
    with pytest.raises(UsageError, match="WORK_KEY, which is not set"):
        open_model(load_settings(tmp_path, {}), str)


def test_a_project_cannot_name_the_variable(tmp_path):
    (tmp_path / "stepstack.toml").write_text('api_key_env = "OTHER_SECRET"\n')
    with pytest.raises(UsageError, match="a project may not"):
        load_settings(tmp_path, {})


def test_a_refused_key_is_stored_only_if_the_user_insists(file):
    with ScriptedEndpoint(lambda _: error(401, f"Wrong key {KEY}")) as endpoint:
        given_up = setup(ANOTHER_SERVER, endpoint.url, 2, KEY, "", 1)
        assert given_up.exit_code == 130 and not file.exists()
        assert "refused the API key" in given_up.output and KEY not in given_up.output
        assert "Nothing was changed" in given_up.output
        assert setup(ANOTHER_SERVER, endpoint.url, 2, KEY, "", 2).exit_code == 0
    assert KEY in file.read_text()


def test_a_broken_file_is_left_alone(file):
    file.write_text("model = \n")
    result = setup()
    assert result.exit_code == 2 and "cannot be read as TOML" in result.output
    assert file.read_text() == "model = \n"


def test_without_a_model_the_error_points_here(tmp_path):
    with pytest.raises(UsageError, match="`stepstack setup`"):
        open_model(load_settings(tmp_path, {}), str)
