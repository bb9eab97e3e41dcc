"""A console beside a desk in one process, as the demo runs it."""

from pathlib import Path

from edge.console.logins import new_password
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.mqtt.settings import MqttSettings


class Embedded(Server):
    """A server with an admin `login`, which gets a new `password` each time."""

    login = "demo"

    def __init__(self, data: Path, settings: ConsoleSettings) -> None:
        super().__init__(data, settings)
        self.password = new_password()
        logins = self.console.logins
        if any(login.name == self.login for login in logins.all()):
            logins.set_password(self.login, self.password, "console")
        else:
            logins.add(self.login, "admin", self.password, "console")


def start_console(data: Path, desk: MqttSettings, people_from: Path | None = None, port: int = 0) -> Embedded:
    """Start a console on loopback, on the desk's broker. Stop it, or use it in a `with`.

    The people and forms in the data folder `people_from` are taken over, so add them first. Then start the desk with
    `fleet=True`, and it follows the console.
    """
    server = Embedded(data, ConsoleSettings(mqtt=desk, port=port))
    if people_from:
        server.console.sites.take_over_people(desk.site, people_from, "console")
        server.console.sites.forms(desk.site).take_over(people_from, "console")
    return server.start()
