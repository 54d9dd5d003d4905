"""The packages in $TAPLINE_PACKAGES, on a machine with no Rust, no display and an empty home."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Machine:
    def __init__(self, home):
        self.home = home
        self.packages = Path(os.environ["TAPLINE_PACKAGES"]).resolve()
        folders = [home / "bin", Path(sys.executable).parent, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(home),
            "PATH": os.pathsep.join(map(str, folders)),
            # An install that wants anything from the network fails.
            "UV_OFFLINE": "1",
            "PIP_NO_INDEX": "1",
            "npm_config_offline": "true",
            "npm_config_prefix": str(home),
            "PIPX_BIN_DIR": str(home / "bin"),
        }
        assert not shutil.which("cargo", path=self.env["PATH"])

    def files(self, pattern):
        return sorted(map(str, self.packages.glob(pattern)))

    def run(self, *words, status=0, env=None, **options):
        environment = self.env | (env or {})
        ran = subprocess.run(
            words, check=False, cwd=self.home, env=environment, capture_output=True, text=True, timeout=180, **options
        )
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr


@pytest.fixture
def machine(tmp_path):
    shutil.copy(Path(__file__).with_name("scale.py"), tmp_path)
    return Machine(tmp_path)


@pytest.fixture
def tapline(machine):
    """The binary from the plain archive."""
    shutil.unpack_archive(machine.files("*.tar.gz")[0], machine.home / "unpacked")
    return str(next(machine.home.glob("unpacked/*/tapline")))
