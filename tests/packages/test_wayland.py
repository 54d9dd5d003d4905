"""The packaged window under a Wayland compositor, with no X display to fall back on."""

import subprocess
import time

from conftest import ROOT


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_the_window_opens_and_draws(machine, tapline):
    runtime = machine.home / "runtime"
    runtime.mkdir(mode=0o700)
    env = machine.env | {"XDG_RUNTIME_DIR": str(runtime), "WAYLAND_DISPLAY": "screen"}
    log = machine.home / "protocol.log"
    started = [
        subprocess.Popen(["weston", "--backend=headless-backend.so", "--use-pixman", "--socket=screen"], env=env)
    ]
    try:
        eventually((runtime / "screen").exists)
        with log.open("w") as protocol:
            words = [tapline, "open", ROOT / "captures/glued-reply.jsonl"]
            started.append(subprocess.Popen(words, env=env | {"WAYLAND_DEBUG": "1"}, stderr=protocol))

        def has_drawn():
            assert started[1].poll() is None, log.read_text()[-2000:]
            # The title names the capture once that has been read.
            return ".attach(wl_buffer" in log.read_text().partition('set_title("glued-reply.jsonl')[2]

        eventually(has_drawn)
    finally:
        for process in reversed(started):
            process.kill()
            process.wait()
