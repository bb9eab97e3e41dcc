import json
import os
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

import pytest

from edge.verdict import KINDS
from tests.support.signers import genuine

PROJECT = Path(__file__).parents[2]
APPLICATION = f"""
import sys

import models
from edge.api import Inkgate
from edge.inference import SHIPPED

for kind in {KINDS}:
    Inkgate("data").check("1.png", kind=kind)
print(models.OWNER, SHIPPED, *sys.modules, sep="\\n")
"""


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(origin, folder):
    """Install the project into `folder`/site, and return the folders that Python must then search."""
    site = folder / "site"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, PROJECT)
        source = list(folder.glob("*.whl"))
    elif origin == "git":
        source = [f"git+{PROJECT.as_uri()}"]
    else:
        source = ["--editable", PROJECT]
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, *source)
    return [site, *(line for file in site.glob("*.pth") for line in file.read_text().splitlines())]


@pytest.mark.parametrize("origin", ["wheel", "git", "editable"])
def test_an_install_judges_beside_an_applications_own_models_and_leaves_home_empty(tmp_path, origin):
    if origin == "git" and not (PROJECT / ".git").exists():
        pytest.skip("this copy of the project is not a git checkout")
    installed = install(origin, tmp_path)
    site, home = tmp_path / "site", tmp_path / "home"
    home.mkdir()
    for attempt in range(2):
        (tmp_path / f"{attempt}.png").write_bytes(genuine(1, attempt))
    (tmp_path / "models.py").write_text("OWNER = 'the application'")
    # -S skips this environment's own install, so that only the dependencies come from it.
    python = [sys.executable, "-S"]
    inkgate = [*python, site / "bin/inkgate"]
    paths = os.pathsep.join(map(str, [tmp_path, *installed, sysconfig.get_path("purelib")]))
    options = {"cwd": tmp_path, "env": {"HOME": str(home), "PYTHONPATH": paths}}

    [distribution] = distributions(path=[str(site)])
    assert run(*inkgate, "--version", **options) == f"inkgate {distribution.version}\n"
    run(*inkgate, "enroll", "--data", "data", "c-1", "0.png", **options)
    checked = run(*inkgate, "check", "--json", "--data", "data", "--claim", "c-1", "1.png", **options)
    assert json.loads(checked)["verdict"] == "match"
    owner, shipped, *modules = run(*python, "-c", APPLICATION, **options).splitlines()
    assert owner == "the application"
    assert Path(shipped) == (PROJECT / "models" if origin == "editable" else site / "edge/models").resolve()
    assert not {"torch", "scipy"} & set(modules)
    assert not (site / "models").exists()
    assert not (site / "edge/models/training").exists()
    assert list(home.iterdir()) == []
