"""A throwaway PostgreSQL. As a program, runs its arguments with TEST_POSTGRES_URL set to an admin URL."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from interop.harness.process import HOST, free_ports, server


@contextmanager
def postgres() -> Iterator[str]:
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="serac-postgres-") as home:
        if user:
            shutil.chown(home, user)
        initdb = ["initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        def ready() -> bool:
            probe = ["pg_isready", "--quiet", f"--host={HOST}", f"--port={port}", "--username=postgres"]
            return subprocess.run(probe).returncode == 0

        settings = [f"--listen_addresses={HOST}", f"--port={port}", "--unix_socket_directories=", "--fsync=off"]
        with server(["postgres", "-D", "data", *settings], Path(home), ready, signal.SIGINT, user):
            yield f"postgres://postgres@{HOST}:{port}/postgres?sslmode=disable"


if __name__ == "__main__":
    with postgres() as url:
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, "TEST_POSTGRES_URL": url}).returncode)
