"""Spark's procedures, in a JVM that has done nothing else."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from multiprocessing.managers import BaseManager
from pathlib import Path
from zipfile import ZipFile

from bench.cost import Cost, Meter
from bench.engines.engine import Engine, Run
from bench.jobs import DEFAULT_TARGET_SIZE, Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.session import CORES, tuned_spark
from bench.stage import IDENTIFIER, Copy
from interop.harness.catalog import configure_spark
from interop.harness.spark import java

ZORDER_GROWTH = 1.2
"""How much larger the rows are in Z-order. Spark must be told, or its files miss the target size."""


class Driver:
    """Lives in a process of its own, since a Python process starts only one JVM."""

    def __init__(self, home: Path) -> None:
        self._session = ExitStack()
        self._spark = self._session.enter_context(tuned_spark(home))
        self._calls = 0

    def call(self, job: Job, copy: Copy) -> Cost:
        """The first call is charged with all that the JVM has spent since it started."""
        jvm, cold = java(self._spark), self._calls == 0
        self._calls += 1
        configure_spark(self._spark, copy.catalog, copy.java_properties)
        meter = Meter(jvm.ProcessHandle.current().pid(), from_its_start=cold)
        procedure, *arguments = _procedure(job)
        named = ", ".join([f"table => '{IDENTIFIER}'", *arguments])
        try:
            self._spark.sql(f"CALL {copy.catalog}.system.{procedure}({named})").collect()
        except Exception as error:  # Java's do not pass between processes
            raise RuntimeError(str(error)[:2000]) from None
        cost = meter.read()
        uptime = jvm.java.lang.management.ManagementFactory.getRuntimeMXBean().getUptime() / 1000
        return replace(cost, wall=uptime) if cold else cost

    def close(self) -> None:
        self._session.close()


class Drivers(BaseManager):
    pass


Drivers.register("start_driver", Driver)


@contextmanager
def _driver(home: Path) -> Iterator[Driver]:
    with Drivers(ctx=multiprocessing.get_context("spawn")) as process:
        driver = process.start_driver(home)  # type: ignore[attr-defined]
        try:
            yield driver
        finally:
            driver.close()


@dataclass
class Spark(Engine):
    """Its first run is cold."""

    home: Path
    processes: ExitStack
    runs: int = 0

    @property
    def catalog(self) -> str:  # type: ignore[override]
        # Spark keeps a catalog for as long as the session, so each copy's needs a new name.
        return f"lake_{self.runs}"

    @cached_property
    def _driver(self) -> Driver:
        return self.processes.enter_context(_driver(self.home))

    def version(self) -> str:
        (jar,) = Path(os.environ["ICEBERG_JARS"]).glob("iceberg-spark-runtime*.jar")
        with ZipFile(jar) as archive:
            lines = archive.read("iceberg-build.properties").decode().splitlines()
        iceberg = next(line.partition("=")[2] for line in lines if line.startswith("git.build.version="))
        return f"{metadata.version('pyspark')} with Iceberg {iceberg}"

    def run(self, job: Job, copy: Copy) -> Run:
        self.runs += 1
        try:
            return Run(self._driver.call(job, copy))
        except RuntimeError as error:
            raise NoResult(Status.FAILED, str(error)) from error


def _procedure(job: Job) -> list[str]:
    """Its name, and then its arguments."""
    match job:
        case Rewrite():
            options: dict[str, object] = {"max-concurrent-file-group-rewrites": max(CORES, 5)}
            target, strategy = job.target_size or DEFAULT_TARGET_SIZE, []
            if job.columns:
                strategy = ["strategy => 'sort'", f"sort_order => '{job.order}'"]
                options |= {
                    "rewrite-all": "true",
                    "compression-factor": ZORDER_GROWTH if job.zorder else 1.0,
                    # Its writer overestimates a small file's size, and would end each task with a file of scraps.
                    "max-file-size-bytes": 8 * target,
                }
            pairs = ", ".join(
                f"'{key}', '{value}'" for key, value in {**options, "target-file-size-bytes": target}.items()
            )
            return ["rewrite_data_files", *strategy, f"options => map({pairs})"]
        case Expiry():
            return ["expire_snapshots", "older_than => timestamp'9999-01-01'", f"retain_last => {job.retain_last}"]
        case Sweep():
            # Both procedures ignore max_concurrent_deletes here: HadoopFileIO deletes in bulk, on four threads a core.
            return ["remove_orphan_files"]
        case ManifestRewrite():
            return ["rewrite_manifests"]
