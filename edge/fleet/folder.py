"""The fleet folder: the authority, the plan, and a folder to copy to each broker, desk and dashboard."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import TypeAdapter, ValidationError

from edge.errors import InkgateError
from edge.fleet import mosquitto
from edge.fleet.authority import Authority, Credentials, PemFiles
from edge.fleet.plan import CENTRAL, BrokerPlan, FleetPlan, Host, Member
from edge.mqtt.messages import complaint
from edge.mqtt.settings import BUNDLE_FILE

PLAN_FILE = "fleet.json"
AUTHORITY_FOLDER = Path("authority")
LONGEST_IDENTITY = 64  # characters of a certificate's common name, by RFC 5280
IDENTITY_RANDOM_BYTES = 4


class Fleet:
    """A fleet that is being changed. Nothing is written before `save`."""

    def __init__(self, folder: Path, plan: FleetPlan, authority: Authority) -> None:
        self.folder = folder
        self.plan = plan
        self.authority = authority
        self.changed: list[Path] = []
        """After `save`, the folders that must be copied to their machines again."""
        self._files: dict[Path, bytes] = {}
        """What `save` will write, by its path from the fleet folder."""
        self._revoked_folders: list[Path] = []

    @classmethod
    def create(cls, folder: Path, central: BrokerPlan) -> Fleet:
        """A new fleet, with its authority and its central broker."""
        fleet = cls(folder, FleetPlan(), Authority.create())
        fleet._add_credentials(AUTHORITY_FOLDER, "ca", fleet.authority.own)
        fleet.add_broker(CENTRAL, central)
        return fleet

    @classmethod
    def load(cls, folder: Path) -> Fleet:
        """The fleet that was saved in this folder. Raises InkgateError if its plan or its authority is damaged."""
        try:
            plan = FleetPlan.model_validate_json((folder / PLAN_FILE).read_bytes())
        except ValidationError as error:
            raise InkgateError(f"{folder / PLAN_FILE} is damaged: {complaint(error)}") from None
        certificate = (folder / AUTHORITY_FOLDER / "ca.crt").read_bytes()
        key = (folder / AUTHORITY_FOLDER / "ca.key").read_bytes()
        try:
            authority = Authority.load(PemFiles(certificate, key))
        except (ValueError, TypeError) as error:  # the second is a key with a password
            raise InkgateError(f"The certificate or the key in {folder / AUTHORITY_FOLDER} is damaged") from error
        return cls(folder, plan, authority)

    def add(self, member: Member) -> None:
        """Issue a member's certificate, and put it into the plan. Raises InkgateError if its name is taken."""
        if any(other.title.lower() == member.title.lower() for other in self.plan.active()):
            raise InkgateError(f"{member.title} is in the fleet already: revoke it first to give it a new certificate")
        member.identity = _new_identity(member)
        credentials = self.authority.issue(member.identity)
        member.serial = f"{credentials.certificate.serial_number:x}"
        member.expires = credentials.certificate.not_valid_after_utc.date().isoformat()
        self._add_credentials(member.folder, "own", credentials)
        self.plan.members.append(member)

    def add_broker(self, name: str, broker: BrokerPlan) -> None:
        """Add a broker, bridged to the central one. Raises InkgateError if its name or one of its sites is taken."""
        if name in self.plan.brokers:
            raise InkgateError(f"There is a broker {name} already")
        served_sites = {site for other in self.plan.brokers.values() for site in other.sites}
        taken_sites = served_sites.intersection(broker.sites)
        if taken_sites:
            raise InkgateError(f"The site {min(taken_sites)} has a broker already")
        if name != CENTRAL:
            if not broker.sites:
                raise InkgateError("Name the sites that this broker serves")
            self.add(Member(role="bridge", name=name, sites=broker.sites))
        self.plan.brokers[name] = broker
        credentials = self.authority.issue(f"broker.{name}", broker.hosts)
        self._add_credentials(Path("brokers", name), "server", credentials)

    def add_console(self, host: str | None = None) -> None:
        """Add the console. With a host, it gets a certificate for its web pages and listens on every interface."""
        member = Member(role="console", name="console")
        self.add(member)
        config: dict[str, object] = {}
        if host:
            TypeAdapter(Host).validate_python(host)
            self._add_credentials(member.folder, "web", self.authority.issue("console pages", [host]))
            config = {"host": "0.0.0.0", "certificate": "web.crt", "key": "web.key"}
        config["mqtt"] = {"bundle": "."}
        self._files[member.folder / "console.toml"] = tomli_w.dumps(config).encode()

    def revoke(self, title: str) -> None:
        """Shut a member out, and delete its folder. Raises InkgateError if there is none of this title.

        A revoked broker's sites move to the central broker, until another is added for them.
        """
        members = {member.title: member for member in self.plan.active()}
        if title not in members:
            raise InkgateError(f"{title} is not in the fleet: see `inkgate fleet list`")
        member = members[title]
        member.revoked = True
        self._revoked_folders.append(member.folder)
        if member.role == "bridge":
            del self.plan.brokers[member.name]

    def save(self) -> None:
        """Derive every config and bundle from the plan, and write the files that differ."""
        for name in self.plan.brokers:
            self._add_broker_files(name)
        for member in self.plan.active():
            if member.role != "bridge":  # its files are its broker's
                self._add_bundle(member)
        # The plan goes last, so that a command that is cut short can be repeated.
        self._files[Path(PLAN_FILE)] = self.plan.model_dump_json(indent=1).encode()

        for folder in self._revoked_folders:
            shutil.rmtree(self.folder / folder, ignore_errors=True)
        kept_here = (self.folder, self.folder / AUTHORITY_FOLDER)
        for relative, content in self._files.items():
            path = self.folder / relative
            if path.exists() and path.read_bytes() == content:
                continue
            _write_private(path, content)
            if path.parent not in kept_here and path.parent not in self.changed:
                self.changed.append(path.parent)

    def _add_credentials(self, folder: Path, stem: str, credentials: Credentials) -> None:
        pem = credentials.pem()
        self._files[folder / f"{stem}.crt"] = pem.certificate
        self._files[folder / f"{stem}.key"] = pem.key

    def _add_broker_files(self, name: str) -> None:
        folder = Path("brokers", name)
        self._files[folder / "ca.crt"] = self.authority.own.pem().certificate
        self._files[folder / "mosquitto.conf"] = mosquitto.config(self.plan, name).encode()
        self._files[folder / "mosquitto-2.1.conf"] = mosquitto.config(self.plan, name, acl_by_plugin=True).encode()
        self._files[folder / "acl"] = mosquitto.acl(self.plan, name).encode()
        # Each signing gives other bytes, which would mark every broker as changed.
        if self._revoked_folders or not (self.folder / folder / "revoked.pem").exists():
            serials = [int(member.serial, 16) for member in self.plan.members if member.revoked]
            self._files[folder / "revoked.pem"] = self.authority.revocation_list(serials)

    def _add_bundle(self, member: Member) -> None:
        broker = self.plan.brokers[self.plan.broker_of(member)]
        table: dict[str, object] = {"host": broker.hosts[0], "port": broker.port}
        if member.role == "desk":
            table["site"] = member.address.site
            table["desk"] = member.address.desk
            table["fleet"] = True
            table["home_assistant"] = self.plan.home_assistant
        self._files[member.folder / "ca.crt"] = self.authority.own.pem().certificate
        self._files[member.folder / BUNDLE_FILE] = tomli_w.dumps(table).encode()


