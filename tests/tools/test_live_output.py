"""The output of a command while it runs."""

import sys
from contextlib import closing

import pytest

import stepstack
from stepstack.app.project import Project
from stepstack.tools.live_output import LiveOutput
from stepstack.workspace.secrets import Redactor
from tests.support.endpoint import tool

SECRET = "hunter2-very-secret-value"
KEY = "-----BEGIN PRIVATE KEY-----\n" + f"{'Ab9' * 20}\n" * 3 + "-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_no_cut_of_the_stream_lets_a_secret_through(size):
    data, shown = f"é 1%\r2%\r\ntoken {SECRET}\n{KEY}done\n".encode(), []
    live = LiveOutput(Redactor([SECRET]).scrub, shown.append)
    for start in range(0, len(data), size):
        live.add(data[start : start + size])
    text = "".join(shown)
    assert text.startswith("é 1%\n2%\ntoken [secret withheld]\n") and text.endswith("done\n")
    assert "Ab9" not in text


def test_output_arrives_before_the_command_ends_and_outlasts_a_cancel(scenario):
    files = {"slow.py": "import threading\nprint('started')\nthreading.Event().wait()\n"}
    case, cancel = (
        scenario([tool("run", command=f'"{sys.executable}" slow.py')], files),
        stepstack.CancelToken(),
    )

    def watch(event):
        case.events.append(event)
        if isinstance(event, stepstack.ToolOutput) and "started" in event.text:
            cancel.cancel()

    options = {"settings": {"protocol": "tools"}, "allow_unconfined": True}
    report = case.run(on_event=watch, cancel=cancel, **options)
    [called] = [event for event in case.events if isinstance(event, stepstack.ToolCalled)]
    assert (report.status, case.events[-1]) == (
        "cancelled",
        stepstack.ToolOutput(called.id, "started\n"),
    )
    with closing(Project(case.root)) as project:
        call = project.transcript(report.conversation)[1]
    assert (call.state, call.text) == ("failed", "started\n")
