"""The step of action.yml, as a runner would start it."""

import json

from conftest import ROOT


def run_action(machine, tapline, status, **inputs):
    env = {"TAPLINE": tapline, "REPLAY": "", "OPTIONS": "", "SARIF": "out/log.sarif"} | inputs
    log = machine.run("bash", ROOT / "packaging/action", status=status, env=env)
    sarif = machine.home / "out/log.sarif"
    results = json.loads(sarif.read_text())["runs"][0]["results"] if sarif.exists() else None
    return log, results and [result["ruleId"] for result in results if result["level"] == "error"]


def test_the_doctor_fails_the_step_and_still_writes_its_alerts(machine, tapline):
    assert not run_action(machine, tapline, 0, SERVER="python3 'scale.py'")[1]

    log, errors = run_action(machine, tapline, 1, SERVER="python3 scale.py --noisy")
    assert errors == ["stray-text"]
    assert "warming up" in log

    run_action(machine, tapline, 0, SERVER="python3 scale.py --noisy", OPTIONS="--allow stray-text")


def test_a_replay_reports_its_difference_and_a_mistake_leaves_no_log(machine, tapline):
    machine.run(tapline, "call", "weigh", "-o", "good run.jsonl", "--", "python3", "scale.py")
    _, errors = run_action(machine, tapline, 1, REPLAY="good run.jsonl", SERVER="python3 scale.py --heavy")
    assert errors == ["replay-difference"]

    assert run_action(machine, tapline, 2, REPLAY="missing.jsonl", SERVER="python3 scale.py")[1] is None
