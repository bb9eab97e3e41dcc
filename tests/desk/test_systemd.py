"""The units, and the installer into a folder of its own."""

import ensurepip
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from edge.mqtt.sealing import ConsoleKey

SYSTEMD = Path(__file__).parents[2] / "systemd"
UNITS = ["inkgate-desk.service", "inkgate-console.service"]

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")


@pytest.mark.parametrize("unit", UNITS)
def test_a_unit_is_valid_and_hardened(unit, tmp_path):
    text = (SYSTEMD / unit).read_text()
    (tmp_path / unit).write_text(text.replace("/opt/inkgate/current/bin/inkgate", "/bin/true"))
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", tmp_path / unit], capture_output=True
    )
    assert (verified.returncode, verified.stderr) == (0, b"")
    report = subprocess.check_output(["systemd-analyze", "security", "--offline=true", tmp_path / unit], text=True)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5
    assert re.search(r"(?s)Type=notify.*User=inkgate.*WatchdogSec=", text)
    assert "\nEnvironment=INKGATE_CONSOLE_KEY=/etc/inkgate/console.key\n" in text


def bundle_of(folder, version, examiner=""):
    """As bundle.sh makes it, with a tiny wheel in the place of Inkgate and its libraries."""
    bundle = shutil.copytree(SYSTEMD, folder / f"bundle-{version}")
    (bundle / "wheels").mkdir()
    folders = Path(ensurepip.__file__).parent / "_bundled", Path("/usr/share/python-wheels")
    shutil.copy(next(wheel for folder in folders for wheel in folder.glob("pip-*.whl")), bundle / "wheels")
    info = f"inkgate-{version}.dist-info"
    files = {
        "edge/inference.py": f"def main(): print({version})",
        "edge/daemon/examiner.py": examiner,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: inkgate\nVersion: {version}\nProvides-Extra: console\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\ninkgate = edge.inference:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(bundle / f"wheels/inkgate-{version}-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return bundle


@pytest.mark.skipif(os.geteuid() != 0, reason="the installer gives files to other users, which only root may")
def test_an_offline_upgrade_keeps_data_and_settings_and_a_bad_one_changes_nothing(tmp_path):
    root, clean = tmp_path / "root", {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    (root / "etc").mkdir(parents=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")

    def install(bundle, *roles):
        environment = clean | {"DESTDIR": str(root), "PYTHON": os.path.realpath(sys.executable)}
        code = subprocess.run([bundle / "install.sh", *roles], env=environment).returncode
        return code, int(subprocess.check_output([root / "opt/inkgate/current/bin/inkgate"], env=clean))

    assert install(bundle_of(tmp_path, 1)) == (0, 1)
    data, config = root / "var/lib/inkgate", root / "etc/inkgate/desk.toml"
    assert (data.stat().st_mode & 0o777, config.stat().st_mode & 0o777) == (0o700, 0o640)
    assert data.stat().st_uid != 0
    assert data.stat().st_gid == config.stat().st_gid
    key_file = root / "etc/inkgate/console.key"
    key = ConsoleKey(key_file).read()
    groups = [line.split(":") for line in (root / "etc/group").read_text().splitlines()]
    [readers] = [members for _, _, number, members in groups if int(number) == key_file.stat().st_gid]
    assert (key_file.stat().st_mode & 0o777, set(readers.split(","))) == (0o640, {"inkgate", "inkgate-console"})
    (data / "before-restore-1").mkdir(mode=0o700)
    (data / "inkgate.db").write_text("people")
    config.write_text("mine")

    assert install(bundle_of(tmp_path, 2, examiner="raise ImportError")) == (1, 1)
    assert install(bundle_of(tmp_path, 3), "console") == (0, 3)
    assert ((data / "inkgate.db").read_text(), config.read_text()) == ("people", "mine")
    assert ConsoleKey(key_file).read() == key
    assert (data / "before-restore-1").stat().st_uid == data.stat().st_uid
    assert {link.name for link in root.glob("etc/systemd/system/multi-user.target.wants/*")} == set(UNITS)
    assert len(list(root.glob("opt/inkgate/releases/*"))) == 2
