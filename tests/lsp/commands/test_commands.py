"""Plans, questions, cancelling, settings, folders and wrong input."""

import pytest

from tests.lsp.client import Refused, path_of, span
from tests.lsp.shop import CART, FIXED, REQUEST, WRONG, plan, reply
from tests.support.endpoint import MODEL, Silence
from tests.support.projects import read_project, write_project

ASK = '```plan\nname = ask("What shall it be called?")\ndo(f"Write {name}")\n```'


def cannot_ask(_params):
    raise Refused("Method not found")


def test_a_plan_is_a_live_document_that_the_user_edits_and_steps_through(start):
    client = start([plan("Sum the prices", "Add a tax"), reply(FIXED), reply("R = 1\n", "r.py")])
    assert client.finish("plan", REQUEST)["waiting_for"] == "plan"
    shown = client.wait_for("window/showDocument")
    assert shown["takeFocus"] is False
    assert not path_of(shown["uri"]).is_relative_to(client.root)
    page = client.open(shown["uri"], language="markdown")
    lenses = client.lenses(page)
    assert [command["title"] for _, command in lenses] == [
        "Run the next step",
        "Run all remaining steps",
        "Run to here",
    ]
    line = lenses[0][0]
    assert "Sum the prices" in client.text(page).split("\n")[line]

    assert client.pick(lenses[0][1])["waiting_for"] == "step"
    lines = client.text(page).split("\n")
    assert any("[x]" in each and "Sum the prices" in each for each in lines)
    [(line, text)] = [(number, each) for number, each in enumerate(lines) if "Add a tax" in each]
    client.edit(page, span(line, text.index("tax"), line, len(text)), "rebate")
    status = client.pick(client.actions(page, span(0))["Run all remaining steps"])
    assert (status["status"], status["changed"]) == ("done", ["cart.py", "r.py"])
    assert "Add a rebate" in client.endpoint.prompts[2]
    assert "[ ]" not in client.text(page)


def test_a_lens_runs_a_plan_as_far_as_its_step(start):
    client = start([plan("One", "Two", "Three"), reply(WRONG), reply(FIXED)])
    client.finish("plan", REQUEST)
    page = client.open(client.wait_for("window/showDocument")["uri"], language="markdown")
    status = client.pick(client.lenses(page)[2][1])
    assert (status["waiting_for"], status["calls"]) == ("step", 3)
    assert client.text(page).count("[x]") == 2


def test_a_command_in_a_plan_document_spares_the_plan_when_another_change_waits(start):
    replies = [plan("One", "Two"), reply("R = 1\n", "r.py"), *map(reply, [WRONG, WRONG, FIXED])]
    client = start(replies, options={"review": True})
    planned = client.finish("plan", REQUEST)["run"]
    page = client.open(client.wait_for("window/showDocument")["uri"], language="markdown")
    assert client.finish("step", uri=page)["proposed"] == ["r.py"]

    waiting = client.finish("run", REQUEST)["run"]
    assert client.command("reject", uri=page) == {"run": waiting}
    client.finish("run", REQUEST)
    assert client.finish("revise", request="Use sum", uri=page)["proposed"] == ["cart.py"]
    assert client.finish("accept", uri=page)["changed"] == ["cart.py"]
    status = client.command("status", run=planned)
    assert (status["waiting_for"], status["proposed"]) == ("step", ["r.py"])


def test_reject_does_not_guess_between_a_waiting_change_and_a_newer_plan(start):
    replies = [reply(FIXED), plan("One", "Two"), reply("R = 1\n", "r.py")]
    client = start(replies, options={"review": True})
    waiting = client.finish("run", REQUEST)["run"]
    planned = client.finish("plan", REQUEST)["run"]
    page = client.open(client.wait_for("window/showDocument")["uri"], language="markdown")
    client.finish("step", uri=page)
    for arguments in ({"uri": page}, {}):
        with pytest.raises(Refused, match=waiting):
            client.command("reject", **arguments)
    assert [each["proposed"] for each in client.command("runs")] == [["r.py"], ["cart.py"]]
    assert client.command("reject", run=planned) == {"run": planned}


def test_opening_a_folder_runs_nothing_and_the_first_run_asks(start, tmp_path):
    ran = tmp_path / "ran"
    files = {
        "cart.py": CART,
        "conftest.py": f"open({str(ran)!r}, 'w').close()\n",
        "test_a.py": "def test_a():\n    pass\n",
    }
    options = {"trusted": False, "settings": {"sandbox": False}}
    client = start(files=files, options=options)
    client.open("conftest.py")
    client.save("conftest.py")
    client.handlers["window/showMessageRequest"] = lambda params: params["actions"][-1]
    for name in ("run", "check", "script"):
        assert client.finish(name, request=REQUEST)["status"] == "cancelled"
    client.wait_for("window/showMessage", lambda params: "not trusted" in params["message"])
    assert not ran.exists()
    assert client.endpoint.requests == []

    client.handlers["window/showMessageRequest"] = cannot_ask
    ended = client.ended()
    run = client.command("check")["run"]
    client.wait_for("window/showMessage", lambda params: "code action" in params["message"])
    assert client.command("status")["waiting_for"] == "question"
    yes, *_ = client.actions("conftest.py", span(0)).values()
    client.command("answer", *yes["arguments"])
    assert client.outcome(run, ended)["verdict"] == "passed"
    assert ran.exists()

    again = start(files=files, options=options)
    assert again.finish("check")["verdict"] == "passed"
    assert again.heard("window/showMessageRequest") == []


