"""A throwaway PostgreSQL. As a program, runs its arguments with TEST_POSTGRES_URL set to an admin URL."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from interop.harness.process import HOST, free_ports, server

USER = "nobody" if os.geteuid() == 0 else None
"""PostgreSQL refuses to run as root."""


@dataclass(frozen=True)
class Instance:
    """An empty database, and the means to serve it."""

    home: Path
    port: int

    @property
    def url(self) -> str:
        return f"postgres://postgres@{HOST}:{self.port}/postgres?sslmode=disable"

    @property
    def command(self) -> list[str]:
        listen = [f"--listen_addresses={HOST}", f"--port={self.port}", "--unix_socket_directories="]
        return ["postgres", "-D", str(self.home / "data"), *listen, "--fsync=off", "--lc_messages=C"]

    def ready(self) -> bool:
        return subprocess.run(["pg_isready", "--quiet", f"--dbname={self.url}"]).returncode == 0


@contextmanager
def instance() -> Iterator[Instance]:
    with tempfile.TemporaryDirectory(prefix="serac-postgres-") as home:
        if USER:
            shutil.chown(home, USER)
        initdb = ["initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=home, user=USER, check=True, stdout=subprocess.DEVNULL)
        yield Instance(Path(home), *free_ports(1))


@contextmanager
def postgres() -> Iterator[str]:
    with instance() as made, server(made.command, made.home, made.ready, signal.SIGINT, USER):
        yield made.url


if __name__ == "__main__":
    with postgres() as url:
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, "TEST_POSTGRES_URL": url}).returncode)
