"""The package works away from its checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.slow


def run(*words, **options):
    result = subprocess.run([*map(str, words)], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install(source, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    # Dependencies are lent through the path, which leaves the checkout's editable install inactive.
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}}
    assert str(tmp_path) in run(python, "-c", "import inference; print(inference.__file__)", **place)
    printed = json.loads(run(python.with_name("hawkdove"), "demo", "--json", **place))
    assert printed["agents"][-1]["agent"] == "strong_hawk"
    assert (tmp_path / "hawkdove-demo.png").read_bytes().startswith(b"\x89PNG")