def test_a_free_question_waits_for_the_answer_command(start):
    client = start([ASK, reply(FIXED)])
    run = client.command("run", REQUEST)["run"]
    client.wait_for("window/showMessage", lambda params: "stepstack.answer" in params["message"])
    assert client.command("status")["question"]["text"] == "What shall it be called?"
    client.command("answer", "grand", "total")
    assert client.outcome(run)["status"] == "done"
    assert "Write grand total" in client.endpoint.prompts[1]


def test_a_plugin_is_asked_and_told_and_can_revise_and_reject(start):
    client = start([reply(WRONG), reply(FIXED)], options={"plugin": True, "review": True})
    assert client.command("run", request="Tidy", ask="How?") == {"run": None}
    client.handlers["stepstack/ask"] = lambda params: params["default"] + " up"
    first = client.finish("run", request="Tidy", ask="How?")
    told = client.wait_for("stepstack/runChanged", lambda p: p["status"]["status"] == "waiting")
    assert (told["status"]["request"], told["status"]["changes"]) == ("Tidy up", first["changes"])
    assert client.finish("revise", "Use sum")["changes"][0]["after"] == FIXED
    assert "sum(prices)" in path_of(client.command("show", open=False)["uri"]).read_text("utf-8")
    assert client.heard("window/showDocument") == []
    run = client.command("reject")["run"]
    assert client.heard("stepstack/runChanged")[-1]["status"]["status"] == "cancelled"
    assert client.command("runs")[0]["run"] == run
    assert client.heard("window/showMessage") == client.heard("workspace/applyEdit") == []


def test_the_progress_bar_cancels_the_model_call(start):
    client = start([Silence()])
    run = client.command("run", REQUEST)["run"]
    client.endpoint.wait_for_request()
    with pytest.raises(Refused, match="still going"):
        client.command("resume")
    begun = client.wait_for("$/progress", lambda params: params["value"]["kind"] == "begin")
    assert begun["value"]["cancellable"]
    client.notify("window/workDoneProgress/cancel", {"token": begun["token"]})
    assert client.outcome(run)["status"] == "cancelled"
    assert client.endpoint.hung_up.wait(60)
    assert client.command("cancel") == {"run": None}


def test_settings_change_without_a_restart(start):
    def configure(**options):
        client.notify("workspace/didChangeConfiguration", {"settings": {"stepstack": options}})

    client = start([reply(FIXED)], env={})
    with pytest.raises(Refused, match="STEPSTACK_BASE_URL"):
        client.command("run", REQUEST)
    configure(settings={"modle": "x"}, reveiw=True)
    client.wait_for("window/showMessage", lambda params: "modle" in params["message"])
    client.wait_for("window/showMessage", lambda params: "reveiw" in params["message"])
    configure(review=True, settings={"base_url": client.endpoint.url, "model": MODEL, "python": ""})
    assert client.finish("run", REQUEST)["waiting_for"] == "review"


def test_folders_lone_files_and_linked_roots(start, tmp_path):
    real = write_project(tmp_path / "real", {"cart.py": CART})
    lone = write_project(tmp_path / "lone", {"cart.py": CART, "private.py": "HIDDEN = 1\n"})
    link = tmp_path / "a link"
    link.symlink_to(real)
    client = start([reply(FIXED)] * 2)
    event = {"added": [{"uri": link.as_uri(), "name": "link"}], "removed": []}
    client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
    status = client.finish("run", request=REQUEST, uri=real.as_uri())
    assert (status["root"], status["changed"]) == (str(link), ["cart.py"])
    assert client.buffers == {(link / "cart.py").as_uri(): FIXED}

    # VS Code escapes more than Python does.
    uri = client.open((lone / "cart.py").as_uri().replace("cart", "c%61rt"))
    assert client.finish("run", request=REQUEST, uri=uri)["root"] == str(lone)
    assert client.text(uri) == FIXED
    assert "private.py" not in client.endpoint.prompts[1]
    assert len(client.command("runs")) == 2


def test_wrong_input_says_what_to_do_and_changes_nothing(start):
    client = start()
    assert client.command("status") is None
    for name, arguments, advice in [
        ("run", {}, "request"),
        ("run", {"request": 3}, "must be a string"),
        ("run", {"reqest": "x"}, "Unknown argument `reqest`"),
        ("run", {"request": "x", "range": {"start": 1}}, "LSP range"),
        ("run", {"request": "x", "diagnostics": ["x"]}, "LSP diagnostics"),
        ("run", {"plan": client.uri("missing.md")}, "Cannot read the plan"),
        ("accept", {}, "no run yet"),
        ("status", {"run": "nope"}, "stepstack.runs"),
        ("answer", {"value": "yes"}, "No question"),
        ("script", {"request": "x", "output": "../x.sh"}, "inside"),
        ("nothing", {}, "Unknown command"),
    ]:
        with pytest.raises(Refused, match=advice):
            client.command(name, **arguments)
    assert read_project(client.root) == {"cart.py": CART.encode()}
