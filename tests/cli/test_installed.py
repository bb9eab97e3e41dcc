import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from edge.verdict import KINDS
from tests.support.signers import genuine

PROJECT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_outside_the_checkout_judges_and_leaves_home_empty(tmp_path, origin):
    if origin == "git" and not (PROJECT / ".git").exists():
        pytest.skip("this copy of the project is not a git checkout")
    source = f"git+{PROJECT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, PROJECT)
        [source] = tmp_path.glob("*.whl")
    site, home = tmp_path / "site", tmp_path / "home"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source)
    home.mkdir()
    for attempt in range(2):
        (tmp_path / f"{attempt}.png").write_bytes(genuine(1, attempt))
    # -S skips the editable install, so that only the dependencies come from this environment.
    python = [sys.executable, "-S"]
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    options = {"cwd": tmp_path, "env": {"HOME": str(home), "PYTHONPATH": paths}}
    run(*python, site / "bin/inkgate", "enroll", "--data", "data", "c-1", "0.png", **options)
    checked = run(
        *python, site / "bin/inkgate", "check", "--json", "--data", "data", "--claim", "c-1", "1.png", **options
    )
    assert json.loads(checked)["verdict"] == "match"
    script = (
        f"import sys, edge.api as a; [a.Inkgate('data').check('1.png', kind=k) for k in {KINDS}]; print(*sys.modules)"
    )
    assert not {"torch", "scipy"} & set(run(*python, "-c", script, **options).split())
    assert list(home.iterdir()) == []
