"""Where the project's files and the installed tools are, and how to run one."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from interop.harness.process import HOST, answers, free_ports, server
from interop.harness.serac import BINARY, HANG_SECONDS

ROOT = Path(__file__).parents[4]
CHART = ROOT / "deploy" / "helm" / "serac"
TOOLS = Path(os.environ["DEPLOY_PREFIX"])
PROMETHEUS = Path(os.environ["PROMETHEUS_BIN"])
SERVICES = ("scheduler", "scanner", "telemetry", "executor")


def run(*command: object, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    """Returns what the command prints, and raises unless it exits with 0."""
    arguments = [str(part) for part in command]
    done = subprocess.run(arguments, cwd=cwd, env=env, capture_output=True, text=True, timeout=HANG_SECONDS)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(arguments)} exited with {done.returncode}:\n{done.stderr}{done.stdout}")
    return done.stdout


def container(
    program: str, arguments: list[str], variables: Mapping[str, str], home: Path, ready: Callable[[], bool]
) -> AbstractContextManager[object]:
    """Runs the built twin of a program in the image, with no variables but these."""
    alone = {**variables, "HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
    command = ["env", "-i", *(f"{name}={value}" for name, value in alone.items())]
    return server([*command, str(BINARY.with_name(Path(program).name)), *arguments], home, ready, signal.SIGTERM)


@contextmanager
def nats(home: Path, *arguments: str) -> Iterator[str]:
    """Yields the address of a NATS server with JetStream."""
    port, monitor = free_ports(2)
    command = [os.environ["NATS_SERVER"], "--jetstream", *arguments]
    command += ["--store_dir=.", f"--addr={HOST}", f"--port={port}", f"--http_port={monitor}"]
    with server(command, home, lambda: answers(f"http://{HOST}:{monitor}/healthz"), signal.SIGKILL):
        yield f"{HOST}:{port}"
