"""Seal's own commands, each in a process forked from one that has done the imports.

On a small input, nearly all of a `seal run` is the start of Python, once for Snakemake and once
for each job. Here `sys.executable` is a small client, which has the server fork in its stead.
"""

import atexit
import gc
import marshal
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil

_CLIENT = """#!{python} -IS
import _socket, marshal, os, struct, sys
server = _socket.socket(_socket.AF_UNIX)
server.connect(sys.argv[0] + ".socket")
umask = os.umask(0)
request = marshal.dumps((sys.argv[1:], os.getcwd(), dict(os.environ), umask))
streams = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2)
server.sendmsg([request], [streams])
os._exit((server.recv(1) or b"\\x89")[0])
"""
_PRELOADED = [
    *(f"seal_py.cli.{name}" for name in ("main", "run", "rule", "seqal", "demux", "index")),
    *("smart_open", "seal_py.api", "seal_py.workflow.session", "seal_py.workflow.performing"),
    *("snakemake.cli", "snakemake.workflow", "snakemake.executors.local", "snakemake.benchmark"),
]


@cache
def _server():
    folder = tempfile.TemporaryDirectory()
    client = Path(folder.name, "python")
    client.write_text(_CLIENT.format(python=sys.executable))
    client.chmod(0o700)
    server = subprocess.Popen(
        [sys.executable, __file__, client],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    atexit.register(lambda: (server.kill(), server.communicate(), folder.cleanup()))
    assert server.stdout.readline() == b"ready\n"
    return client, psutil.Process(server.pid)


def command(*arguments, module="seal_py"):
    return [_server()[0], "-m", module, *map(str, arguments)]


def seal(*arguments, status=0, **options):
    """As `tests.support.seal`. A `status` of None takes any."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert status in (None, done.returncode), done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def killed_afterwards(*arguments, **options):
    """At the end, the command and all its jobs get SIGKILL."""
    with subprocess.Popen(command(*arguments), **options) as client:
        try:
            yield client
        finally:
            client.kill()
    while forks := _server()[1].children():
        psutil.wait_procs(forks, timeout=0.05)


def _serve(client):
    from seal_py.core.processes import die_with_parent
    from seal_py.start_up import trim_start_up

    die_with_parent(signal.SIGKILL)
    trim_start_up()
    for name in _PRELOADED:
        import_module(name)
    sys.modules["snakemake.cli"].get_argument_parser()  # It loads the plugins.
    sys.executable = client
    gc.freeze()
    listener = socket.create_server(f"{client}.socket", family=socket.AF_UNIX)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _act_for(connection)
        connection.close()


def _act_for(connection):
    request, streams, *_ = socket.recv_fds(connection, 1 << 20, 3)
    words, folder, environment, umask = marshal.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.setpgid(0, 0), os.chdir(folder), os.umask(umask)
    os.environ.clear(), os.environ.update(environment)
    threading.Thread(target=_die_with, args=[connection], daemon=True).start()
    sys.argv = words[words.index("-m") + 1 :]
    status = 0
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        status = traceback.format_exc()
    if isinstance(status, str):
        print(status, file=sys.stderr)
    sys.stdout.flush(), sys.stderr.flush()
    connection.send(bytes([1 if isinstance(status, str) else status]))
    os._exit(0)


def _die_with(connection):
    with suppress(OSError):
        connection.recv(1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    del sys.path[0]
    _serve(sys.argv[1])
