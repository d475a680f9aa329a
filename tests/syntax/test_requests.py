"""What the form of a request says: its list of requirements, and how its program starts."""

import pytest

from stepstack.syntax.requirement_lists import split_requirements
from stepstack.syntax.start_commands import start_commands


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_list_is_split_from_the_text_around_it(newline):
    text = "Build it.\n\n1. One\n   goes on\n\t- and on\n2) Two\n\n* Three\n* Two\nUse tabs.\n"
    assert split_requirements(text.replace("\n", newline)) == (
        "Build it.\nUse tabs.",
        ["One goes on - and on", "Two", "Three"],
    )


@pytest.mark.parametrize(
    ("written", "read", "takes_a_port"),
    [
        ("python app.py PORT", "python app.py PORT", True),
        ("$ python3.12 web/app.py --port <port>", "python web/app.py --port PORT", True),
        ("py app.py --port=$PORT", "python app.py --port=PORT", True),
        ("python app.py PORT FILE", "python app.py PORT FILE", False),
        ("python report.py", "python report.py", False),
    ],
)
def test_a_start_command(written, read, takes_a_port):
    [command] = start_commands(f"Start it with `{written}`, not with `make`.")
    assert (str(command), command.takes_a_port) == (read, takes_a_port)
