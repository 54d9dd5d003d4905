"""Each way to install gives a Tapline that works, and that hosts can go on starting."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tarfile

import pytest


def with_uvx(machine):
    return ["uvx", "--from", *machine.files("*.whl"), "tapline"]


def with_pipx(machine):
    machine.run("pipx", "install", *machine.files("*.whl"))
    return ["tapline"]


def with_pip(machine):
    machine.run(sys.executable, "-m", "venv", "env")
    machine.run("env/bin/pip", "install", *machine.files("*.whl"))
    return ["env/bin/tapline"]


def with_npx(machine):
    return ["npx", "--yes", *[f"--package={file}" for file in machine.files("*.tgz")], "--", "tapline"]


def with_npm(machine):
    machine.run("npm", "install", "--global", *machine.files("*.tgz"))
    return ["tapline"]


@pytest.mark.parametrize("install", [with_uvx, with_pipx, with_pip, with_npx, with_npm])
def test_it_runs_and_an_attached_host_outlives_the_package(machine, install):
    tapline = install(machine)
    assert "glued-text" in machine.run(*tapline, "demo")
    assert "lists 1 tool" in machine.run(*tapline, "doctor", "--", "python3", "scale.py")
    assert machine.run(*tapline, "wrap", "--blame", "--", "python3", "scale.py", "--noisy", input="") == "warming up\n"
    assert "scale.py:17" in machine.run(*tapline, "check", status=1)

    config = machine.home / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"scale": {"command": "python3", "args": ["scale.py"]}}}))
    machine.run(*tapline, "attach", "scale", "--config", config)
    for folder in [".npm", ".cache", ".local/share", "lib", "env"]:
        shutil.rmtree(machine.home / folder, ignore_errors=True)

    entry = json.loads(config.read_text())["mcpServers"]["scale"]
    assert entry["command"] == str(machine.home / ".local/state/tapline/bin/tapline")
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call"})
    assert "1 kg" in machine.run(entry["command"], *entry["args"], input=request + "\n", env={"PATH": "/usr/bin:/bin"})


def test_the_launcher_passes_a_signal_on_and_names_a_missing_package(machine):
    with_npm(machine)
    words = ["tapline", "--", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(words, env=machine.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launcher:
        launcher.stdout.readline()
        launcher.terminate()
        assert launcher.wait(30) == -signal.SIGTERM

    shutil.rmtree(next(machine.home.glob("lib/node_modules/tapline-linux-*")))
    assert "is not installed" in machine.run("tapline", "ls", status=2)


def test_no_package_has_an_install_script_and_the_checksums_hold(machine):
    for file in machine.files("*.tgz"):
        with tarfile.open(file) as archive:
            assert "scripts" not in json.load(archive.extractfile("package/package.json"))
    subprocess.run(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=machine.packages, check=True)


def test_the_binary_needs_only_glibc_2_28(machine, tapline):
    needs = machine.run("objdump", "--private-headers", tapline)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 28
    for library in re.findall(r"NEEDED\s+(\S+)", needs):
        assert re.match(r"(lib(c|m|dl|pthread|rt|util)\.so|ld-linux)", library)
    assert "no display" in machine.run(tapline, "open", status=2)
