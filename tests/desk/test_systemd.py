"""The units, and the installer into a folder of its own."""

import ensurepip
import getpass
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from edge.config import Config, load_config
from edge.daemon.doctor import examine_desk
from edge.daemon.sandbox import Sandbox
from edge.mqtt.sealing import ConsoleKey
from tests.support.feeder import Feeder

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


def test_the_udev_rules_leave_a_scanner_in_its_own_group():
    rules = [line for line in (SYSTEMD / "77-inkgate.rules").read_text().splitlines() if "libsane_matched" in line]
    assert not [rule for rule in rules if re.search(r"\b(GROUP|OWNER|MODE):?=", rule)]
    assert any("setfacl -m g:scanner:rw" in rule for rule in rules)


def test_the_unit_allows_each_kind_of_serial_port(tmp_path, monkeypatch):
    """/dev/null, whose major number is 1, plays the port."""
    monkeypatch.setattr("edge.daemon.sandbox.DRIVERS", tmp_path / "devices")
    sandbox = Sandbox((SYSTEMD / "inkgate-desk.service").read_text())
    barred = []
    for driver in ("ttyS", "ttyAMA", "ttyACM", "ttyUSB", "ttymxc"):
        (tmp_path / "devices").write_text(f"Character devices:\n  1 {driver}\n  4 tty\n\nBlock devices:\n  1 ttyS\n")
        if list(sandbox.missing_lines([Path("/dev/null")], [Path("/var/lib/inkgate"), Path("/srv/inkgate/inbox")])):
            barred.append(driver)
    assert barred == ["ttymxc"]


def test_doctor_names_the_lines_that_the_service_lacks(data, tmp_path, monkeypatch):
    shown = tmp_path / "shown"
    unit = (SYSTEMD / "inkgate-desk.service").read_text() + f"PrivateTmp=no\nReadWritePaths={data}\n"
    unit = unit.replace("PrivateTmp=yes\n", "")
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\ncat {shown}\n")
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr("edge.daemon.checks.data.check_shipped_models", lambda _: "not looked at")
    config = Config(data=data, camera={"device": "/dev/null"}, folder={"path": "/home/scans/inbox"})

    def finding(text):
        shown.write_text(text)
        return {result.check: result for result in examine_desk(config)}.get("sandbox")

    assert finding("User=\nDevicePolicy=auto\n") is None
    unit = unit.replace("User=inkgate", f"User={getpass.getuser()}")
    barred = finding(unit)
    lines = barred.detail.partition("[Service]: ")[2].split("; ")
    assert barred.result == "FAIL"
    assert lines == ["DeviceAllow=/dev/null rw", "ProtectHome=read-only", "ReadWritePaths=/home/scans/inbox"]
    assert finding(unit + "\n".join(lines)).result == "ok"


@pytest.mark.parametrize("on_usb", ["brother5:bus1;dev3", None])
def test_the_installer_takes_the_scanner_on_usb_and_never_one_on_the_network(tmp_path, monkeypatch, on_usb):
    office = ["pixma:MX920_192.0.2.9", "escl:https://192.0.2.7:443"]
    Feeder(tmp_path, monkeypatch).plug(*office, on_usb or "v4l:/dev/video0")
    settings = Path(shutil.copy(SYSTEMD / "desk.toml", tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(SYSTEMD.parent))
    said = subprocess.check_output([SYSTEMD / "find-devices.sh", settings, sys.executable], text=True)
    scanner = load_config(settings, tmp_path / "data").scanner
    assert (scanner and scanner.device) == on_usb
    assert (office[0] in said) == (not on_usb)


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


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="the installer gives files to other users, which only root may")
PYTHON = Path(sys.executable).resolve()
SYSTEM_PYTHON = Path("/usr/bin/python3")
with_shared_python = pytest.mark.skipif(
    PYTHON.parts[1] in ("home", "root", "tmp"), reason="the installer refuses a Python that the services cannot reach"
)


def run_installer(bundle, root, python, *roles):
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DESTDIR": str(root), "PYTHON": str(python)}
    return subprocess.run([bundle / "install.sh", *roles], env=environment, capture_output=True, text=True)


@as_root
@pytest.mark.parametrize(
    ("version", "place", "complaint"),
    [
        ("3.11", "/usr/bin/python3.11", "is not Python 3.14"),
        ("3.15", "/usr/bin/python3.15", "is not Python 3.14"),
        ("3.14", "/home/pi/.local/bin/python3.14", "sandbox hides /home/pi/"),
        ("3.14", "/root/.pyenv/bin/python3.14", "sandbox hides /root/"),
        ("3.14", "/opt/out-of-reach/python3.14", "users may not run /opt/out-of-reach/"),
    ],
)
def test_the_installer_refuses_a_python_that_the_services_cannot_use(tmp_path, version, place, complaint):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\ncase "$*" in *version_info*) echo {version} ;; *) echo {place} ;; esac\n')
    python.chmod(0o755)
    done = run_installer(SYSTEMD, tmp_path / "root", python)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert not (tmp_path / "root").exists()


@as_root
@with_shared_python
@pytest.mark.skipif(not SYSTEM_PYTHON.exists(), reason="needs the system's own Python")
def test_an_upgrade_moves_a_desk_from_the_systems_python_and_then_remembers_the_new_one(tmp_path):
    root = tmp_path / "root"
    opt = root / "opt/inkgate"
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", opt / "releases/old"], check=True)
    (opt / "current").symlink_to("releases/old")
    kept = {"etc/inkgate/desk.toml": "mine", "var/lib/inkgate/inkgate.db": "people"}
    for name, text in (kept | {"etc/passwd": "root:x:0:0::/root:/bin/sh\n"}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    assert run_installer(bundle_of(tmp_path, 1), root, PYTHON).returncode == 0
    assert (opt / "previous/bin/python").resolve() == SYSTEM_PYTHON.resolve()
    assert run_installer(bundle_of(tmp_path, 2), root, python="").returncode == 0
    assert (opt / "current/bin/python").resolve() == PYTHON
    assert subprocess.check_output([opt / "current/bin/inkgate"], env={}) == b"2\n"
    assert {name: (root / name).read_text() for name in kept} == kept


@as_root
@with_shared_python
def test_an_offline_upgrade_keeps_data_and_settings_and_a_bad_one_changes_nothing(tmp_path, capfd):
    root, clean = tmp_path / "root", {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    (tmp_path / "dpkg-query").symlink_to("/bin/false")  # no package is installed
    clean["PATH"] = f"{tmp_path}:{clean['PATH']}"
    (root / "etc").mkdir(parents=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")

    def install(bundle, *roles):
        environment = clean | {"DESTDIR": str(root), "PYTHON": str(PYTHON)}
        code = subprocess.run([bundle / "install.sh", *roles], env=environment).returncode
        return code, int(subprocess.check_output([root / "opt/inkgate/current/bin/inkgate"], env=clean))

    assert install(bundle_of(tmp_path, 1)) == (0, 1)
    assert "sane-airscan ipp-usb" in capfd.readouterr().out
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
    assert "ipp-usb" not in capfd.readouterr().out
    assert ((data / "inkgate.db").read_text(), config.read_text()) == ("people", "mine")
    assert ConsoleKey(key_file).read() == key
    assert (data / "before-restore-1").stat().st_uid == data.stat().st_uid
    assert {link.name for link in root.glob("etc/systemd/system/multi-user.target.wants/*")} == set(UNITS)
    assert len(list(root.glob("opt/inkgate/releases/*"))) == 2
