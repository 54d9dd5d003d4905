"""Tapline's blame hook: notes which line writes what to stdout, and changes nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

LINES = 200
LINE_LENGTH = 1000
FRAMES = 20
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

real_write = os.write
# The start of what a text stream has been given and has not yet passed to its buffer.
buffered: list[str] = []


def package_of(file: str) -> str | None:
    parts = file.replace("\\", "/").split("/")
    inside = [name for folder, name in zip(parts, parts[1:]) if folder in PACKAGE_FOLDERS]
    return inside[-1] if inside else None


def origin() -> list[dict[str, object]]:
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
        line = json.dumps({"event": "write", "written": written, "origin": frames})
        descriptor = os.open(notes, os.O_WRONLY | os.O_APPEND)
        try:
            real_write(descriptor, line.encode() + b"\n")
        finally:
            os.close(descriptor)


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


notes = os.environ.get("TAPLINE_BLAME", "")
if notes:
    quietly(watch, sys.stdout, "text")
    quietly(watch, getattr(sys.stdout, "buffer", None), "buffer")
    quietly(watch_new_text_streams)
    os.write = noting_os_write
run_the_hidden_sitecustomize()
