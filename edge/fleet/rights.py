"""Which topics each member of a fleet may read and write."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.fleet.plan import FleetPlan, Member
from edge.mqtt.topics import EVERY_DESK, FOR_CLERKS, FOR_DASHBOARDS, FROM_DESK, TO_DESK, Address

FROM_CONSOLE = (*TO_DESK, "alert")
ANSWERS_TO_CLERKS = tuple(leaf.replace("request/", "response/") for leaf in FOR_CLERKS)


class Rights(NamedTuple):
    """Topic filters. The fields are named as the rights are in Mosquitto's ACL."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()
    readwrite: Sequence[str] = ()


def rights_of(plan: FleetPlan, member: Member) -> Rights:
    """All that a member may do at its broker."""
    desks = _desks_of(member)
    discovery = _discovery_topics(plan, desks)
    match member.role:
        case "console":
            return Rights(read=_topics(desks, FROM_DESK), write=_topics(desks, FROM_CONSOLE))
        case "bridge":
            return Rights(read=_topics(desks, FROM_CONSOLE), write=_topics(desks, FROM_DESK) + discovery)
        case "desk":
            return Rights(
                read=_topics(desks, [*TO_DESK, "status"]),  # its retained status tells it if it has lost its data
                write=_topics(desks, FROM_DESK) + discovery,
                readwrite=_topics(desks, ["probe"]),
            )
        case "dashboard" if member.claims:
            readable = _topics(desks, [*FOR_DASHBOARDS, *ANSWERS_TO_CLERKS])
            return Rights(read=readable + discovery, write=_topics(desks, FOR_CLERKS))
        case "dashboard":
            return Rights(read=_topics(desks, FOR_DASHBOARDS) + discovery)


def _desks_of(member: Member) -> list[Address]:
    """The desks that a member deals with. `+` stands for any name."""
    if member.role == "desk":
        return [member.address]
    if member.sites:
        return [Address(site, "+") for site in member.sites]
    return [EVERY_DESK]


def _topics(desks: Sequence[Address], leaves: Sequence[str]) -> list[str]:
    return [desk.topic(leaf) for leaf in leaves for desk in desks]


def _discovery_topics(plan: FleetPlan, desks: Sequence[Address]) -> list[str]:
    """Home Assistant's topics for these desks. No wildcard can stand for a site there, so each desk is listed."""
    if not plan.home_assistant:
        return []
    topics = []
    for member in plan.active("desk"):
        address = member.address
        if address in desks or Address(address.site, "+") in desks or EVERY_DESK in desks:
            topics.append(f"homeassistant/+/{address.discovery_node}/+/config")
    return topics
