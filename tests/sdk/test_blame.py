"""--blame names the line, for every kind of write and launcher."""

import json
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
