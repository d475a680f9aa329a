"""Runs one command, and ends all its descendants when it ends or when our stdin closes.

This is a script, started for every command. Stepstack holds the other end of its stdin, so even a
killed Stepstack takes its children along. It imports little, to start quickly.
"""

import _thread
import ctypes
import os
import sys
import time

NOT_FOUND = 127
SHELL = "--shell"
RELAYS = {"--relay": 0, "--relay-with-grace": 0.5}
"""These pass our stdin on to the command, which otherwise has none. The number is the seconds that
it has to end by itself once the input is over."""


def _relay_stdin(pipe: int, grace: float) -> None:
    """Copy our stdin to the pipe, and return `grace` seconds after either is closed."""
    try:
        while data := os.read(0, 65536):
            while data:
                data = data[os.write(pipe, data) :]
        os.close(pipe)
    except OSError:
        pass
    time.sleep(grace)


if sys.platform == "win32":

    def supervise(command: list[str]) -> int:
        import shutil
        import subprocess

        _join_job_that_dies_with_us()
        if command[0] in RELAYS:
            (reading, writing), grace = os.pipe(), RELAYS[command[0]]
            _thread.start_new_thread(lambda: (_relay_stdin(writing, grace), os._exit(1)), ())
            program = shutil.which(command[1]) or command[1]
            return subprocess.call([program, *command[2:]], stdin=reading)
        _thread.start_new_thread(lambda: (os.read(0, 1), os._exit(1)), ())
        if command[0] == SHELL:
            return subprocess.call(command[1], stdin=subprocess.DEVNULL, shell=True)
        program = shutil.which(command[0]) or command[0]  # Finds npm.cmd and its like.
        return subprocess.call([program, *command[1:]], stdin=subprocess.DEVNULL)

    def _join_job_that_dies_with_us() -> None:
        extended_limits, kill_on_close = 9, 0x2000
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
        limits[4] = kill_on_close  # LimitFlags, in JOBOBJECT_EXTENDED_LIMIT_INFORMATION.
        kernel.SetInformationJobObject(job, extended_limits, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))

else:
    import signal

    def supervise(command: list[str]) -> int:
        if sys.platform == "linux":
            set_child_subreaper = 36  # Orphans, daemons included, become our children.
            ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
        if command[0] == SHELL:
            command = ["/bin/sh", "-c", command[1]]
        pipe, grace = None, RELAYS.get(command[0], 0)
        if command[0] in RELAYS:
            command, (stdin, pipe) = command[1:], os.pipe()
        else:
            stdin = os.open(os.devnull, os.O_RDONLY)
        child = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, stdin, 0)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT),
        )
        os.close(stdin)
        _thread.start_new_thread(_kill_when_stdin_closes, (child, pipe, grace))
        while (ended := os.wait())[0] != child:
            pass
        _kill(-child)
        _end_orphans()
        status = os.waitstatus_to_exitcode(ended[1])
        return status if status >= 0 else 128 - status

    def _kill_when_stdin_closes(child: int, pipe: int | None, grace: float) -> None:
        if pipe is None:
            os.read(0, 1)
        else:
            _thread.start_new_thread(_kill_on_hangup, (child, grace))
            _relay_stdin(pipe, grace)
        _kill(-child, child)

    def _kill_on_hangup(child: int, grace: float) -> None:
        """End a command that has stopped reading, which would hold up the relay for ever."""
        import select

        hangup = select.poll()
        hangup.register(0, select.POLLHUP)
        hangup.poll()
        time.sleep(grace)
        _kill(-child, child)

    def _end_orphans() -> None:
        while True:
            try:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    _kill(*_children())
                    os.wait()
            except ChildProcessError:
                return

    def _children() -> list[int]:
        children = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{name}/stat", "rb") as status:
                    parent = int(status.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            if parent == os.getpid():
                children.append(int(name))
        return children

    def _kill(*targets: int) -> None:
        for target in targets:
            try:
                os.kill(target, signal.SIGKILL)
            except OSError:
                continue


if __name__ == "__main__":
    try:
        os._exit(supervise(sys.argv[1:]))
    except OSError as error:
        print(f"{sys.argv[1]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(NOT_FOUND)
