"""Who is in a fleet: the content of fleet.json."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from edge.mqtt.settings import TLS_PORT
from edge.mqtt.topics import Address, Label

CENTRAL = "central"
"""The name of the broker that the console uses, and that all others are bridged to."""
HOST = re.compile(r"[A-Za-z0-9:][A-Za-z0-9.:-]{0,252}")  # a name in the DNS has up to 253 characters


def _checked_host(text: str) -> str:
    if not HOST.fullmatch(text):
        raise ValueError(f"{text!r} is neither a host name nor an IP address")
    return text


Host = Annotated[str, AfterValidator(_checked_host)]
Role = Literal["console", "desk", "dashboard", "bridge"]
"""A `bridge` is a site's broker, as a client of the central one."""

_PARENT_FOLDERS: dict[Role, str] = {"console": "", "desk": "desks", "dashboard": "dashboards", "bridge": "brokers"}


class BrokerPlan(BaseModel):
    """Where a broker listens, and whom it serves."""

    hosts: list[Host] = Field(min_length=1)
    """Its certificate names them all. Clients use the first."""
    port: int = Field(default=TLS_PORT, ge=1, le=65535)
    bind: Host | None = None
    """The one address to listen on; by default all."""
    installed_at: str = Field(pattern=r"^/[^\r\n]*$")
    """Where its folder will be on its own machine."""
    sites: list[Label] = []
    """Empty for the central broker, which serves all other sites."""


class Member(BaseModel):
    """A client of a broker, with its certificate. A revoked one stays in the plan, for the revocation list."""

    role: Role
    name: Label
    sites: list[Label] = []
    """A desk's one site, or those that a dashboard sees or a bridge carries; none means all."""
    claims: bool = False
    """Whether a dashboard may send claims and start scans."""
    identity: str = ""
    """The certificate's common name. No two certificates share one, so the ACL alone shuts out a revoked one."""
    serial: str = ""
    """The certificate's serial number, in hexadecimal."""
    expires: str = ""
    revoked: bool = False

    @property
    def address(self) -> Address:
        """A desk's place in the topic tree."""
        return Address(self.sites[0], self.name)

    @property
    def title(self) -> str:
        """What commands call it: SITE/DESK for a desk, and otherwise its name."""
        return str(self.address) if self.role == "desk" else self.name

    @property
    def folder(self) -> Path:
        """Where its files are, from the fleet folder."""
        return Path(_PARENT_FOLDERS[self.role], self.title)


class FleetPlan(BaseModel):
    """All that the brokers' configs and the members' bundles are derived from."""

    format: Literal[1] = 1
    home_assistant: bool = False
    brokers: dict[Label, BrokerPlan] = {}
    members: list[Member] = []

    def active(self, role: Role | None = None) -> list[Member]:
        """The members that are not revoked, of one role or of all."""
        return [member for member in self.members if not member.revoked and role in (None, member.role)]

    def broker_of(self, member: Member) -> str:
        """The name of the broker that a member connects to: one that serves all its sites, or else the central one."""
        if member.role == "bridge" or not member.sites:
            return CENTRAL
        for name, broker in self.brokers.items():
            if set(member.sites) <= set(broker.sites):
                return name
        return CENTRAL
