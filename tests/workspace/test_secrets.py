import pytest

from stepstack.core.messages import WITHHELD
from stepstack.workspace.secrets import Redactor
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

RANDOM = "q8Zr4Lx0Vb7Nw2Ke9Tg5Yh3Uj6"

HIDDEN = [
    (".env", f"ANYTHING={RANDOM}", RANDOM),
    (".env", f"\ufeffexport API_KEY='{RANDOM}'  # mine\r\n", RANDOM),
    (".env", "DB_PASSWORD=hunter2 # old", "hunter2"),
    (".env", "DB_PASSWORD=swordfish", "swordfish"),
    (".env", 'SECRET="correct horse battery"', "correct horse battery"),
    (".env", "CUSTOMER=acme-internal-48151623", "acme-internal-48151623"),
    (".env", "DATABASE_URL=postgres://app:p%40ss-w0rd@db/app", "p@ss-w0rd"),
    (".env", f"NOTIFY=https://example.invalid/hooks/{RANDOM}", RANDOM),
    (".env", f"# OLD_TOKEN={RANDOM}", RANDOM),
    ("api/.env.local", f'CERT="first\n{RANDOM}\nlast"', RANDOM),
    ("private/deep/prod.env", f"TOKEN={RANDOM}", RANDOM),
    ("id_rsa", f"-----BEGIN KEY-----\n{RANDOM}\n-----END KEY-----\n", RANDOM),
    ("api.key", "open-sesame-7\n", "open-sesame-7"),
    ("secrets.yaml", "db:\n  password: n0t-f0r-you\n", "n0t-f0r-you"),
    ("credentials.json", '{"web": {"id": 1, "clientSecret": "n0t-f0r-you"}}', "n0t-f0r-you"),
    (".netrc", "machine example.invalid login me password n0t-f0r-you", "n0t-f0r-you"),
    (".npmrc", f"//example.invalid/:_authToken={RANDOM}", RANDOM),
]
ORDINARY_SETTINGS = """
DEBUG=true
ENVIRONMENT=development
PORT=8000
APP_NAME=shopping
DB_PASSWORD=postgres
ADMIN_PASSWORD=basket
SECRET_KEY=changeme
TOKEN_LIFETIME=3600
AUTH_URL=http://localhost:8000/login
KEY_FILE=certs/server.pem
DJANGO_SETTINGS_MODULE=shop.settings.local
HOST=127.0.0.1
REGION=eu-central-1
MODEL=gpt-4o-mini-2024-07-18
ALGORITHM=HS256
HANDLER=RotatingFileHandlerWithCompression
DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop
"""


def redactor_for(folder, files, keys=()):
    redactor = Redactor(keys)
    redactor.learn(Workspace(write_project(folder, files)).snapshot())
    return redactor


@pytest.mark.parametrize("ignored", ["", ".env*\nprivate/"])
@pytest.mark.parametrize(("path", "text", "value"), HIDDEN)
def test_values_are_hidden(tmp_path, ignored, path, text, value):
    redactor = redactor_for(tmp_path, {path: text, ".gitignore": ignored})
    assert redactor.scrub(f"assert '{value}' == 1") == f"assert '{WITHHELD}' == 1"


def test_ordinary_settings_are_left_alone(tmp_path):
    redactor = redactor_for(tmp_path, {".env": ORDINARY_SETTINGS, "a.py": "basket = 1"}, ["ollama"])
    text = ORDINARY_SETTINGS + "ollama, a basket, task-list-of-the-many-things-that-we-have-to-do"
    assert redactor.scrub(text) == text


def test_a_short_value_is_not_cut_out_of_a_longer_word(tmp_path):
    redactor = redactor_for(tmp_path, {".env": "PASSWORD=ab12"})
    assert redactor.scrub("grab123 ab12") == f"grab123 {WITHHELD}"


def test_escaped_and_shortened_values(tmp_path):
    redactor = redactor_for(tmp_path, {".env": "PASSWORD='a\\b\"c/9é'"}, [RANDOM])
    for shown in (r'a\\b"c/9é', r"a\\b\"c/9\u00e9", "a%5Cb%22c%2F9%C3%A9"):
        assert redactor.scrub(shown) == WITHHELD
    assert redactor.scrub(f"'{RANDOM[:12]}...{RANDOM[-9:]}'") == f"'{WITHHELD}...{WITHHELD}'"


def test_keys_of_known_shapes_need_no_learning():
    text = f"t = 'ghp_{'a1' * 18}'\n-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END"
    scrubbed = Redactor([]).scrub(text)
    assert "a1a1" not in scrubbed
    assert RANDOM not in scrubbed


def test_changed_and_unsaved_values_are_learned_and_old_ones_kept(tmp_path):
    workspace = Workspace(write_project(tmp_path, {".env": "TOKEN=first-1", ".gitignore": ".env"}))
    redactor = Redactor([])
    redactor.learn(workspace.snapshot())
    write_project(tmp_path, {".env": "TOKEN=second-2"})
    redactor.learn(workspace.snapshot())
    workspace.set_buffer(".env", "TOKEN=third-3")
    redactor.learn(workspace.snapshot())
    assert redactor.scrub("first-1 second-2 third-3") == " ".join([WITHHELD] * 3)


def test_a_credential_in_ignored_settings(tmp_path):
    code = "SECRET_KEY = 'n0t-f0r-you'\ntoken = make_token_v2\nTITLE = 'Shop 2000'"
    redactor = redactor_for(tmp_path, {"local_settings.py": code, ".gitignore": "local_*"})
    assert redactor.scrub(code) == code.replace("n0t-f0r-you", WITHHELD)


def test_a_certificate_is_public(tmp_path):
    pem = f"# Serial: A{RANDOM}\n-----BEGIN CERTIFICATE-----\n{RANDOM}\n-----END CERTIFICATE-----"
    assert redactor_for(tmp_path, {"ca.pem": pem}).scrub(pem) == pem
