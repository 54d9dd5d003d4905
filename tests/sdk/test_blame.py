"""--blame names the line, for every kind of write and launcher."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from conftest import HERE, PEERS, PY1, SERVERS, TAPLINE, captures, tapline_json, visit, wrap

UV = HERE / "py1.venv/bin/uv"
PYTHON_WRITES = """\
import logging, os, sys
print("by", "print", flush=True)
logging.basicConfig(stream=sys.stdout, level="INFO")
logging.info("by logging")
sys.stdout.buffer.write(b"by the buffer\\n"); sys.stdout.flush()
os.write(1, b"by the descriptor\\n")
"""
NODE_WRITES = """\
const fs = require("fs");
console.log("by console.log");
process.stdout.write("by the stream\\n");
fs.writeSync(1, "by fs\\n");
"""


def blamed(report, file):
    """For each line of the file that is blamed, the finding's message."""
    lines = {}
    for finding in report["findings"]:
        for frame in finding.get("origin", []):
            if frame["file"] == str(file) and f"{file.name}:{frame['line']}" in finding["message"]:
                lines[frame["line"]] = finding["message"]
    return lines


def assert_each_write_is_blamed(report, file):
    writes = {number: re.search(r'"(by[^"\\]*)', line) for number, line in enumerate(file.read_text().split("\n"), 1)}
    expected = {number: found[1] for number, found in writes.items() if found}
    lines = blamed(report, file)
    assert lines.keys() >= expected.keys(), report
    assert all(words in lines[number] for number, words in expected.items()), lines


def check_text():
    return subprocess.run([TAPLINE, "check"], capture_output=True, text=True, check=False).stdout


def notes(home):
    records = map(json.loads, captures(home)[0].read_text().splitlines())
    return [record for record in records if record.get("event") == "write"]


def script(folder, runtime, python, node):
    """Writes the source for this runtime, and returns the command that runs it."""
    file = folder / ("shop.py" if runtime == "python" else "shop.cjs")
    file.write_text(python if runtime == "python" else node)
    return [PY1 if runtime == "python" else "node", file]


each_runtime = pytest.mark.parametrize("runtime", ["python", "node"])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my server").mkdir()
    return tmp_path / "my server"


@pytest.mark.parametrize("launcher", [[PY1], [UV, "run", "--no-project", "--offline", "--python", PY1]])
def test_python(folder, launcher):
    file = folder / "shop.py"
    file.write_text(PYTHON_WRITES + (PEERS / "server_py1.py").read_text())
    visit("py1", *wrap(folder / "home dir", "--blame"), *launcher, file, "print")
    report = tapline_json("check", captures(folder / "home dir")[0], status=1)
    assert_each_write_is_blamed(report, file)
    assert any("looking up" in message for message in blamed(report, file).values())


