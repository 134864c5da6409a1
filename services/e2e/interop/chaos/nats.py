"""Three NATS servers in a cluster, which take only clients that use TLS and know the password."""

import json
import os
import secrets
import shutil
from pathlib import Path

from interop.chaos.daemon import Daemon
from interop.harness.process import HOST, HTTP, free_ports
from interop.harness.serac import Json
from interop.harness.tls import self_signed

SIZE = 3
TASKS = "SERAC_TASK"


class Cluster:
    def __init__(self, home: Path, logs: Path) -> None:
        home.mkdir()
        self._stores = home / "stores"
        ports = free_ports(3 * SIZE)
        clients, routes, monitors = ports[0::3], ports[1::3], ports[2::3]
        self_signed(home)
        cert, key = str(home / "tls.crt"), str(home / "tls.key")
        tls = {"cert_file": cert, "key_file": key, "ca_file": cert, "timeout": 30}
        login = {"user": "serac", "password": secrets.token_hex(16)}
        self.settings = {"url": [f"tls://{HOST}:{port}" for port in clients], "tls.ca": cert, "replicas": SIZE, **login}
        """The `nats` section of Serac's configuration."""
        self._monitors: dict[Daemon, int] = {}
        for i in range(SIZE):
            name = f"nats-{i}"
            peers = [f"nats-route://{HOST}:{port}" for port in routes]
            config = {
                "server_name": name,
                "listen": f"{HOST}:{clients[i]}",
                "http": f"{HOST}:{monitors[i]}",
                "tls": tls,
                "authorization": {**login, "timeout": 30},
                "jetstream": {"store_dir": str(self._stores / name)},
                "cluster": {"name": "chaos", "listen": f"{HOST}:{routes[i]}", "routes": peers, "tls": tls},
            }
            file = home / f"{name}.conf"
            file.write_text(json.dumps(config, indent=1))
            self._monitors[Daemon(name, [os.environ["NATS_SERVER"], "--config", file], logs)] = monitors[i]
        self.nodes = list(self._monitors)

    def leader(self) -> Daemon | None:
        """The node that leads the stream of tasks."""
        return next((node for node in self.nodes if node.serving and self._led_by(node)), None)

    def whole(self) -> Json | None:
        """The stream of tasks, if all three nodes hold it and are up to date."""
        stream = self._led_by(leader) if (leader := self.leader()) else None
        followers = stream["cluster"].get("replicas", []) if stream else []
        return stream if sum(follower["current"] for follower in followers) == SIZE - 1 else None

    def wipe(self) -> None:
        for node in self.nodes:
            node.kill()
        shutil.rmtree(self._stores)
        for node in self.nodes:
            node.start()

    def _led_by(self, node: Daemon) -> Json | None:
        with HTTP.open(f"http://{HOST}:{self._monitors[node]}/jsz?streams=true", timeout=10) as reply:
            accounts = json.load(reply).get("account_details", [])
        streams = (stream for account in accounts for stream in account.get("stream_detail", []))
        return next((s for s in streams if s["name"] == TASKS and s["cluster"].get("leader") == node.name), None)
