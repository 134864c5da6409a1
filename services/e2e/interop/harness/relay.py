"""Stands between a client and an HTTP server, so that a test can see, hold and spoil what passes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from interop.harness.process import HOST

_PER_CONNECTION = {"connection", "content-length", "transfer-encoding"}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Exchange:
    caller: str
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    reply: Reply | None = None
    """If there is none at the end, the relay hangs up."""

    def ask(self, upstream: str) -> Reply:
        with closing(HTTPConnection(urlsplit(upstream).netloc)) as connection:
            connection.request(self.method, self.path, self.body, self.headers)
            response = connection.getresponse()
            dropped = _PER_CONNECTION - {"content-length"} if self.method == "HEAD" else _PER_CONNECTION
            headers = {name: value for name, value in response.getheaders() if name.lower() not in dropped}
            return Reply(response.status, headers, response.read())


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def relay(caller: str, serve: Callable[[Exchange], None]) -> Iterator[str]:
    """Yields a URL for one caller alone, which is how the test knows who is asking."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):  # callers get killed
                super().handle()

        def pass_on(self) -> None:
            size = int(self.headers.get("Content-Length", 0))
            exchange = Exchange(caller, self.command, self.path, dict(self.headers), self.rfile.read(size))
            if len(exchange.body) == size:
                serve(exchange)
            if not (reply := exchange.reply):
                self.close_connection = True
                return
            self.send_response_only(reply.status)
            length = {} if self.command == "HEAD" else {"Content-Length": str(len(reply.body))}
            for name, value in {**reply.headers, **length}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = pass_on

    with _Server((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,)).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
