"""A PostgreSQL that can crash and recover."""

import signal
from pathlib import Path

from interop.chaos.daemon import Daemon
from interop.harness.postgres import USER, Instance


class Database(Daemon):
    last_signal = signal.SIGQUIT
    """Ends the server and its backends with no checkpoint, so that the next start replays the log."""

    def __init__(self, instance: Instance, logs: Path) -> None:
        self.url, self.ready = instance.url, instance.ready
        super().__init__("postgres", instance.command, logs, USER)

    def recoveries(self) -> int:
        return self.log.read_text().count("automatic recovery in progress")
