"""The built `serac` command, as a user runs it."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from interop.harness.process import HOST, answers, free_ports, server

ROOT = Path(__file__).parents[4]
BINARY = Path(os.environ.get("SERAC", ROOT / "bin" / "serac"))
HANG_SECONDS = 600
BAD_USAGE = 2
REFUSED = 3
"""The exit code of a run that failed, or was refused as unsafe."""

Json = dict[str, Any]
Settings = Mapping[str, object]


@dataclass(frozen=True)
class Serac:
    config: Path | None
    state_dir: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    binary: Path = BINARY

    def later(self, hours: int) -> "Serac":
        """The same Serac, built with a clock that runs ahead."""
        shifted = Path(os.environ["SERAC_SHIFTED"])
        return replace(self, binary=shifted, environment={**self.environment, "SHIFT_CLOCK": f"{hours}h"})

    def command(self, *arguments: str) -> list[str]:
        config = ["--config", str(self.config)] if self.config else []
        return [str(self.binary), *config, "--state-dir", str(self.state_dir), "--output", "json", *arguments]

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, **self.environment}
        return subprocess.run(
            self.command(*arguments), env=environment, capture_output=True, text=True, timeout=HANG_SECONDS
        )

    def __call__(self, *arguments: str) -> Json:
        """Returns the command's JSON output, and raises unless it exits with 0."""
        done = self.attempt(*arguments)
        if done.returncode != 0:
            raise RuntimeError(
                f"serac {' '.join(arguments)} exited with {done.returncode}:\n{done.stderr}{done.stdout}"
            )
        output: Json = json.loads(done.stdout)
        return output

    @contextmanager
    def up(self, http_port: int) -> Iterator[None]:
        """Runs a server. It holds the state directory, so commands go to it meanwhile."""
        (grpc_port,) = free_ports(1)
        command = self.command("up", f"--grpc={HOST}:{grpc_port}", f"--http={HOST}:{http_port}")
        health = f"http://{HOST}:{http_port}/healthz"
        with server(command, self.state_dir.parent, lambda: answers(health), signal.SIGINT):
            yield

    def tables(self, match: str) -> dict[str, Json]:
        return {table["name"]: table for table in self("tables", match).get("tables", [])}


def run_flags(settings: Settings | None, only: str | None) -> list[str]:
    flags = [f"--set={key}={value}" for key, value in (settings or {}).items()]
    return [*flags, f"--only={only}"] if only else flags


def step(run: Json, name: str) -> Json:
    """One step of a run, by the name that `--only` takes."""
    steps: dict[str, Json] = {each["step"]: each for each in run["steps"]}
    return steps[f"STEP_{name.upper()}"]
