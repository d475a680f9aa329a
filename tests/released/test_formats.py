"""Settings, plan documents, domains and trust files that the release read mean the same today."""

import json

import pytest

from tests.released.editor import editor_of
from tests.released.formats import FORMATS
from tests.released.recordings import assert_as_released, load
from tests.released.surface import TRUST_FILE, TRUSTED_PROJECT
from tests.released.user import user_in
from tests.support.projects import write_project


@pytest.mark.parametrize("name", FORMATS)
def test_run(name, tmp_path):
    assert_as_released(load(f"formats/{name}"), FORMATS[name].observe(tmp_path))


def test_a_trust_file_holds_until_the_projects_commands_change(tmp_path):
    with user_in(tmp_path, TRUSTED_PROJECT) as user:
        stored = TRUST_FILE.read_text("utf-8").replace('"PROJECT"', json.dumps(str(user.root)))
        write_project(user.state_folder(), {"trust.json": stored})
        with editor_of(user, trusted=False) as editor:
            editor.answer = "Not now"
            assert editor.finish("check", {})["verdict"] == "passed"
            write_project(user.root, {"stepstack.toml": 'check_commands = ["python other.py"]\n'})
            assert editor.finish("check", {})["status"] == "cancelled"
            assert "python other.py" in editor.wait_for("stepstack/ask")["text"]
