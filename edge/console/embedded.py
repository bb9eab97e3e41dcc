"""A console beside a desk in one process, as the demo runs it."""

from pathlib import Path

from edge.console.logins import new_password
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.mqtt.settings import MqttSettings


class Embedded(Server):
    login = "demo"
    password = ""


def start_console(data: Path, desk: MqttSettings, people_from: Path | None = None, port: int = 0) -> Embedded:
    """A running console on loopback, on the desk's broker. Stop it, or use it in a `with`.

    The admin `login` gets a new `password` each time. The people and forms in the data folder `people_from` are taken
    over, so add them first; then start the desk with `fleet=True`, and it follows the console.
    """
    server = Embedded(data, ConsoleSettings(mqtt=desk, port=port))
    server.password, logins = new_password(), server.console.logins
    if any(login.name == server.login for login in logins.all()):
        logins.set_password(server.login, server.password, "console")
    else:
        logins.add(server.login, "admin", server.password, "console")
    if people_from:
        server.console.enrolment.import_people(desk.site, people_from, "console")
        server.console.sites.forms(desk.site).take_over(people_from, "console")
    return server.start()
