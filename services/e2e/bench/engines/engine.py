"""What every contender has in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from bench.contents import Contents
from bench.cost import Cost, launch
from bench.jobs import Job
from bench.results import NoResult, Status
from bench.stage import Copy


@dataclass(frozen=True)
class Run:
    cost: Cost
    bare: Contents | None = None
    """What an engine that commits nothing wrote."""


class Engine(ABC):
    catalog = "lake"
    """The name under which it looks for the table."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def run(self, job: Job, copy: Copy) -> Run:
        """Raises NoResult."""


class Peer(Engine):
    """Another project's command for maintaining Iceberg tables, which is stopped after a time."""

    program: str

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._path = which(self.program, path=os.environ.get("BENCH_PEERS", ""))

    def version(self) -> str:
        """Each is installed in a directory that is named for its version."""
        return Path(self._path).parents[1].name.rpartition("-")[2] if self._path else ""

    def require_installed(self) -> str:
        if not self._path:
            raise NoResult(Status.ABSENT, "`make bench-peers` did not install it")
        return self._path

    def call(self, arguments: Sequence[str], copy: Copy) -> Run:
        timeout = ["timeout", "--signal=KILL", "--foreground", str(self._limit)]
        cost, done = launch([*timeout, self.require_installed(), *arguments], home=copy.home)
        if cost.wall >= self._limit:
            raise NoResult(Status.OVER, f"stopped after {self._limit:.0f} s", cost)
        if done.returncode != 0:
            raise NoResult(Status.FAILED, last_words(done.stderr or done.stdout) or f"exit code {done.returncode}")
        return Run(cost)


def timed(command: Sequence[str], home: Path) -> Cost:
    cost, done = launch(command, home=home)
    if done.returncode != 0:
        raise NoResult(Status.FAILED, last_words(done.stderr))
    return cost


def last_words(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    causes = [line for line in lines if line.startswith(("panic:", "[XX]"))]
    return (causes or lines or [""])[-1][:400]
