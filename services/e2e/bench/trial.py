"""One measured run of a job by either engine, with its outcome checked."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.jobs import Job, Outcome
from interop.harness.spark import java
from interop.harness.table import Table


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_memory: int


@dataclass(frozen=True)
class Trial:
    cost: Cost
    outcome: Outcome


Engine = Callable[[Job, Table], Cost]


def trial(engine: Engine, job: Job, table: Table) -> Trial:
    outcome = job.watch(table)
    os.sync()  # so that no engine pays for flushing what came before it
    cost = engine(job, table)
    try:
        return Trial(cost, outcome())
    except RuntimeError as error:
        raise RuntimeError(f"after {engine.__name__}: {error}") from error


def serac_run(job: Job, table: Table) -> Cost:
    launcher = [sys.executable, "-S", str(Path(__file__).with_name("launch.py"))]
    command = table.serac.command("run", str(table), *job.serac_flags())
    done = subprocess.run([*launcher, *command], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"serac run failed:\n{done.stderr}")
    wall, cpu, peak_memory = done.stdout.split()
    return Cost(float(wall), float(cpu), int(peak_memory))


def spark_call(job: Job, table: Table) -> Cost:
    jvm = Path("/proc", str(java(table.catalog.spark).ProcessHandle.current().pid()))
    (jvm / "clear_refs").write_text("5")  # restarts the peak from the present size
    cpu, start = _cpu_seconds(jvm), time.perf_counter()
    job.call_spark(table)
    return Cost(time.perf_counter() - start, _cpu_seconds(jvm) - cpu, _peak_memory(jvm))


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_memory(process: Path) -> int:
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
