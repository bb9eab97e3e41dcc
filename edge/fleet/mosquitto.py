"""A broker's config and ACL, from the plan."""

from collections.abc import Iterable, Sequence

from edge.fleet.plan import CENTRAL, FleetPlan, Member
from edge.mqtt.messages import LARGEST_MESSAGE
from edge.mqtt.topics import EVERY_DESK, FOR_DASHBOARDS, FROM_DESK, TO_DESK, Address

HEADER = "# Written by `inkgate fleet`, which overwrites it."
FROM_CONSOLE = (*TO_DESK, "alert")
CLAIMING = ("scan", "claim")
ACL_PLUGIN = "mosquitto_acl_file.so"  # without a folder, it is sought among the system's libraries


def _topics(addresses: Sequence[Address], leaves: Iterable[str]) -> list[str]:
    return [address.topic(leaf) for leaf in leaves for address in addresses]


def _discovery(plan: FleetPlan, addresses: Sequence[Address]) -> list[str]:
    desks = [member.address for member in plan.active("desk")] if plan.home_assistant else []
    own = [desk for desk in desks if {desk, Address(desk.site, "+"), EVERY_DESK} & {*addresses}]
    return [f"homeassistant/+/{desk.discovery_node}/+/config" for desk in own]


def _rights(plan: FleetPlan, member: Member) -> dict[str, list[str]]:
    scope = [member.address] if member.role == "desk" else [Address(site, "+") for site in member.sites] or [EVERY_DESK]
    upward = _topics(scope, FROM_DESK)
    match member.role:
        case "console":
            return {"read": upward, "write": _topics(scope, FROM_CONSOLE)}
        case "bridge":
            return {"write": upward + _discovery(plan, scope), "read": _topics(scope, FROM_CONSOLE)}
        case "desk":
            own = upward + _discovery(plan, scope)
            heard = _topics(scope, [*TO_DESK, "status"])  # its retained status tells it if it has lost its data
            return {"write": own, "read": heard, "readwrite": _topics(scope, ["probe"])}
        case "dashboard":
            actions = CLAIMING if member.claims else ()
            seen = _topics(scope, [*FOR_DASHBOARDS, *(f"response/{action}" for action in actions)])
            asked = _topics(scope, (f"request/{action}" for action in actions))
            return {"read": seen + _discovery(plan, scope), "write": asked}


def acl(plan: FleetPlan, broker: str) -> str:
    """What is not listed is denied."""
    lines = [HEADER]
    for member in plan.active():
        if plan.broker_of(member) == broker:
            lines += ["", f"user {member.identity}"]
            lines += [f"topic {right} {topic}" for right, topics in _rights(plan, member).items() for topic in topics]
    return "\n".join(lines) + "\n"


def config(plan: FleetPlan, name: str, acl_by_plugin: bool = False) -> str:
    """The config of the broker `name`. Mosquitto 2.0 has no ACL plugin; 2.1 deprecates the option that it replaces."""
    broker = plan.brokers[name]
    here = broker.installed_at.rstrip("/")
    if acl_by_plugin:
        access = [f"global_plugin {ACL_PLUGIN}", f"plugin_opt_acl_file {here}/acl"]
    else:
        access = [f"acl_file {here}/acl"]
    lines = [
        HEADER,
        "allow_anonymous false",
        *access,
        f"max_packet_size {2 * LARGEST_MESSAGE}",
        "max_queued_messages 20000",
        "max_queued_bytes 200000000",
        "set_tcp_nodelay true",
        "",
        f"listener {broker.port} {broker.bind or ''}".strip(),
        f"cafile {here}/ca.crt",
        f"certfile {here}/server.crt",
        f"keyfile {here}/server.key",
        f"crlfile {here}/revoked.pem",
        "require_certificate true",
        "use_identity_as_username true",
    ]
    for bridge in (member for member in plan.active("bridge") if member.name == name):
        central, rights = plan.brokers[CENTRAL], _rights(plan, bridge)
        lines += [
            "",
            "connection inkgate-central",
            f"address {central.hosts[0]}:{central.port}",
            f"bridge_cafile {here}/ca.crt",
            f"bridge_certfile {here}/own.crt",
            f"bridge_keyfile {here}/own.key",
            # Whoever knows a client id can throw its owner off the broker.
            f"remote_clientid bridge-{bridge.serial}",
            f"local_clientid local-{bridge.serial}",
            "# Verdicts queue here during an outage. Requests do not queue there: they would be stale.",
            "cleansession true",
            "local_cleansession false",
            "notifications false",
            "keepalive_interval 20",
            "restart_timeout 1 10",
            *(f"topic {topic} out 1" for topic in rights["write"]),
            *(f"topic {topic} in 1" for topic in rights["read"]),
        ]
    return "\n".join(lines) + "\n"
