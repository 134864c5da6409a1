"""What a command, or a process that is already running, spends."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.session import CORES


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_memory: int


def launch(
    command: Sequence[str], environment: Mapping[str, str] | None = None, home: Path | None = None, cores: int = CORES
) -> tuple[Cost, subprocess.CompletedProcess[str]]:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    launcher = ["taskset", "--cpu-list", allowed, sys.executable, "-S", str(Path(__file__).with_name("launch.py"))]
    done = subprocess.run(
        [*launcher, *command],
        env={**os.environ, **(environment or {})},
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    done.stdout, _, figures = done.stdout.rpartition("\n")
    if not figures:
        raise RuntimeError(f"{command[0]} did not start:\n{done.stderr}")
    wall, cpu, peak_memory = figures.split()
    return Cost(float(wall), float(cpu), int(peak_memory)), done


class Meter:
    """What a running process spends from now on."""

    def __init__(self, pid: int, from_its_start: bool = False) -> None:
        self.pid, self._process, self._cpu = pid, Path("/proc", str(pid)), 0.0
        if not from_its_start:
            (self._process / "clear_refs").write_text("5")  # restarts the peak from the present size
            self._cpu = _cpu_seconds(self._process)
        self._start = time.perf_counter()

    def read(self) -> Cost:
        elapsed = time.perf_counter() - self._start
        return Cost(elapsed, _cpu_seconds(self._process) - self._cpu, _peak_memory(self._process))


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_memory(process: Path) -> int:
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
