"""Who is in a fleet: the content of fleet.json."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from edge.mqtt.topics import Address, Label

CENTRAL = "central"

Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9:][A-Za-z0-9.:-]*$", max_length=253)]
Role = Literal["console", "desk", "dashboard", "bridge"]


class BrokerPlan(BaseModel):
    hosts: list[Host] = Field(min_length=1)
    """Clients use the first."""
    port: int = Field(default=8883, ge=1, le=65535)
    bind: Host | None = None
    installed_at: str = Field(pattern=r"^/[^\r\n]*$")
    sites: list[Label] = []
    """Empty for the central broker, which serves all other sites."""


class Member(BaseModel):
    role: Role
    name: Label
    sites: list[Label] = []
    """A desk's one site, or those that a dashboard sees; none means all."""
    claims: bool = False
    identity: str = ""
    """The certificate's common name. No two certificates share one, so the ACL alone shuts out a revoked one."""
    serial: str = ""
    expires: str = ""
    revoked: bool = False

    @property
    def address(self) -> Address:
        return Address(self.sites[0], self.name)

    @property
    def title(self) -> str:
        return str(self.address) if self.role == "desk" else self.name

    @property
    def folder(self) -> Path:
        folders = {"console": "", "desk": "desks", "dashboard": "dashboards", "bridge": "brokers"}
        return Path(folders[self.role], self.title)


class FleetPlan(BaseModel):
    format: Literal[1] = 1
    home_assistant: bool = False
    brokers: dict[Label, BrokerPlan] = {}
    members: list[Member] = []

    def active(self, role: Role | None = None) -> list[Member]:
        return [member for member in self.members if not member.revoked and role in (None, member.role)]

    def broker_of(self, member: Member) -> str:
        """The broker that a member connects to: a site's own, if it needs no other."""
        local = (name for name, broker in self.brokers.items() if member.sites and {*member.sites} <= {*broker.sites})
        return CENTRAL if member.role == "bridge" else next(local, CENTRAL)
