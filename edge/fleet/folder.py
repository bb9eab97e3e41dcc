"""The fleet folder: the authority, the plan, and a folder to copy to each broker, desk and dashboard."""

import fcntl
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge.errors import InkgateError
from edge.fleet import mosquitto
from edge.fleet.authority import Authority, Credentials
from edge.fleet.plan import CENTRAL, BrokerPlan, FleetPlan, Member
from edge.mqtt.messages import complaint
from edge.mqtt.settings import BUNDLE_FILE
from edge.mqtt.topics import label

PLAN_FILE = "fleet.json"


def _toml(table: dict[str, object]) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())


class Fleet:
    """Changes take effect on disk with `save`."""

    def __init__(self, folder: Path, plan: FleetPlan, authority: Authority) -> None:
        self.folder, self.plan, self.authority = folder, plan, authority
        self._files: dict[Path, bytes] = {}
        self._obsolete: list[Path] = []
        self.changed: list[Path] = []
        """The folders that must be copied to their machines again."""

    def keep(self, folder: Path, stem: str, credentials: Credentials) -> None:
        self._files[folder / f"{stem}.crt"], self._files[folder / f"{stem}.key"] = credentials.pem()

    def add(self, member: Member) -> None:
        if any(other.title.lower() == member.title.lower() for other in self.plan.active()):
            raise InkgateError(f"{member.title} is in the fleet already: revoke it first to give it a new certificate")
        member.identity = f"{member.role}.{member.title.replace('/', '.')}"[:55] + f".{secrets.token_hex(4)}"
        credentials = self.authority.issue(member.identity)
        member.serial = f"{credentials.certificate.serial_number:x}"
        member.expires = credentials.certificate.not_valid_after_utc.date().isoformat()
        self.keep(member.folder, "own", credentials)
        self.plan.members.append(member)

    def add_broker(self, name: str, broker: BrokerPlan) -> None:
        if name in self.plan.brokers:
            raise InkgateError(f"There is a broker {name} already")
        if taken := {*broker.sites} & {site for other in self.plan.brokers.values() for site in other.sites}:
            raise InkgateError(f"The site {min(taken)} has a broker already")
        if name != CENTRAL:
            if not broker.sites:
                raise InkgateError("Name the sites that this broker serves")
            self.add(Member(role="bridge", name=name, sites=broker.sites))
        self.plan.brokers[name] = broker
        self.keep(Path("brokers", label(name)), "server", self.authority.issue(f"broker.{name}", broker.hosts))

    def add_console(self, host: str | None = None) -> None:
        """With a host, it gets a certificate for its web pages and listens on every interface."""
        member = Member(role="console", name="console")
        self.add(member)
        web: dict[str, object] = {}
        if host:
            hosts = BrokerPlan(hosts=[host], installed_at="/").hosts
            self.keep(member.folder, "web", self.authority.issue("console pages", hosts))
            web = {"host": "0.0.0.0", "certificate": "web.crt", "key": "web.key"}
        self._files[member.folder / "console.toml"] = f'{_toml(web)}\n[mqtt]\nbundle = "."\n'.lstrip().encode()

    def revoke(self, title: str) -> None:
        """A revoked broker's sites move to the central broker, until another is added for them."""
        member = next((member for member in self.plan.active() if member.title == title), None)
        if not member:
            raise InkgateError(f"{title} is not in the fleet: see `inkgate fleet list`")
        member.revoked = True
        self._obsolete.append(member.folder)
        if member.role == "bridge":
            del self.plan.brokers[member.name]

    def _derive(self) -> None:
        plan, files, authority = self.plan, self._files, self.authority.own.pem()[0]
        revoked = [int(member.serial, 16) for member in plan.members if member.revoked]
        for name in plan.brokers:
            folder = Path("brokers", name)
            files[folder / "ca.crt"] = authority
            files[folder / "mosquitto.conf"] = mosquitto.config(plan, name).encode()
            files[folder / "mosquitto-2.1.conf"] = mosquitto.config(plan, name, acl_by_plugin=True).encode()
            files[folder / "acl"] = mosquitto.acl(plan, name).encode()
            if self._obsolete or not (self.folder / folder / "revoked.pem").exists():
                files[folder / "revoked.pem"] = self.authority.revocation_list(revoked)
        for member in plan.active():
            broker = plan.brokers[plan.broker_of(member)]
            table: dict[str, object] = {"host": broker.hosts[0], "port": broker.port}
            if member.role == "desk":
                table |= {**member.address._asdict(), "fleet": True, "home_assistant": plan.home_assistant}
            if member.role != "bridge":
                files[member.folder / "ca.crt"], files[member.folder / BUNDLE_FILE] = authority, _toml(table).encode()
        files[Path(PLAN_FILE)] = plan.model_dump_json(indent=1).encode()  # last: a command cut short can be repeated

    def save(self) -> None:
        self._derive()
        for folder in self._obsolete:
            shutil.rmtree(self.folder / folder, ignore_errors=True)
        for relative, content in self._files.items():
            path = self.folder / relative
            if path.exists() and path.read_bytes() == content:
                continue
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_name(f"{path.name}.new")
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(path)
            if relative.parent.name not in ("", "authority") and path.parent not in self.changed:
                self.changed.append(path.parent)


@contextmanager
def editing(folder: Path, central: dict[str, Any] | None = None) -> Iterator[Fleet]:
    """Open the fleet, or create it with these settings of its `central` broker, and save it afterwards."""
    try:
        if central:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise InkgateError(f"{folder} is not empty")
            folder.chmod(0o700)
        elif not (folder / PLAN_FILE).exists():
            raise InkgateError(f"{folder} holds no fleet: run `inkgate fleet init`, or name the folder with --fleet")
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            fleet = _created(folder, BrokerPlan(**central)) if central else _loaded(folder)
            yield fleet
            fleet.save()
        finally:
            os.close(lock)
    except ValidationError as error:
        raise InkgateError(complaint(error)) from None
    except OSError as error:
        raise InkgateError(f"Cannot use the fleet folder: {error}") from error


def _created(folder: Path, central: BrokerPlan) -> Fleet:
    fleet = Fleet(folder, FleetPlan(), Authority.create())
    fleet.keep(Path("authority"), "ca", fleet.authority.own)
    fleet.add_broker(CENTRAL, central)
    return fleet


def _loaded(folder: Path) -> Fleet:
    files = [(folder / "authority" / name).read_bytes() for name in ("ca.crt", "ca.key")]
    return Fleet(folder, FleetPlan.model_validate_json((folder / PLAN_FILE).read_bytes()), Authority.load(*files))
