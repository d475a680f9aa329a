"""Descriptions of the public surface, in a form in which an addition is only an added key."""

import dataclasses
import inspect
import json
import re
import typing

import stepstack
from tests.released.editor import editor_of, line
from tests.released.formats import GUIDED, USER_DOMAIN
from tests.released.recordings import RECORDED
from tests.released.samples import (
    GREEN,
    NOTES,
    RED,
    TRAINING,
    TWO,
    UNTESTED,
    A,
    B,
    C,
    D,
    add_returning,
    double_returning,
    edit,
    plan,
)
from tests.released.user import user_in
from tests.support.endpoint import Silence
from tests.support.projects import write_project

TRUST_FILE = RECORDED / "trust.json"
TRUSTED_PROJECT = GREEN | {"stepstack.toml": 'check_commands = ["python calc.py"]\n'}


def types_of(value):
    """Return the JSON type of each field. A list is described by its first item."""
    if isinstance(value, dict):
        return {key: types_of(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return {"list": True, **({"item": types_of(value[0])} if value else {})}
    return {int: "number", float: "number"}.get(type(value), type(value).__name__)


def commands_and_flags(folder):
    """Return each command's arguments, and its flags with whether they take a value."""

    def described(*command):
        output = user.command(*command, "--help")
        assert output.status == 0, output.err
        flags = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)( \S+)?(?:  |$)", output.out, re.MULTILINE)
        arguments = re.search(r"\[OPTIONS\](.*)", output.out)[1].split()
        return {
            "arguments": {str(place): word.strip("[].") for place, word in enumerate(arguments)},
            "flags": {name: bool(value) for names, value in flags for name in names.split(", ")},
        }

    with user_in(folder) as user:
        listing = user.command("--help").out.partition("Commands:")[2]
        commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        return {"stepstack": described(), **{name: described(name) for name in commands}}


def json_types(folder):
    """Return the types in the JSON of the commands whose values depend on the machine."""
    with user_in(folder, RED) as user:
        commands = ["doctor", "trust", "trust --revoke", "show", "run --no-such-flag"]
        return {each: types_of(user.json(*each.split())) for each in commands}


def python_names(_folder):
    """Return the parameters of each public function, and the members of each public type."""

    def parameters(function):
        described = {}
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind is each.VAR_KEYWORD:
                continue  # `python_calls` passes each of these keywords.
            described[each.name] = {"default": repr(each.default)}
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                described[each.name]["place"] = place
        return described

    def required(function):
        return [name for name, each in parameters(function).items() if "_empty" in each["default"]]

    names = {}
    for name in stepstack.__all__:
        thing = getattr(stepstack, name)
        if inspect.isfunction(thing):
            names[name] = {"parameters": parameters(thing), "required": required(thing)}
        elif dataclasses.is_dataclass(thing):
            members = [*(each.name for each in dataclasses.fields(thing)), *dir(thing)]
            promised = DOCUMENTED.get(name, members)
            names[name] = {each: True for each in members if each in promised and each[0] != "_"}
        else:
            names[name] = {each.__name__: True for each in typing.get_args(thing)}
    return names


DOCUMENTED = {
    "Verdict": ("outcome", "green", "reason", "findings", "notes", "still_failing", "confined"),
    "Finding": ("path", "line", "code", "severity", "message", "test"),
    "Checked": ("verdict",),
}
"""These types have more members, which the manual does not promise."""


def python_calls(folder):
    """Call each public function with each keyword, and return what came back."""
    replies = [plan('ask("Which word?")'), double_returning("b"), "No edit.", TWO]
    replies += [double_returning("a + a"), A]
    with user_in(folder, UNTESTED | NOTES, replies) as user:
        events = []
        options = {
            "root": user.root,
            "settings": {"price_input": 1000},
            "on_event": events.append,
            "on_question": lambda question: f"{question.text} {question.choices} two",
            "cancel": stepstack.CancelToken(),
        }
        first = stepstack.run(
            "Change things",
            files="notes.txt",
            goals=[],
            plan="1. Rewrite double",
            dry_run=True,
            max_calls=2,
            allow_test_changes=True,
            allow_unconfined=True,
            **options,
        )
        reports = [
            first,
            stepstack.resume(first.run, answer=None, **options),
            stepstack.accept(first.run, unverified=False, **options),
            stepstack.revise("Also write a.txt", first.run, **options),
            stepstack.apply(B, checks=False, **options),
            stepstack.undo(None, **options),
        ]
        verdict = stepstack.check(**options)
        changes = [*first.proposed, *reports[3].delivered]
        documented = {
            "Activity": lambda event: {"text": event.text, "fraction": hasattr(event, "fraction")},
            "Notice": lambda event: {"text": event.text},
            "Spent": dataclasses.asdict,
            "Checked": lambda event: {"outcome": event.verdict.outcome},
            "StepChanged": dataclasses.asdict,
        }
        latest = {type(event).__name__: event for event in events}
        return {
            "prompts": user.prompts(),
            "reports": user.stable(json.loads(json.dumps([each.to_json() for each in reports]))),
            "changes": [repr((each.path, each.before, each.after)) for each in changes],
            "verdict": {"outcome": verdict.outcome, "green": verdict.green},
            "events": {name: types_of(read(latest[name])) for name, read in documented.items()},
            "files": user.files(),
        }


def lsp_commands(folder):
    """Give each LSP command with each of its arguments, and return what came back."""
    replies = [
        add_returning("a + b"),
        A,
        plan('do("Write b.txt")\ndo("Write c.txt")\ndo("Write d.txt")'),
        *(B, C, D),
        plan('ask("Which word?")'),
        double_returning("b"),
        Silence(),
        "```bash\npython train.py --dataset Cora\n```",
        edit("e.txt", "E"),
    ]
    files = UNTESTED | {"train.py": TRAINING["train.py"], "plan.md": "1. Write e.txt\n"}
    with user_in(folder, files, replies) as user, editor_of(user, review=True) as editor:
        seen = {}

        def finish(label, argument):
            status = editor.finish(label.split()[0], argument)
            seen[label] = {name: status[name] for name in _OUTCOME}
            return status

        root, calc = user.root.as_uri(), editor.uri("calc.py")
        diagnostic = {"range": line(1), "message": "This subtracts.", "source": "other"}
        editor.answer = "Make add add"
        where = {"uri": calc, "range": line(1), "diagnostics": [diagnostic], "goals": []}
        status = finish("run", {"request": "Fix it", "ask": "What?", "review": True, **where})
        run = status["run"]
        editor.answer = "Also write a.txt"
        finish("revise", {"run": run, "request": "More", "ask": "What else?"})
        types = {
            "status": types_of(status),
            "runs": types_of(editor.command("runs", {"limit": 1, "uri": root})),
            "show": types_of(editor.command("show", {"run": run, "open": False})),
            "runChanged": types_of(editor.wait_for("stepstack/runChanged", _is_waiting)),
            "ask": types_of(editor.wait_for("stepstack/ask")),
        }
        finish("accept", run)
        finish("undo", {"run": run})

        run = finish("plan", "Write three files")["run"]
        finish("step", {"run": run, "steps": 2})
        finish("resume", {"run": run})
        types["reject"] = types_of(editor.command("reject", {"run": run}))

        editor.answer, since = None, len(editor.heard)
        run = editor.command("run", "Rewrite double")["run"]
        editor.wait_for("stepstack/ask", since=since)
        types["question"] = types_of(editor.command("status", run)["question"])
        types["answer"] = types_of(editor.command("answer", {"run": run, "value": "two"}))
        user.endpoint.wait_for_request(9)
        types["cancel"] = types_of(editor.command("cancel", {"run": run}))
        editor.wait_for("$/progress", lambda params: params["value"]["kind"] == "end", since)
        finish("accept unverified", {"run": run, "unverified": True})
        types["findings"] = types_of(finish("check", {"uri": root})["findings"])

        editor.answer = "Train on Cora"
        script = finish("script", {"request": "Train", "ask": "What?", "output": "go.sh"})
        types["script"] = types_of(script["script"])
        finish("run a plan", {"plan": editor.uri("plan.md"), "review": False})
        offered = editor.capabilities["executeCommandProvider"]["commands"]
        return {
            "commands": dict.fromkeys(offered, True),
            "outcomes": seen,
            "types": types,
            "prompts": user.prompts(),
            "files": user.files(),
        }


_OUTCOME = ("kind", "request", "status", "waiting_for", "verdict", "changed", "proposed", "undone")


def _is_waiting(params):
    return params["status"]["status"] == "waiting"


def lsp_options_and_focus(folder):
    """Return the prompts of requests that point at code, as the settings of the editor change."""
    commented = UNTESTED["calc.py"].replace("    return a - b", "    # ai: add\n    return a - b")
    replies = [add_returning(value) for value in ("a + b", "b + a", "sum([a, b])")]
    with (
        user_in(folder, GUIDED | {"calc.py": commented}, replies) as user,
        editor_of(user, settings={"domain": "code"}) as editor,
    ):
        write_project(user.home / "config", USER_DOMAIN)
        uri = editor.uri("calc.py")
        where = {"request": "Fix the errors in add", "uri": uri, "range": line(1)}
        editor.finish("run", where | {"request": "add"})
        for options in (
            {"settings": {"domain": "code", "model_size": "small"}},
            {"settings": {}, "folders": {user.root.as_uri(): {"model_size": "small"}}},
        ):
            editor.notify("workspace/didChangeConfiguration", {"settings": {"stepstack": options}})
            reported = [{"range": line(1), "message": "This is unclear.", "source": "other"}]
            editor.notify("stepstack/diagnostics", {"uri": uri, "diagnostics": reported})
            editor.finish("run", where)
        return {"prompts": user.prompts(), "files": user.files()}


SURFACE = {
    "commands-and-flags": commands_and_flags,
    "json-types": json_types,
    "python-names": python_names,
    "python-calls": python_calls,
    "lsp-commands": lsp_commands,
    "lsp-options-and-focus": lsp_options_and_focus,
}
