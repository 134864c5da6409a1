"""The servers that the browser visits."""

import json
import re
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request

from pyiceberg.catalog.sql import SqlCatalog

from interop.harness.process import HOST, HTTP, free_ports, server, wait_until
from interop.harness.serac import BINARY, Json


@dataclass(frozen=True)
class Served:
    url: str
    home: Path
    tokens: Mapping[str, str]

    def attempt(self, path: str, body: Json | None = None, role: str = "admin", **headers: str) -> tuple[int, Json]:
        """Calls the API as a program does."""
        if self.tokens:
            headers["Authorization"] = f"Bearer {self.tokens[role]}"
        content = None if body is None else json.dumps(body).encode()
        try:
            with HTTP.open(Request(self.url + path, content, headers)) as response:
                return response.status, json.load(response)
        except HTTPError as refusal:
            return refusal.code, json.load(refusal)

    def api(self, path: str, body: Json | None = None) -> Json:
        status, answer = self.attempt(f"/v1{path}", body)
        if status != 200:
            raise RuntimeError(f"{path} answered {status}: {answer}")
        return answer

    def start_run(self, table: str, until: str, **request: object) -> str:
        """Waits for any run that holds the table, starts one, and returns its id once it is in that state."""
        started: Json = {}

        def start() -> bool:
            status, answer = self.attempt("/v1/runs", {"table": table, **request})
            started.update(answer)
            return status != 409

        wait_until(start, f"the turn of a run on {table}")
        run: str = started["run"]["id"]
        wait_until(lambda: self.api(f"/runs/{run}")["run"]["state"] == f"RUN_STATE_{until}", f"a run that is {until}")
        return run

    def switch(self, name: str) -> bool:
        switches = self.api("/switches")["switches"]
        return any(each["on"] for each in switches if each["name"] == f"SWITCH_NAME_{name}" and not each["catalog"])


@contextmanager
def serac(home: Path, *arguments: str) -> Iterator[Served]:
    """Learns the console's address, and the demo's tokens, from what the command prints."""
    grpc, http = free_ports(2)
    command = [
        str(BINARY),
        *arguments,
        "--state-dir",
        str(home),
        "--grpc",
        f"{HOST}:{grpc}",
        "--http",
        f"{HOST}:{http}",
    ]
    log = home / "server.log"
    address = re.compile(r"The console is at (\S+)/\n")
    with server(command, home, lambda: bool(address.search(log.read_text())), signal.SIGINT):
        tokens = re.findall(r"^  (viewer|operator|admin) +(\w+)$", log.read_text(), re.MULTILINE)
        yield Served(address.findall(log.read_text())[0], home, dict(tokens))


def catalog_in(directory: Path, name: str) -> SqlCatalog:
    return SqlCatalog(name, uri=f"sqlite:///{directory}/catalog.db", warehouse=f"file://{directory}/warehouse")


class Site(BaseHTTPRequestHandler):
    """The base of the other sites that a test sets up."""

    def reply(self, status: int, content: str, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def site(handler: type[Site]) -> Iterator[int]:
    """Yields the port."""
    with ThreadingHTTPServer((HOST, 0), handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield listener.server_port
        finally:
            listener.shutdown()
