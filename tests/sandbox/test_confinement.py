import os
import socket
import sys

import pytest

from stepstack.sandbox.confinement import bubblewrap
from stepstack.sandbox.sandbox import Sandbox
from tests.sandbox.conftest import Shell
from tests.support.projects import read_project, write_project
from tests.support.tools import require


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_closed_unless_the_user_opens_it(confined, network):
    confined.configure(sandbox_network=network)
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()}, 10)"
        assert (confined.run(["python", "-c", code]).status == 0) == network


def test_a_suite_can_talk_to_its_own_server_and_use_shared_memory(confined):
    code = (
        "import multiprocessing, socket; multiprocessing.Lock(); "
        "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    )
    confined.output(["python", "-c", code])


def test_only_the_copy_and_temporary_folders_are_writable(confined, tmp_path):
    other = write_project(tmp_path / "other", {"a": "1"})
    script = f"cat {other}/a; echo 2 >{other}/a || echo refused; touch here $(mktemp) && echo done"
    lines = confined.output(script).splitlines()
    assert (lines[0][0], lines[-2:]) == ("1", ["refused", "done"])
    assert (read_project(other), read_project(confined.root)) == ({"a": b"1"}, {})


def test_credentials_and_our_own_folders_are_hidden(confined, tmp_path, monkeypatch):
    secret = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"]
    home = write_project(tmp_path / "home", dict.fromkeys(secret, "secret") | {"notes": "open"})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    ours = ["config/config.toml", "state/journal", "cache/projects/other/file"]
    folder = write_project(tmp_path / "stepstack", dict.fromkeys(ours, "secret"))
    files = [home / "notes", *(home / name for name in secret), *(folder / name for name in ours)]
    output = confined.run(["cat", *map(str, files)]).output
    assert "open" in output
    assert "secret" not in output


@pytest.mark.parametrize(
    ("program", "reason"),
    [(None, "not installed"), ("#!/bin/sh\necho no namespaces; exit 1", "no namespaces")],
)
def test_without_a_working_bubblewrap_the_plain_copy_is_used(
    confined, tmp_path, monkeypatch, program, reason
):
    programs = write_project(tmp_path / "bin", {"bwrap": program} if program else {})
    for name in os.listdir(programs):
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    [note] = Sandbox(confined.root, confined.settings).describe()
    assert (note.state, "unconfined" in note.found, reason in note.found) == ("warning", True, True)
    assert confined.output("echo works") == "works"


def test_doctor_gives_the_fix_for_ubuntus_apparmor_rule(confined, tmp_path, monkeypatch):
    programs = write_project(tmp_path / "bin", {"bwrap": "#!/bin/sh\nexit 1", "switch": "1\n"})
    (programs / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", programs / "switch")
    [note] = Sandbox(confined.root, confined.settings).describe()
    assert f'"{programs}/bwrap" flags=(unconfined) {{ userns, }}' in note.fix
    assert "sudo apparmor_parser -r /etc/apparmor.d/" in note.fix


# It does with bubblewrap what a policy asks for, or only a part of that.
FAKE_SANDBOX_EXEC = """#!{python}
import os, re, sys
policy, command = sys.argv[2], sys.argv[3:]
words = [{bwrap!r}, {root!r}, "/", "/", "--dev", "/dev"]
for path in re.findall(r'allow file-read-data file-write\\* \\(subpath "(.*)"', policy):
    words += ["--bind", path, path]
words += ["--unshare-net"] if {closes} and "(deny network*)" in policy else []
os.execv(words[0], words + command)
"""


@pytest.mark.parametrize(
    ("root", "closes", "found"),
    [
        ("--ro-bind", True, "sandbox-exec, with the network closed"),
        ("--bind", True, "did not deny a write"),
        ("--ro-bind", False, "did not deny a connection"),
    ],
)
def test_sandbox_exec_is_used_only_if_it_really_confines(
    confined, tmp_path, monkeypatch, root, closes, found
):
    values = {"python": sys.executable, "bwrap": require("bwrap"), "root": root, "closes": closes}
    programs = write_project(tmp_path / "bin", {"sandbox-exec": FAKE_SANDBOX_EXEC.format(**values)})
    (programs / "sandbox-exec").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setattr("stepstack.sandbox.sandbox.PLATFORM", "darwin")
    shell = Shell(confined)
    assert found in shell.sandbox.describe()[0].found
    assert shell.changes(f"touch a; touch {tmp_path}/outside; true").contents == {"a": b""}
    assert (tmp_path / "outside").exists() != shell.sandbox.confined
