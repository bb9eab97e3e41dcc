"""A broker's config and ACL, in Mosquitto's formats."""

from edge.fleet.plan import CENTRAL, FleetPlan, Member
from edge.fleet.rights import rights_of
from edge.mqtt.link import KEEPALIVE_S, QOS
from edge.mqtt.messages import LARGEST_MESSAGE

HEADER = "# Written by `inkgate fleet`, which overwrites it."
ACL_PLUGIN = "mosquitto_acl_file.so"  # without a folder, it is sought among the system's libraries
LARGEST_PACKET = 2 * LARGEST_MESSAGE
"""Bytes. It leaves room for a sealed message."""
MOST_QUEUED_MESSAGES = 20_000
"""For one client that is slow or away. Mosquitto's default is 1,000, and it drops what comes beyond."""
MOST_QUEUED_BYTES = 200_000_000
BRIDGE_FIRST_PAUSE_S = 1
BRIDGE_LONGEST_PAUSE_S = 10


def acl(plan: FleetPlan, broker: str) -> str:
    """The ACL file of the broker of this name. What it does not list is denied."""
    lines = [HEADER]
    for member in plan.active():
        if plan.broker_of(member) != broker:
            continue
        lines += ["", f"user {member.identity}"]
        for right, topics in rights_of(plan, member)._asdict().items():
            lines += [f"topic {right} {topic}" for topic in topics]
    return "\n".join(lines) + "\n"


def config(plan: FleetPlan, name: str, acl_by_plugin: bool = False) -> str:
    """The config of the broker `name`. Mosquitto 2.0 has no ACL plugin; 2.1 deprecates the option that it replaces."""
    broker = plan.brokers[name]
    folder = broker.installed_at.rstrip("/")
    if acl_by_plugin:
        access = [f"global_plugin {ACL_PLUGIN}", f"plugin_opt_acl_file {folder}/acl"]
    else:
        access = [f"acl_file {folder}/acl"]
    lines = [
        HEADER,
        "allow_anonymous false",
        *access,
        f"max_packet_size {LARGEST_PACKET}",
        f"max_queued_messages {MOST_QUEUED_MESSAGES}",
        f"max_queued_bytes {MOST_QUEUED_BYTES}",
        "set_tcp_nodelay true",
        "",
        f"listener {broker.port} {broker.bind or ''}".strip(),
        f"cafile {folder}/ca.crt",
        f"certfile {folder}/server.crt",
        f"keyfile {folder}/server.key",
        f"crlfile {folder}/revoked.pem",
        "require_certificate true",
        "use_identity_as_username true",
    ]
    for bridge in plan.active("bridge"):
        if bridge.name == name:
            lines += ["", *_bridge_section(plan, bridge, folder)]
    return "\n".join(lines) + "\n"


def _bridge_section(plan: FleetPlan, bridge: Member, folder: str) -> list[str]:
    """The lines that connect a site's broker to the central one."""
    central = plan.brokers[CENTRAL]
    rights = rights_of(plan, bridge)
    return [
        "connection inkgate-central",
        f"address {central.hosts[0]}:{central.port}",
        f"bridge_cafile {folder}/ca.crt",
        f"bridge_certfile {folder}/own.crt",
        f"bridge_keyfile {folder}/own.key",
        # Whoever knows a client id can throw its owner off the broker.
        f"remote_clientid bridge-{bridge.serial}",
        f"local_clientid local-{bridge.serial}",
        "# Verdicts queue here during an outage. Requests do not queue there: they would be stale.",
        "cleansession true",
        "local_cleansession false",
        "notifications false",
        f"keepalive_interval {KEEPALIVE_S}",
        f"restart_timeout {BRIDGE_FIRST_PAUSE_S} {BRIDGE_LONGEST_PAUSE_S}",
        *(f"topic {topic} out {QOS}" for topic in rights.write),
        *(f"topic {topic} in {QOS}" for topic in rights.read),
    ]
