import os
import pickle
import select
import subprocess
import sys
import threading

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from stepstack.sandbox.process import KEPT_BYTES, ServerProcess
from tests.support.tools import REPOSITORY

# A daemon, in a session of its own, that holds a pipe open for as long as it lives.
DAEMON = """
import os, signal, sys
pipe = os.open(sys.argv[1], os.O_WRONLY)
ready, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.write(pipe, b"up")
        os.write(tell, b"up")
        signal.alarm(120)
        signal.pause()
    os._exit(0)
os.read(ready, 2)
if sys.argv[2] == "stay":
    signal.alarm(120)
    signal.pause()
"""
CALLER = """
import pickle, sys
bench, command = pickle.load(sys.stdin.buffer)
bench.run(command)
"""


class Daemon:
    def __init__(self, bench):
        bench.write({"daemon.py": DAEMON})
        with bench.checkout() as copy:
            self.path = copy.scratch / "pipe"
        os.mkfifo(self.path)
        self.pipe = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)

    def command(self, mode):
        return ["python", "daemon.py", str(self.path), mode]

    def hear(self):
        """An empty message means that every process has ended."""
        assert select.select([self.pipe], [], [], 60)[0]
        return os.read(self.pipe, 2)


@pytest.fixture
def daemon(bench):
    if sys.platform != "linux":
        pytest.skip("a process that leaves its session is found only on Linux")
    made = Daemon(bench)
    yield made
    os.close(made.pipe)


def test_status_output_and_no_stdin(bench):
    bench.write({"sub/x": "x"})
    result = bench.run(r"cat; cat x; printf '\377' >&2; echo $A; exit 3", cwd="sub", env={"A": "a"})
    assert (result.status, result.output, result.timed_out) == (3, "x\ufffda\n", False)
    assert bench.run(["no-such-program"]).status == 127
    assert bench.run("kill -9 $$").status == 137


def test_output_is_capped_at_both_ends(plain):
    output = plain.output(["python", "-c", "print('first', 'x' * 20_000_000, 'last')"])
    assert output.startswith("first")
    assert output.endswith("last")
    assert "left out" in output
    assert len(output) < 2 * KEPT_BYTES + 100


def test_a_deadline(bench):
    result = bench.run("sleep 100", timeout=0.2)
    assert result.timed_out
    assert result.status != 0


def test_descendants_end_with_the_command(bench, daemon):
    assert bench.run(daemon.command("leave")).status == 0
    assert [daemon.hear(), daemon.hear()] == [b"up", b""]


def test_descendants_end_on_cancel(bench, daemon):
    cancel = CancelToken()
    threading.Thread(target=lambda: (daemon.hear(), cancel.cancel())).start()
    with pytest.raises(Cancelled):
        bench.run(daemon.command("stay"), cancel=cancel)
    assert daemon.hear() == b""


def test_descendants_end_when_we_are_killed(bench, daemon):
    command = [sys.executable, "-c", CALLER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=REPOSITORY) as caller:
        caller.stdin.write(pickle.dumps((bench, daemon.command("stay"))))
        caller.stdin.close()
        assert daemon.hear() == b"up"
        caller.kill()
    assert daemon.hear() == b""


def test_keys_stay_out_of_the_environment(bench, monkeypatch):
    key = "a-key-of-some-length"
    hidden = {"OPENAI_API_KEY": "x", "GITHUB_TOKEN": "abc", "AWS_SECRET_ACCESS_KEY": "abc"}
    hidden |= {"PGPASSWORD": "abc", "ODD": key, "DB": "pg://me:pw@example.invalid", "GIT_DIR": "x"}
    kept = {"TOKENIZERS_PARALLELISM": "false", "GIT_AUTHOR_NAME": "Me", "KEYBOARD": "us"}
    for name, value in (hidden | kept).items():
        monkeypatch.setenv(name, value)
    bench.configure(api_key=key)
    names = {line.partition("=")[0] for line in bench.output(["env"]).splitlines()}
    assert names & {*hidden, *kept} == set(kept)


def test_a_server_is_talked_to_and_stopped(tmp_path):
    echo = "import sys; print('oops', file=sys.stderr); print(input(), flush=True); input()"
    server = ServerProcess([sys.executable, "-c", echo], tmp_path, os.environ)
    server.stdin.write(b"hello\n")
    with server.stdout:
        assert server.stdout.readline().strip() == b"hello"
        assert server.stop().startswith("oops")
        assert server.stdout.read() == b""
