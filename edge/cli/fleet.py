"""`inkgate fleet`: certificates, broker configs and bundles."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.cli.options import Json
from edge.cli.output import print_table
from edge.errors import writing_to
from edge.runtime.extras import needs

if TYPE_CHECKING:
    from edge.fleet.folder import Fleet

commands = typer.Typer()
fleet = typer.Typer(help="Make certificates, broker configs and bundles, and revoke them.", no_args_is_help=True)
commands.add_typer(fleet, name="fleet")

DEFAULT_FOLDER = Path("fleet")
DEFAULT_INSTALLED_AT = "/etc/mosquitto/inkgate"
MQTT_TLS_PORT = 8883
MEMBER_COLUMNS = ("Name", "Role", "Broker", "Expires", "Revoked")

Folder = Annotated[Path, typer.Option("--fleet", envvar="INKGATE_FLEET", metavar="DIR", help="The fleet's folder.")]
Hosts = Annotated[list[str], typer.Option("--host", help="A name or address of the broker; clients use the first.")]
Bind = Annotated[str | None, typer.Option(help="The one address to listen on.")]
InstalledAt = Annotated[str, typer.Option(metavar="DIR", help="Where the broker's folder will be on its machine.")]
ConsoleHost = Annotated[str | None, typer.Option(help="The name under which other machines open the console.")]


@contextmanager
def _editing(folder: Path, central: dict[str, Any] | None = None, *, as_json: bool = False) -> Iterator[Fleet]:
    """Open the fleet's folder, or start one with the `central` broker, and afterwards name what has changed."""
    with needs("console"):
        from edge.fleet.folder import editing

    with editing(folder, central) as opened:
        yield opened
    if opened.changed:
        notice = "Copy each of these to its machine, and restart what uses it:"
        print(notice, *opened.changed, sep="\n  ", file=sys.stderr if as_json else sys.stdout)


@fleet.command()
def init(
    hosts: Hosts,
    port: int = MQTT_TLS_PORT,
    bind: Bind = None,
    installed_at: InstalledAt = DEFAULT_INSTALLED_AT,
    console_host: ConsoleHost = None,
    home_assistant: Annotated[bool, typer.Option("--home-assistant", help="Desks announce themselves.")] = False,
    folder: Folder = DEFAULT_FOLDER,
) -> None:
    """Make the certificate authority, the central broker's config and the console's bundle."""
    central = {"hosts": hosts, "port": port, "bind": bind, "installed_at": installed_at}
    with _editing(folder, central) as opened:
        opened.plan.home_assistant = home_assistant
        opened.add_console(console_host)


@fleet.command()
def add_desk(site: str, desks: list[str], folder: Folder = DEFAULT_FOLDER) -> None:
    """Make a bundle for each desk named."""
    from edge.fleet.plan import Member

    with _editing(folder) as opened:
        for desk in desks:
            opened.add(Member(role="desk", name=desk, sites=[site]))


@fleet.command()
def add_dashboard(
    name: str,
    sites: Annotated[list[str] | None, typer.Option("--site", help="Only these sites.")] = None,
    claims: Annotated[bool, typer.Option("--claims", help="It may also send claims and start scans.")] = False,
    folder: Folder = DEFAULT_FOLDER,
) -> None:
    """Make a bundle that reads verdicts, states and alerts, and no images."""
    from edge.fleet.plan import Member

    with _editing(folder) as opened:
        opened.add(Member(role="dashboard", name=name, sites=sites or [], claims=claims))


@fleet.command()
def add_broker(
    name: str,
    hosts: Hosts,
    sites: Annotated[list[str], typer.Option("--site", help="A site whose desks connect to it.")],
    port: int = MQTT_TLS_PORT,
    bind: Bind = None,
    installed_at: InstalledAt = DEFAULT_INSTALLED_AT,
    folder: Folder = DEFAULT_FOLDER,
) -> None:
    """Make the config of a broker that is bridged to the central one."""
    from edge.fleet.plan import BrokerPlan

    with _editing(folder) as opened:
        opened.add_broker(name, BrokerPlan(hosts=hosts, port=port, bind=bind, installed_at=installed_at, sites=sites))


@fleet.command()
def add_console(console_host: ConsoleHost = None, folder: Folder = DEFAULT_FOLDER) -> None:
    """Make the console's bundle anew, after it was revoked."""
    with _editing(folder) as opened:
        opened.add_console(console_host)


@fleet.command()
def revoke(name: Annotated[str, typer.Argument(help="As `list` shows it.")], folder: Folder = DEFAULT_FOLDER) -> None:
    """Shut out a desk (SITE/DESK), a dashboard, a broker or the console."""
    with _editing(folder) as opened:
        opened.revoke(name)


@fleet.command("list")
def list_members(folder: Folder = DEFAULT_FOLDER, as_json: Json = False) -> None:
    """List every certificate that was issued to a member."""
    with _editing(folder, as_json=as_json) as opened:
        plan = opened.plan
    rows = []
    for member in plan.members:
        record = {
            "name": member.title,
            "role": member.role,
            "broker": plan.broker_of(member),
            "expires": member.expires,
            "revoked": member.revoked,
        }
        if as_json:
            print(json.dumps(record))
        else:
            record["revoked"] = "yes" if member.revoked else ""
            rows.append(list(record.values()))
    if not as_json:
        print_table(MEMBER_COLUMNS, rows)


@fleet.command()
def schemas(out: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the JSON Schema of every message."""
    from edge.mqtt.messages import json_schemas

    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        for name, schema in json_schemas().items():
            (out / f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")
