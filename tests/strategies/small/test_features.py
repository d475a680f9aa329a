"""A small model builds a new program from a list: a test and then an edit for each requirement."""

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.strategies.small.features import feature_strategy
from stepstack.strategies.small.features.read_reply import with_edit
from stepstack.strategies.small.features.routes import named_routes

SMALL = {"model_size": "small"}
LIBRARY = """Write words.py.

1. shout(text) returns it in capitals.
2. shout of nothing is nothing.
3. count(text) returns the number of words.
"""
SERVICE = """A Python service that speaks JSON. `python pets.py --port PORT` starts it.

- POST /pets with {"name"} gives 201 and {"id"}.
- GET /pets/{id} gives the pet.
- A pet without a name gives 400.
"""


def body(*lines):
    return "".join(f"    {line}\n" for line in lines) + "```\n"


def code(text):
    return f" I write:\n```python\n{text}\n```\n"


SHOUT = [body('assert shout("a") == "A"'), "def shout(text):\n    return text.upper()\n```"]
NOTHING = body('assert shout("") == ""')
COUNT_TEST = body('assert count("a b") == 2')
COUNT = code("def count(text):\n    return len(text.split())")


def test_each_requirement_gets_a_test_and_only_the_code_that_it_needs(scenario):
    case = scenario([*SHOUT, NOTHING, COUNT_TEST, COUNT], {})
    report = case.run(LIBRARY, settings=SMALL)
    assert (report.verdict, report.calls, report.notes) == ("passed", 5, ())
    assert "3 tests passed" in report.reason
    assert "text.upper()" not in case.prompts[3] and '"a b"' not in case.prompts[4]


def test_a_test_that_never_passes_is_thrown_out_and_the_user_is_told(scenario):
    wrong_test = body('assert count("a b") == 3')
    case = scenario([*SHOUT, NOTHING, wrong_test, COUNT, COUNT, wrong_test], {})
    report = case.run(LIBRARY, settings=SMALL)
    assert report.status == "done" and "def count" in case.text("words.py")
    assert "count" not in case.text("test_words.py")
    assert "has no test" in report.notes[0] and "2 of the 3 requirements" in report.notes[1]


def test_code_without_a_test_is_left_out_if_it_no_longer_fits_the_program(scenario, monkeypatch):
    wrong_test = body('assert count("a b") == 3')
    case = scenario([*SHOUT, NOTHING, wrong_test, COUNT, COUNT, wrong_test], {})

    def refuse_the_last_replay(tree, specification, reply):
        replayed.append(len(case.prompts))
        if replayed.count(7) > 1:
            raise InvalidReply("The reply changes nothing.")
        return with_edit(tree, specification, reply)

    replayed = []
    monkeypatch.setattr(feature_strategy, "with_edit", refuse_the_last_replay)
    report = case.run(LIBRARY, settings=SMALL)
    assert report.status == "done" and "count" not in case.text("words.py")
    assert report.notes[-1].endswith("None does for number 3.")


def test_edits_that_break_an_earlier_test_are_undone_and_the_list_goes_on(scenario):
    breaks = code("def shout(text):\n    return 'x'")
    other = body('assert shout("") == "x"')
    case = scenario([*SHOUT, other, breaks, breaks, breaks, COUNT_TEST, COUNT], {})
    report = case.run(LIBRARY, settings=SMALL)
    assert report.verdict == "passed" and "'x'" not in case.text("words.py")
    assert [step.state for step in report.steps[1:4]] == ["done", "failed", "done"]
    assert report.notes[-1].endswith("None does for number 2.")


def test_a_model_that_writes_no_test_delivers_nothing(scenario):
    case = scenario([*[body("pass")] * 6, *SHOUT, NOTHING, COUNT_TEST, COUNT], {})
    report = case.run(LIBRARY, settings=SMALL)
    assert (report.stop_code, report.calls) == ("checks", 6) and case.untouched
    assert "3 tests passed" in case.call("resume", settings=SMALL).reason


def test_the_list_is_the_plan_that_a_user_can_look_at_first(scenario):
    case = scenario([*SHOUT, NOTHING, COUNT_TEST, COUNT], {})
    small = {"STEPSTACK_MODEL_SIZE": "small"}
    assert "shout of nothing" in case.cli("plan", LIBRARY, env=small).stdout and not case.prompts
    assert case.json("resume", env=small)[1]["verdict"] == "passed"


