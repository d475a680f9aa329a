import pytest

from stepstack.app.project import Project
from stepstack.app.settings import load_settings
from stepstack.core.errors import UsageError
from tests.support.projects import write_project


@pytest.fixture
def load(tmp_path, private_home, monkeypatch):
    def load(project=None, user="", env=None, overrides=None):
        write_project(private_home, {"config/config.toml": user})
        for name, value in (env or {}).items():
            monkeypatch.setenv(name, value)
        return load_settings(write_project(tmp_path, project or {}), overrides or {})

    return load


def test_later_sources_win(load):
    settings = load(
        user="test_timeout = 1\nmax_depth = 1\nmax_seconds = 1\nrequest_timeout = 1",
        project={"pyproject.toml": "[tool.stepstack]\ntest_timeout=2\nmax_depth=2\nmax_seconds=2"},
        env={"STEPSTACK_MAX_DEPTH": "3", "STEPSTACK_MAX_SECONDS": "3"},
        overrides={"max_seconds": 4, "model": ""},
    )
    chosen = (settings.request_timeout, settings.test_timeout, settings.max_depth)
    assert (*chosen, settings.max_seconds, settings.model) == (1, 2, 3, 4, None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("stepstack.toml", b'\xef\xbb\xbftests = "affected"\r\n\r\ntest_timeout = 5\r\n'),
        ("stepstack.toml", 'tests = "affected"\r\ntest_timeout = 5'.encode("utf-16")),
        ("Stepstack.TOML", 'Tests = "Affected"\ntest-timeout = "5"\nversion = 1'),
        ("stepstack.toml", '[tool.stepstack]\ntests = "affected"\ntest_timeout = 5'),
        ("stepstack.toml", '[stepstack]\ntests = "affected"\ntest_timeout = 5'),
        ("pyproject.toml", '[Tool.Stepstack]\ntests = "affected"\ntest_timeout = 5'),
    ],
)
def test_files_as_people_save_them(load, name, content):
    settings = load({name: content})
    assert (settings.tests, settings.test_timeout) == ("affected", 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("test_comand = 'x'", "Did you mean test_command"),
        ("tests = 'some'", "'all' or 'affected'"),
        ("test_timeout = -1", "above 0"),
        ("test_timeout = true", "number"),
        ("test_timeout = ", "cannot be read as TOML"),
        ("tool = 3", "Unknown setting tool"),
        ("version = 2", "Upgrade"),
        ("base_url = 'http://127.0.0.1:9/v1'", "may not"),
        ("api_key = 'x'", "may not"),
        ("sandbox = false", "may not"),
        ("sandbox_network = true", "may not"),
    ],
)
def test_a_wrong_project_setting_names_the_cause(load, content, message):
    with pytest.raises(UsageError, match=message):
        load({"stepstack.toml": content})


def test_a_project_may_lower_the_users_spending_limits_but_not_raise_them(load):
    settings = load({"stepstack.toml": "max_cost=9\nmax_calls=2"}, "max_cost=1\nmax_calls=5")
    assert (settings.max_cost, settings.max_calls) == (1, 2)


@pytest.mark.parametrize(
    ("env", "key"),
    [
        ({}, "sk-openai"),
        ({"STEPSTACK_BASE_URL": "http://127.0.0.1:9/v1"}, None),
        ({"STEPSTACK_BASE_URL": "https://api.openai.com.example.test/v1"}, None),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:9/v1/"}, "sk-openai"),
        ({"OPENAI_BASE_URL": "http://a.test/v1", "STEPSTACK_BASE_URL": "http://b.test/v1"}, None),
    ],
)
def test_the_openai_key_goes_only_where_it_belongs(load, env, key):
    assert load(env={"OPENAI_API_KEY": "sk-openai", **env}).api_key == key


def test_a_key_does_not_follow_a_change_of_endpoint(load):
    user = 'base_url = "http://a.test/v1"\napi_key = "for-a"'
    assert load(user=user).api_key == "for-a"
    assert load(user=user, overrides={"base_url": "http://b.test/v1"}).api_key is None


def test_a_domain_outside_the_project_is_refused(tmp_path):
    write_project(tmp_path, {"p/stepstack.toml": 'domain = "../other"', "other/rules.txt": "x"})
    with pytest.raises(UsageError, match="no domain"):
        Project(tmp_path / "p")


def test_trust_is_asked_again_when_the_commands_change(tmp_path):
    project = Project(write_project(tmp_path, {"stepstack.toml": 'test_command = "make test"'}))
    assert "make test" in project.trust_question().text
    project.trust()
    assert Project(tmp_path).trust_question() is None
    write_project(tmp_path, {"stepstack.toml": 'test_command = "make other"'})
    assert "changed" in project.trust_question().text
    assert [path.name for path in tmp_path.iterdir()] == ["stepstack.toml"]
