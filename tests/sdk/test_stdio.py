"""The shim, repair, replay and mock between real clients and servers."""

import os

import pytest
from conftest import CLIENTS, SERVERS, TAPLINE, assert_healthy, captures, run, tapline_json, visit, wrap

PAIRS = [
    ("py1", "py1"),
    ("py2", "py2"),
    ("py2", "py1"),
    ("ts1", "py1"),
    ("ts2", "py2"),
    ("py2", "ts2"),
    ("py1", "everything"),
    ("py2", "everything"),
    ("ts1", "everything"),
    ("ts2", "everything"),
]


@pytest.mark.parametrize(("client", "server"), PAIRS)
def test_a_session_is_the_same_wrapped_replayed_and_mocked(home, client, server):
    bare, _ = visit(client, *SERVERS[server])
    assert visit(client, *wrap(home), *SERVERS[server])[0] == bare
    recorded = captures(home)
    for capture in recorded:
        assert_healthy(capture)

    replayed = tapline_json("replay", recorded[0], "--yes")
    assert replayed["same"]
    assert "same" in [call["outcome"] for call in replayed["calls"] if call["call"].startswith("tools/call")]
    assert tapline_json("diff", recorded[0], replayed["capture"])["same"]

    mocked, _ = visit(client, TAPLINE, "mock", "--home", home, recorded[0])
    if client.startswith("ts"):
        # On a busy machine this SDK reads progress together with the result, and drops it.
        assert set(mocked.pop("progress")) <= set(bare.pop("progress"))
    assert mocked == bare


@pytest.mark.parametrize("era", ["py1", "py2"])
def test_a_changed_word_shows_as_exactly_that(home, era):
    visit(era, *wrap(home), *SERVERS[era])
    replayed = tapline_json("replay", captures(home)[0], "--yes", "--", *SERVERS[era], "reworded", status=1)
    [call] = [call for call in replayed["calls"] if call["outcome"] == "differs"]
    assert call["call"] == "tools/call price"
    assert {(change["old"], change["new"]) for change in call["changes"]} == {("plenty", "scarce")}


def test_a_print_is_flagged(home):
    visit("py1", *wrap(home), *SERVERS["py1"], "print")
    report = tapline_json("check", status=1)
    assert report["verdict"]["cause"] == "stray-text"
    assert "looking up kettle" in report["verdict"]["summary"]


def test_repair_rescues_a_client_that_hangs_on_glued_text(home):
    clean, _ = visit("py1", *SERVERS["py1"])
    run(*CLIENTS["py1"], *wrap(home), *SERVERS["py1"], "glue", status=1, env=os.environ | {"PATIENCE": "2"})
    assert tapline_json("check", status=1)["verdict"]["cause"] == "glued-text"

    assert visit("py1", *wrap(home, "--repair"), *SERVERS["py1"], "glue")[0] == clean
    cause = tapline_json("check", status=1)["findings"][0]
    assert cause["rule"] == "glued-text"
    assert "repaired" in cause["message"]
