"""Tapline's blame hook: notes which line writes what to stdout, and changes nothing."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

LINES = 200
LINE_LENGTH = 1000
FRAMES = 20
SOURCE_LENGTH = 200
LARGEST_SOURCE_FILE = 16 << 20
# With its id, a piece must fit in one write that no other process can cut into.
PIECE = 4000 if sys.platform == "linux" else 480
# How many milliseconds to wait for a shim that has stopped reading.
PATIENCE = 1000
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
STARTED = time.time()

# The server may replace these, as gevent does.
real_write = os.write
real_sleep = time.sleep
# The source lines that have been looked up, by file and number.
sources: dict[tuple[str, int], str] = {}
# The last note found no room, so the next one does not wait for any.
is_shim_stuck = False
# The start of what a text stream has been given and has not yet passed to its buffer.
buffered: list[str] = []


def package_of(file: str) -> str | None:
    parts = file.replace("\\", "/").split("/")
    inside = [name for folder, name in zip(parts, parts[1:]) if folder in PACKAGE_FOLDERS]
    return inside[-1] if inside else None


def origin() -> list[dict[str, Any]]:
    """The calling frames, innermost first, without the standard library's."""
    stack: list[tuple[FrameType, str | None]] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        package = package_of(file)
        is_standard = file.startswith((STANDARD_LIBRARY, "<frozen")) and not package
        if frame.f_globals is not globals() and not is_standard:
            stack.append((frame, package))
        frame = frame.f_back
    # Under uvx or -m the server is itself an installed package: the one that was started.
    started = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    is_launcher = not started.endswith(".py") or package_of(started)
    server = next((package for _, package in reversed(stack) if package), None)
    if not is_launcher or any(not package for _, package in stack[:-1]):
        server = None
    own = [package == server for _, package in stack]
    return [
        {
            "file": frame.f_code.co_filename,
            "line": frame.f_lineno or 0,
            "function": frame.f_code.co_name,
            "own": own[index],
        }
        for index, (frame, _) in enumerate(stack)
        if index < FRAMES or (own[index] and not any(own[:index]))
    ]


def read_source(file: str, number: int) -> str:
    """A line of a file, or nothing if the file may differ from the code that runs."""
    if not os.path.isabs(file) or not os.path.isfile(file):
        return ""
    status = os.stat(file)
    if status.st_mtime > STARTED or status.st_size > LARGEST_SOURCE_FILE:
        return ""
    with open(file, "rb") as source:
        lines = source.read().splitlines()
    if not 1 <= number <= len(lines):
        return ""
    line = lines[number - 1].decode("utf-8", "replace").lstrip("\ufeff").strip()
    if len(line) <= SOURCE_LENGTH:
        return line
    # Cut between words: half a secret would not be recognised and masked.
    start = line[:SOURCE_LENGTH].rpartition(" ")[0]
    return start + " \u2026" if start else ""


def add_source(frames: list[dict[str, Any]]) -> None:
    """Adds its line's text to the frame that findings point at."""
    own = [frame for frame in frames if frame["own"]]
    outside_packages = [frame for frame in frames if not package_of(frame["file"])]
    frame = (own or outside_packages or frames)[0]
    place = (frame["file"], frame["line"])
    if place not in sources:
        sources[place] = read_source(*place)
    if sources[place]:
        frame["source"] = sources[place]


def open_inbox() -> int:
    """Fails at once if the shim is gone."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # os.open cannot share a file that is deleted when the shim closes it.
        append_data = 4
        share_all = 7
        handle = _winapi.CreateFile(inbox, append_data, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    else:
        return os.open(inbox, os.O_WRONLY | os.O_NONBLOCK)


def write_piece(descriptor: int, piece: bytes) -> None:
    global is_shim_stuck
    for _ in range(PATIENCE):
        try:
            real_write(descriptor, piece)
        except BlockingIOError:
            if is_shim_stuck:
                break
            real_sleep(0.001)
        else:
            is_shim_stuck = False
            return
    is_shim_stuck = True
    raise TimeoutError


def send(message: bytes) -> None:
    """Sends a note in the pieces that the shim expects."""
    note_id = os.urandom(8).hex().encode()
    descriptor = open_inbox()
    try:
        for start in range(0, len(message), PIECE):
            end = start + PIECE
            mark = b" +" if end < len(message) else b" ."
            write_piece(descriptor, note_id + mark + message[start:end] + b"\n")
    finally:
        os.close(descriptor)


def note(data: Any, layer: str) -> None:
    is_text = isinstance(data, str)
    head, tail = data[:80], data[-80:]
    if not is_text:
        head, tail = bytes(head).decode("latin-1"), bytes(tail).decode("latin-1")
    if layer == "buffer" and buffered and head.replace("\r", "").startswith(buffered[0]):
        buffered.clear()
        return
    if layer == "text" and head and not buffered:
        buffered.append("".join(head.replace("\r", "")[:20].encode("ascii", "replace").decode().split("?")[:1]))
    if not head or (head.startswith("{") and '"jsonrpc"' in head + tail):
        return
    import json

    text = data if is_text else bytes(data).decode("utf-8", "replace")
    lines = text.encode("utf-8", "replace").decode().split("\n", LINES)[: LINES + 1]
    written = "\n".join(line[:LINE_LENGTH] for line in lines)
    frames = origin()
    if frames:
        quietly(add_source, frames)
        send(json.dumps({"event": "write", "written": written, "origin": frames}).encode())


def quietly(action: Callable[..., None], *arguments: object) -> None:
    try:
        action(*arguments)
    except Exception:  # noqa: BLE001, S110 - no failure of the hook's may reach the server
        pass


def watch(stream: Any, layer: str) -> None:
    if "write" in vars(stream) or stream.fileno() != 1:
        return
    write = stream.write

    def noting_write(data: Any) -> Any:
        quietly(note, data, layer)
        return write(data)

    stream.write = noting_write


def watch_new_text_streams() -> None:
    """Servers wrap stdout anew to set its encoding. An import is the nearest moment to notice."""

    def on_event(event: str, _arguments: tuple[object, ...]) -> None:
        if event in ("import", "exec", "open") and sys.stdout is not sys.__stdout__:
            quietly(watch, sys.stdout, "text")

    sys.addaudithook(on_event)


def noting_os_write(descriptor: int, data: Any, /) -> int:
    if descriptor == 1:
        quietly(note, data, "descriptor")
    return real_write(descriptor, data)


def run_the_hidden_sitecustomize() -> None:
    """This file stands in front of any sitecustomize that the user has."""
    here, this = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


inbox = os.environ.get("TAPLINE_BLAME", "")
if inbox:
    quietly(watch, sys.stdout, "text")
    quietly(watch, getattr(sys.stdout, "buffer", None), "buffer")
    quietly(watch_new_text_streams)
    os.write = noting_os_write
run_the_hidden_sitecustomize()
