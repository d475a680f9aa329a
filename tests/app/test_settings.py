import pytest

from stepstack.app.project import Project
from stepstack.app.settings import load_settings
from stepstack.core.errors import UsageError
from stepstack.model.connect import open_model
from stepstack.sandbox.environment import command_environment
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
        ("api = 'gemini'", "may not"),
        ("price_cached = 0", "may not"),
        ("temperature = 3", "at most 2"),
        ("context_tokens = 100", "at least 2048"),
        ("max_cost = nan", "above 0"),
        ("reasoning_effort = 'lots'", "'low', 'medium'"),
        pytest.param("tests = " + "[" * 5000 + "]" * 5000, "cannot be read as TOML", id="arrays"),
        pytest.param("tests" + ".a" * 990 + " = 1", "'all' or 'affected'", id="tables"),
        pytest.param("max_calls = " + "9" * 5000, "cannot be read as TOML", id="digits"),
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


KEYS = {"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "GEMINI_API_KEY": "g"}
ANTHROPIC, GEMINI = "https://api.anthropic.com/v1", "https://generativelanguage.googleapis.com"


@pytest.mark.parametrize(
    ("given", "url", "key"),
    [
        ({"model": "claude-opus-4-7"}, ANTHROPIC, "a"),
        ({"model": "gemini-3-flash"}, GEMINI, "g"),
        ({"model": "gpt-5.5"}, "https://api.openai.com/v1", "o"),
        ({"model": "new", "api": "anthropic"}, ANTHROPIC, "a"),
        ({"model": "claude-opus-4-7", "api_key": "mine"}, ANTHROPIC, "mine"),
        ({"base_url": f"{GEMINI}/v1beta/openai"}, f"{GEMINI}/v1beta/openai", "g"),
        *(
            ({"model": "claude-opus-4-7", "api": "anthropic", "base_url": url}, url, None)
            for url in (
                "http://api.anthropic.com/v1",
                "https://api.anthropic.com.a.test/v1",
                "https://api.anthropic.com@a.test/v1",
                "https://a.test/api.anthropic.com",
            )
        ),
    ],
)
def test_a_providers_key_goes_only_to_its_own_host(load, given, url, key):
    settings = load(env=KEYS, overrides=given)
    assert (settings.base_url, settings.api_key) == (url, key)


def test_a_gateway_in_openai_base_url_keeps_serving_other_makers_models(load):
    env = KEYS | {"OPENAI_BASE_URL": "http://a.test/v1"}
    settings = load(env=env, overrides={"model": "claude-opus-4-7"})
    assert (settings.base_url, settings.api_key) == ("http://a.test/v1", "o")


def test_a_key_does_not_follow_a_change_of_provider(load):
    user = 'model = "gpt-5.5"\napi_key = "for-openai"'
    assert load(user=user, overrides={"model": "gpt-5"}).api_key == "for-openai"
    settings = load(user=user, overrides={"model": "claude-opus-4-7"})
    with pytest.raises(UsageError, match="Set ANTHROPIC_API_KEY"):
        open_model(settings, str)


@pytest.mark.parametrize("name", KEYS)
def test_no_providers_key_reaches_a_model_or_a_command(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, key := "k3y-0f-an-unusual-shape")
    assert key not in Project(tmp_path).services.redactor.scrub(f"It is {key}.")
    assert name not in command_environment()


def test_zero_is_a_price_and_a_temperature_but_no_limit(load):
    settings = load(user="price_input = 0\ntemperature = 0")
    assert (settings.price_input, settings.temperature) == (0, 0)
    with pytest.raises(UsageError, match="above 0"):
        load(user="max_calls = 0")


def test_a_wrong_key_is_not_shown(load):
    with pytest.raises(UsageError, match="api_key") as caught:
        load(user="api_key = 123456789")
    assert "123456789" not in str(caught.value)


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


@pytest.mark.parametrize(
    ("sources", "place"),
    [
        ({}, "STEPSTACK_API_KEY"),
        ({"user": 'api_key = "k"'}, "api_key in {file}"),
        ({"user": 'api_key = "k"', "env": {"STEPSTACK_API_KEY": "l"}}, "STEPSTACK_API_KEY"),
        ({"user": 'api_key_env = "MY_KEY"', "env": {"MY_KEY": "k"}}, "MY_KEY"),
        ({"user": 'model = "claude-x"', "env": {"ANTHROPIC_API_KEY": "k"}}, "ANTHROPIC_API_KEY"),
        ({"overrides": {"api_key": "k"}}, "api_key in the options given"),
    ],
)
def test_advice_names_the_place_of_the_value_in_use(load, private_home, sources, place):
    place = place.format(file=private_home / "config/config.toml")
    advice = load(**sources).with_places("Set STEPSTACK_API_KEY, or STEPSTACK_HOME.")
    assert advice == f"Set {place}, or STEPSTACK_HOME."
