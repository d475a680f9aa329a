"""How the extension's set-up lists each provider's models. This part needs Node.js alone."""

import json
import subprocess
from pathlib import Path

import pytest

from stepstack.model.providers.address import PROVIDERS, parse_address
from tests.support.endpoint import ScriptedEndpoint, Status, error
from tests.support.tools import REPOSITORY, require

SOURCE = (REPOSITORY / "vscode-client/src/setup/providers.ts").as_uri()
KEY = "right-key"


def evaluate(expression):
    # The Node.js that comes with code-server is new enough to run TypeScript.
    node = Path(require("code-server")).with_name("node")
    program = f'import * as m from "{SOURCE}"; console.log(JSON.stringify(await {expression}));'
    command = [node, "--experimental-strip-types", "--input-type=module", "--eval", program]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)


def list_models(name, url, *keys):
    """Lists a provider's models with each key, at a mock's address in place of its own."""
    provider = f'{{...m.HOSTED.find((each) => each.name === "{name}"), url: "{url}"}}'
    return evaluate(f"Promise.all({json.dumps(keys)}.map((key) => m.listModels({provider}, key)))")


def test_the_addresses_are_those_of_the_server():
    offered = evaluate("[...m.HOSTED, ...m.LOCAL]")
    for provider in offered:
        address = parse_address(provider["url"])
        assert (address.url, address.api) == (provider["url"], provider.get("api", "chat"))
    variables = {each["url"]: each["keyVariable"] for each in offered if "keyVariable" in each}
    assert variables == {each.url: each.key_variable for each in PROVIDERS}


GEMINI_MODELS = [
    {"name": "models/new", "supportedGenerationMethods": ["generateContent"]},
    {"name": "models/aqa", "supportedGenerationMethods": ["generateAnswer"]},
    {"name": "models/old", "supportedGenerationMethods": ["generateContent"]},
]
OPENAI_MODELS = [
    {"id": "old", "created": 1},
    {"id": "text-embedding-3-small", "created": 2},
    {"id": "new", "created": 3},
]


@pytest.mark.parametrize(
    ("name", "base", "path", "wanted", "listing", "refusal"),
    [
        (
            "Anthropic",
            "/v1",
            "/v1/models",
            {"x-api-key": KEY, "anthropic-version": "2023-06-01"},
            {"data": [{"id": "new", "display_name": "New"}, {"id": "old"}]},
            error(401, "invalid x-api-key"),
        ),
        (
            "OpenAI",
            "/v1",
            "/v1/models",
            {"authorization": f"Bearer {KEY}"},
            {"data": OPENAI_MODELS},
            error(401, "Incorrect API key provided"),
        ),
        (
            "Gemini",
            "",
            "/v1beta/models",
            {"x-goog-api-key": KEY},
            {"models": GEMINI_MODELS},
            error(400, "API key not valid."),
        ),
        # Its list is public, so another path has to tell whether the key works.
        (
            "OpenRouter",
            "/v1",
            "/v1/key",
            {"authorization": f"Bearer {KEY}"},
            {},
            error(401, "User not found."),
        ),
    ],
)
def test_each_provider_gets_its_own_header(name, base, path, wanted, listing, refusal):
    routes = {
        "/v1/models": {"data": OPENAI_MODELS},
        path: lambda headers: listing if wanted.items() <= headers.items() else refusal,
    }
    with ScriptedEndpoint(routes=routes) as endpoint:
        right, wrong = list_models(name, endpoint.url.replace("/v1", base), KEY, "wrong")
    assert [model["id"] for model in right["models"]] == ["new", "old"]
    assert wrong["refused"]
    for target, headers in endpoint.seen:
        assert KEY not in target
        assert all(KEY not in value for header, value in headers.items() if header not in wanted)


def test_a_key_follows_no_redirect():
    moved = Status(307, headers={"Location": "/elsewhere"})
    with ScriptedEndpoint(routes={"/v1/models": moved}) as endpoint:
        [listing] = list_models("Anthropic", endpoint.url, KEY)
    assert listing["problem"] == "answered with HTTP 307"
    assert len(endpoint.seen) == 1
