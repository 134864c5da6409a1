"""One measured compaction by either engine, with its output checked."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from interop.harness.spark import java
from interop.harness.table import Table

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_memory: int


@dataclass(frozen=True)
class Trial:
    cost: Cost
    files: int
    size: int


Engine = Callable[[Table], Cost]


def trial(engine: Engine, table: Table, expected_digest: tuple[object, ...]) -> Trial:
    inputs = {file.location for file in table.data_files()}
    os.sync()  # so that no engine pays for flushing what came before it
    cost = engine(table)
    outputs = table.data_files()
    if not inputs.isdisjoint(file.location for file in outputs):
        raise RuntimeError(f"{engine.__name__} did not rewrite every file")
    if digest(table.catalog.spark, f"SELECT * FROM {table}") != expected_digest:
        raise RuntimeError(f"{engine.__name__} changed the table's rows")
    return Trial(cost, len(outputs), sum(file.size for file in outputs))


def digest(spark: SparkSession, query: str) -> tuple[object, ...]:
    """A count and a hash of the rows that does not depend on their order."""
    return tuple(spark.sql(f"SELECT count(*), sum(CAST(xxhash64(*) AS decimal(38))) FROM ({query})").collect()[0])


def serac_run(table: Table) -> Cost:
    launcher = [sys.executable, "-S", str(Path(__file__).with_name("launch.py"))]
    done = subprocess.run([*launcher, *table.serac.command("run", str(table))], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"serac run failed:\n{done.stderr}")
    wall, cpu, peak_memory = done.stdout.split()
    return Cost(float(wall), float(cpu), int(peak_memory))


def spark_rewrite(table: Table) -> Cost:
    jvm = Path("/proc", str(java(table.catalog.spark).ProcessHandle.current().pid()))
    (jvm / "clear_refs").write_text("5")  # restarts the peak from the present size
    cpu, start = _cpu_seconds(jvm), time.perf_counter()
    table.call("rewrite_data_files", f"options => map('max-concurrent-file-group-rewrites', '{max(CORES, 5)}')")
    return Cost(time.perf_counter() - start, _cpu_seconds(jvm) - cpu, _peak_memory(jvm))


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_memory(process: Path) -> int:
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
