"""The doctor on healthy servers and on silent ones."""

import os

import pytest
from conftest import PEERS, PY1, SERVERS, tapline_json


@pytest.mark.parametrize(("server", "is_modern"), [("py1", False), ("py2", True), ("ts2", True), ("everything", False)])
def test_a_healthy_server_is_clean_and_its_revisions_are_found(server, is_modern):
    report = tapline_json("doctor", "--", *SERVERS[server])
    assert report["verdict"]["status"] == "ok", report
    assert "2025-06-18" in report["revisions"]
    assert ("2026-07-28" in report["revisions"]) == is_modern


@pytest.mark.parametrize(
    ("reason", "cause", "words"),
    [
        ("unflushed", "unflushed-output", "flush"),
        ("headers", "content-length-framing", "Content-Length"),
        ("probe", "probe-failure", "no probe"),
        ("environment", "server-silent", "SHOP_REGION"),
        ("stuck", "server-silent", "blocks before"),
    ],
)
def test_silent_servers_are_told_apart(reason, cause, words):
    environment = {name: os.environ[name] for name in ("PATH", "TAPLINE_HOME")} | {"SHOP_REGION": "eu"}
    server = [PY1, PEERS / "server_silent.py", reason]
    report = tapline_json("doctor", "--timeout", "8", "--", *server, status=1, env=environment)
    assert report["verdict"]["cause"] == cause, report
    assert words in report["findings"][0]["message"] + report["findings"][0]["fix"]


def test_a_tool_is_called_only_when_asked_and_its_print_is_blamed():
    assert tapline_json("doctor", "--", *SERVERS["py1"], "glue")["verdict"]["status"] == "ok"
    call = ["--call", "price", "--args", '{"item": "cup"}']
    cause = tapline_json("doctor", *call, "--", *SERVERS["py1"], "glue", status=1)["findings"][0]
    assert cause["rule"] == "glued-text"
    assert cause["origin"][0]["function"] == "price"