def test_python_installed_by_uvx(folder, home):
    wheel = folder / "noisy-1.0-py3-none-any.whl"
    files = {
        "noisy.py": "def main():\n    print('by print')\n",
        "noisy-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: noisy\nVersion: 1.0\n",
        "noisy-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "noisy-1.0.dist-info/entry_points.txt": "[console_scripts]\nnoisy = noisy:main\n",
        "noisy-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    uvx = [UV.with_name("uvx"), "--offline", "--no-cache", "--python", PY1, "--from", wheel, "noisy"]
    subprocess.run([*wrap(home, "--blame"), *uvx], input="", check=True)
    assert "noisy.py:2" in json.dumps(tapline_json("check", status=1))


def test_an_es_module_and_dotenv(home):
    visit("ts2", *wrap(home, "--blame"), *SERVERS["ts2"], "dotenv", "log", "stream", "fs", "named")
    report, file = tapline_json("check", captures(home)[0], status=1), Path(SERVERS["ts2"][1])
    assert_each_write_is_blamed(report, file)
    line = next(number for number, line in enumerate(file.read_text().split("\n"), 1) if "dotenv.config" in line)
    assert "dotenv" in blamed(report, file)[line]


@pytest.mark.parametrize("launcher", [["node", "index.js"], ["npm", "start", "--silent"], ["npx", "--offline", "."]])
def test_common_js(folder, home, launcher):
    (folder / "index.js").write_text("#!/usr/bin/env node\n" + NODE_WRITES)
    package = {"name": "noisy", "version": "1.0.0", "bin": "index.js", "scripts": {"start": "node index.js"}}
    (folder / "package.json").write_text(json.dumps(package))
    bare = subprocess.run(launcher, cwd=folder, input="", capture_output=True, check=True)
    hooked = subprocess.run([*wrap(home, "--blame"), *launcher], cwd=folder, input="", capture_output=True, check=True)
    assert hooked.stdout == bare.stdout
    assert_each_write_is_blamed(tapline_json("check", status=1), folder / "index.js")


def test_the_users_own_sitecustomize_still_runs(folder):
    (folder / "sitecustomize.py").write_text("import builtins; builtins.MARK = 7")
    command = [TAPLINE, "wrap", "--blame", "--home", folder, "--", PY1, "-c", "print(MARK)"]
    assert subprocess.check_output(command, env={"PYTHONPATH": str(folder)}, input=b"") == b"7\n"


@each_runtime
def test_the_line_is_quoted_as_it_was_when_it_ran(folder, home, runtime):
    command = script(folder, runtime, 'print("hello")  # as it ran\n', 'console.log("hello"); // as it ran\n')
    subprocess.run([*wrap(home, "--blame"), *command], input="", check=True)
    command[1].write_text("fixed since\n")
    assert "as it ran" in check_text()
    assert "fixed since" not in check_text()


@each_runtime
def test_a_file_edited_under_the_server_is_not_quoted(folder, home, runtime):
    python = 'import sys; print(file=sys.stderr); input(); print("hello")\n'
    node = 'console.error(); process.stdin.on("data", () => console.log("hello"));\n'
    command = script(folder, runtime, python, node)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*wrap(home, "--blame"), *command], **pipes) as shim:
        shim.stderr.readline()
        command[1].write_text("fixed since\n")
        later = command[1].stat().st_mtime + 1
        os.utime(command[1], (later, later))
        shim.communicate(b"\n")
    assert f"{command[1].name}:1" in check_text()
    assert "fixed since" not in check_text()


@each_runtime
def test_long_notes_from_several_processes_stay_whole(folder, home, runtime):
    python = 'for _ in range(40): print(("é" * 900 + "\\n") * 20, end="")\n'
    node = 'for (let n = 0; n < 40; n++) process.stdout.write(("é".repeat(900) + "\\n").repeat(20));\n'
    command = script(folder, runtime, python, node)
    # subprocess closes every descriptor but the first three.
    start_three = "import subprocess, sys; [p.wait() for p in [subprocess.Popen(sys.argv[1:]) for _ in range(3)]]"
    launcher = [PY1, "-c", start_three]
    subprocess.run([*wrap(home, "--blame"), *launcher, *command], input=b"", capture_output=True, check=True)
    assert [note["written"] for note in notes(home)].count(("é" * 900 + "\n") * 20) == 120


@each_runtime
def test_a_killed_shim_leaves_no_notes_and_stops_no_server(folder, home, runtime):
    python = 'import sys; print("api_key=" + sys.stdin.readline(), flush=True)\n'
    node = 'console.log("api_key=" + require("fs").readFileSync(0));\n'
    command = script(folder, runtime, python, node)
    names = ["TAPLINE_BLAME", "PYTHONPATH", "NODE_OPTIONS"]
    launcher = ["sh", "-c", f'printenv {" ".join(names)} >&2; head -n 1 | "$@"; exec cat', "sh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*wrap(home, "--blame", "--redact"), *launcher, *command], **pipes) as shim:
        shim.stdin.write(b"canary-4711\n")
        shim.stdin.flush()
        shim.stdout.readline()
        hooked = {name: shim.stderr.readline().decode().strip() for name in names}
        shim.kill()
    assert not [file for file in home.rglob("*") if file.is_file() and b"api_key=canary" in file.read_bytes()]

    inbox = Path(hooked["TAPLINE_BLAME"])
    assert inbox.is_fifo()
    orphan = subprocess.run(command, env=os.environ | hooked, input=b"x", capture_output=True, check=True, timeout=60)
    assert (orphan.stdout, orphan.stderr) == (b"api_key=x\n", b"")
    subprocess.run([TAPLINE, "prune", "--older-than", "30d"], check=True)
    assert not inbox.exists()