@contextmanager
def editing(folder: Path, central: dict[str, Any] | None = None) -> Iterator[Fleet]:
    """Open the fleet in a folder, and save it when the block ends without an error. Other commands wait meanwhile.

    With `central`, the fields of a `BrokerPlan`, a new fleet is made. Raises InkgateError, also for a value that
    a model refuses inside the block.
    """
    try:
        if central:
            _make_empty_private_folder(folder)
        elif not (folder / PLAN_FILE).exists():
            raise InkgateError(f"{folder} holds no fleet: run `inkgate fleet init`, or name the folder with --fleet")
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            fleet = Fleet.create(folder, BrokerPlan(**central)) if central else Fleet.load(folder)
            yield fleet
            fleet.save()
        finally:
            os.close(lock)
    except ValidationError as error:
        raise InkgateError(complaint(error)) from None
    except OSError as error:
        raise InkgateError(f"Cannot use the fleet folder: {error}") from error


def _new_identity(member: Member) -> str:
    """A common name that tells who it is, and that no other certificate has, such as `desk.north.front.1a2b3c4d`."""
    readable = f"{member.role}.{member.title.replace('/', '.')}"
    suffix = f".{secrets.token_hex(IDENTITY_RANDOM_BYTES)}"
    return readable[: LONGEST_IDENTITY - len(suffix)] + suffix


def _make_empty_private_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InkgateError(f"{folder} is not empty")
    folder.chmod(0o700)


def _write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step. Only its owner may read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    draft.replace(path)
