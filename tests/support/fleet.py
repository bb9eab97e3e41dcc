"""A fleet on loopback: real Mosquitto brokers with mutual TLS, run from what `inkgate fleet` writes."""

from contextlib import ExitStack

from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.fleet import plan
from edge.fleet.folder import editing
from edge.mqtt.settings import BrokerSettings, MqttSettings
from tests.support.console import LedgerDesk
from tests.support.mosquitto import Mosquitto, free_port, wait_until


class LocalFleet(ExitStack):
    """`desks` are SITE/DESK; `bridged` gives the sites of each further broker.

    The brokers run from the file `config`, after the lines in `extra`.
    """

    def __init__(self, root, desks, bridged=None, home_assistant=False, config="mosquitto.conf", extra=""):
        super().__init__()
        self._config = config
        self._extra = extra
        self.root = root
        self.folder = root / "fleet"
        self.brokers = {}
        self.server = None
        with editing(self.folder, self._place(plan.CENTRAL)) as fleet:
            fleet.plan.home_assistant = home_assistant
            fleet.add_console()
            for name, sites in (bridged or {}).items():
                fleet.add_broker(name, plan.BrokerPlan(**self._place(name), sites=sites))
            for site, name in (desk.split("/") for desk in desks):
                fleet.add(plan.Member(role="desk", name=name, sites=[site]))
            fleet.add(plan.Member(role="dashboard", name="wall"))
        self._ports = {name: broker.port for name, broker in fleet.plan.brokers.items()}

    def _place(self, name):
        here = str(self.folder / "brokers" / name)
        return {"hosts": ["127.0.0.1"], "bind": "127.0.0.1", "port": free_port(), "installed_at": here}

    def __enter__(self):
        for name, port in self._ports.items():
            self.brokers[name] = Mosquitto(
                self.root / "brokers", port, self.folder / "brokers" / name / self._config, self._extra
            )
            self.enter_context(self.brokers[name])
        self.callback(self.stop_console)
        return self

    def bundle(self, path):
        return BrokerSettings(bundle=self.folder / path)

    def settings(self, desk, /, **more):
        return MqttSettings(bundle=self.folder / "desks" / desk, **more)

    def desk(self, name, /, card="card", handlers=None, **settings):
        """Not started yet."""
        desk = LedgerDesk(self.root / card / name, self.settings(name, **settings), handlers=handlers)
        self.callback(desk.stop)
        return desk

    def start_console(self, data="console", **more):
        settings = ConsoleSettings(**{"port": 0, "mqtt": self.bundle("console"), "audit_share": 0, **more})
        self.server = Server(self.root / data, settings).start()
        wait_until(lambda: self.server.console.listening_since, "the console's connection")
        return self.server.console

    def stop_console(self):
        if self.server:
            self.server.stop()
            self.server = None