def test_a_stopped_run_goes_on_between_the_test_and_the_code(scenario):
    case = scenario([*SHOUT, NOTHING, COUNT_TEST, COUNT], {})
    assert case.run(LIBRARY, settings=SMALL, max_calls=4).stop_code == "budget"
    assert case.call("resume", settings=SMALL).verdict == "passed" and len(case.prompts) == 5


def test_a_service_grows_by_one_route_at_a_time(scenario):
    replies = [
        "', json={'name': 'Rex'})\n" + body("assert response.status_code == 201"),
        body("id = next_id()", "store.append(request.get_json())", "return {'id': id}, 201"),
        "():\n    return uuid.uuid4().int % 1000\n```",
        "store[id] = request.get_json()\n```",
        "('/pets', json={'name': 'Rex'})\n"
        + body("assert client.get(f\"/pets/{created.json()['id']}\").json() == {'name': 'Rex'}"),
        "    return store[id], 200\n\n@route('GET', '/other')\ndef other(request):\n    pass\n```",
        body("assert client.post('/pets', json={}).status_code == 400"),
        body(
            "if 'name' not in request.get_json():",
            "    return None, 400",
            "store[7] = request.get_json()",
            "return {'id': 7}, 201",
        ),
    ]
    case = scenario(replies, {})
    report = case.run(SERVICE, settings=SMALL)
    assert (report.verdict, report.calls, report.notes) == ("passed", 8, ())
    openings = [request["messages"][-1]["content"] for request in case.endpoint.requests]
    assert openings[2].endswith("def next_id") and "no attribute 'append'" in openings[3]
    assert openings[5].endswith('@route("GET", "/pets/<id>")\ndef get_pets_id(request, id):\n')
    assert openings[7].endswith("def post_pets(request):\n")
    assert "import uuid" in case.text("pets.py") and "/other" not in case.text("pets.py")
    assert "HTTPServer" not in case.prompts[7]


def test_a_wrong_test_of_a_route_gives_way_to_a_second_one(scenario):
    def posts(*lines):
        return "', json={})\n" + body(*lines)

    replies = [
        posts("assert client.get('/pets').status_code == 201"),
        body("return {'id': 1}, 201"),
        posts("assert response.status_code == 201"),
        "('/pets')\n" + body("assert client.get('/animals/1').json() == {}"),
        "('/pets')\n" + body("assert client.get('/pets/1').json() == {}"),
        body("return {}, 200"),
        body("assert client.post('/pets').status_code == 201"),
    ]
    case = scenario(replies, {})
    report = case.run(SERVICE, settings=SMALL)
    assert (report.verdict, report.calls, report.notes) == ("passed", 7, ())
    assert "use no other: POST /pets, GET /pets/<id>" in case.prompts[3]
    assert "/animals" not in case.text("test_pets.py")


def test_a_command_is_tested_as_a_process(scenario):
    request = "Write `python hi.py NAME`.\n- It greets.\n- It exits with 0.\n- It is quiet."
    replies = [
        body("assert run('Al').stdout == 'Hi Al\\n'"),
        "print('Hi', sys.argv[1])\n```",
        body("assert run('Al').returncode == 0"),
        body("assert not run('Al').stderr"),
    ]
    report = scenario(replies, {}).run(request, settings=SMALL)
    assert (report.verdict, report.calls) == ("passed", 4)


@pytest.mark.parametrize(
    ("request_", "files"),
    [
        (LIBRARY.replace("words.py", "words.py and main.py"), {}),
        (LIBRARY.replace("words.py", "words.ts in TypeScript"), {}),
        (LIBRARY, {"other.py": "X = 1\n"}),
    ],
)
def test_other_requests_are_planned_by_the_model(scenario, request_, files):
    case = scenario(["1. Create a.txt"], files)
    case.run(request_, settings=SMALL, max_calls=1)
    assert "Reply only with a short plan" in case.prompts[0]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("GET /a/ID.", "/a/<id>"),
        ("`GET /a/:key`: it", "/a/<key>"),
        ("GET /a/<int:id>/b/{id}", "/a/<id>/b/<other_id>"),
        ("GET /CLASS/list.json?q=1", "/<other_class>/list.json"),
        ("GET / answers", "/"),
    ],
)
def test_the_ways_to_write_a_route(text, path):
    assert [route.path for route in named_routes(text)] == [path]
