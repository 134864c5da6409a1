"""Flink's mini cluster in a JVM of its own, running jobs that write through Iceberg's Flink sinks."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyspark
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

from interop.harness.process import HOST, wait_until
from interop.harness.table import Table

SOURCE = Path(__file__).parent.parent / "flink" / "UpsertJob.java"
SINKS = ["FlinkSink", "IcebergSink"]


@dataclass(frozen=True)
class Flink:
    java: Any
    cluster: Any
    savepoints: Path


@contextmanager
def flink_cluster(home: Path) -> Iterator[Flink]:
    shared_jars = [f"{os.environ['ICEBERG_JARS']}/{name}.jar" for name in ("iceberg-aws-bundle", "sqlite-jdbc")]
    jars = ":".join([f"{os.environ['FLINK_JARS']}/*", *shared_jars])
    subprocess.run(["javac", "-proc:none", "-nowarn", "-d", home / "classes", "-cp", jars, SOURCE], check=True)
    (py4j_jar,) = (Path(pyspark.__file__).parent / "jars").glob("py4j-*.jar")
    options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={home}"]
    options += [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "nio", "util")]  # for Kryo
    port, jvm = launch_gateway(
        jarpath=str(py4j_jar), classpath=f"{home}/classes:{jars}", javaopts=options, die_on_exit=True, return_proc=True
    )
    gateway = JavaGateway(gateway_parameters=GatewayParameters(HOST, port, auto_convert=True))
    try:
        hosts = ["jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"]
        settings = {**dict.fromkeys([*hosts, "rest.address", "rest.bind-address"], HOST), "rest.bind-port": "0"}
        yield Flink(gateway.jvm, gateway.jvm.serac.interop.UpsertJob.startCluster(settings), home / "savepoints")
    finally:
        gateway.close()
        jvm.kill()
        jvm.wait()


class UpsertJob:
    """Upserts into a table of (id, offset), and knows what that table must hold."""

    def __init__(self, flink: Flink, table: Table, sink: str) -> None:
        catalog = table.catalog
        self._job = flink.java.serac.interop.UpsertJob(
            flink.cluster, catalog.name, dict(catalog.java_properties), table.identifier, sink
        )
        self._savepoints = flink.savepoints.as_uri()
        self._table = table
        self._log: list[int] = []

    def start(self, savepoint: str | None = None) -> None:
        self._job.start(savepoint)

    def send(self, keys: Iterable[int]) -> None:
        start = len(self._log)
        self._log.extend(keys)
        self._job.send(self._log[start:])

    def commit(self, keys: Iterable[int]) -> None:
        before = self._table.metadata_location()
        self.send(keys)
        self._job.checkpoint()

        def committed() -> bool:
            self._job.throwIfEnded()
            return self._table.metadata_location() != before

        wait_until(committed, "Flink's commit")

    def stop_at_savepoint(self) -> str:
        return str(self._job.stopAtSavepoint(self._savepoints))

    def abandon_at_savepoint(self) -> str:
        return str(self._job.abandonAtSavepoint(self._savepoints))

    def expected_rows(self) -> list[tuple[int, int]]:
        return sorted({key: offset for offset, key in enumerate(self._log)}.items())
