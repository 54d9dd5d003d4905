"""Runs the built binary against the official SDKs. `install` puts them in place first."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent.resolve()
TAPLINE = os.environ.get("TAPLINE", str(HERE.parents[1] / "target/debug/tapline"))
PY1, PY2 = (str(HERE / f"{name}.venv/bin/python") for name in ("py1", "py2"))
PEERS = HERE / "peers"
CLIENTS = {
    "py1": [PY1, PEERS / "client_py1.py"],
    "py2": [PY2, PEERS / "client_py2.py"],
    "ts1": ["node", PEERS / "client_ts.js", "1"],
    "ts2": ["node", PEERS / "client_ts.js", "2"],
}
SERVERS = {
    "py1": [PY1, PEERS / "server_py1.py"],
    "py2": [PY2, PEERS / "server_py2.py"],
    "ts2": ["node", PEERS / "server_ts.js"],
    "everything": ["node", HERE / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"],
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TAPLINE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def deadline():
    """Fails a test that hangs, whatever it waits for."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(600)
    yield
    signal.alarm(0)


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def tapline_json(command, *arguments, status=0, **options):
    return json.loads(run(TAPLINE, command, "--format", "json", *arguments, status=status, **options))


def visit(client, *target, **options):
    """What the client learned, and when its progress came."""
    seen = json.loads(run(*CLIENTS[client], *target, **options))
    return seen, seen.pop("progress_times")


def wrap(home, *options):
    return [TAPLINE, "wrap", "--home", home, *options, "--"]


def captures(home):
    return sorted((home / "captures").iterdir(), key=lambda path: path.stat().st_size, reverse=True)


def assert_healthy(capture):
    report = tapline_json("check", capture)
    assert report["verdict"]["status"] == "ok", report


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def first_line(process):
    is_ready, _, _ = select.select([process.stdout], [], [], 120)
    assert is_ready, "it printed nothing"
    return process.stdout.readline().strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(port, *command):
    with started(*command):
        for _ in range(600):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=120):
                break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def proxy(url, capture, **options):
    with started(TAPLINE, "proxy", url, "-o", capture, stdout=subprocess.PIPE, **options) as process:
        yield first_line(process)
