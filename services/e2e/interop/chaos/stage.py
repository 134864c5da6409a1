"""Puts the servers, the relays, the fleet and the writers together."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyiceberg.catalog import load_catalog
from pyspark.sql import SparkSession

from interop.chaos.daemon import Daemon
from interop.chaos.database import Database
from interop.chaos.fleet import CATALOG, Fleet
from interop.chaos.journal import Journal, Read
from interop.chaos.nats import Cluster
from interop.chaos.storage import Storage
from interop.chaos.traps import Traps
from interop.chaos.watch import Watch, log
from interop.chaos.writers import HABITS, Reporter, Writer
from interop.harness.catalog import Catalog, rest_catalog
from interop.harness.deletion import plant
from interop.harness.postgres import instance
from interop.harness.relay import relay
from interop.harness.serac import Serac
from interop.harness.spark import java
from interop.harness.table import Namespace

WRITE_PAUSE_SECONDS = 1.0
STAMP_PRECISION = timedelta(seconds=2)


@dataclass(frozen=True)
class Stage:
    watch: Watch
    traps: Traps
    journal: Journal
    storage: Storage
    database: Database
    nats: Cluster
    fleet: Fleet
    writers: Sequence[Writer]
    reporter: Reporter
    planted: set[str]
    """An orphan in each table."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with ExitStack() as stack:
            for action in (self._age_files, self.reporter.report, *(writer.write for writer in self.writers)):
                stack.enter_context(self.watch.repeating(action, WRITE_PAUSE_SECONDS))
            yield

    def _age_files(self) -> None:
        """Ages every file that nobody can still commit, which is the promise that `orphans.older-than` stands for."""
        writes = [writer.began for writer in self.writers]
        with suppress(OSError):
            starts = [datetime.fromisoformat(run["createTime"]) for run in self.fleet.unfinished_runs()]
            self.storage.horizon = min(writes + starts) - STAMP_PRECISION


@contextmanager
def staged(spark: SparkSession, s3: Mapping[str, str], home: Path, seed: int) -> Iterator[Stage]:
    logs, watch = home / "logs", Watch()
    logs.mkdir()
    with ExitStack() as stack:
        enter = stack.enter_context

        def run(daemons: Sequence[Daemon]) -> None:
            for daemon in daemons:
                watch.add_alarm(enter(daemon).assert_alive)

        def relayed(caller: str) -> dict[str, str]:
            uri, endpoint = enter(relay(caller, journal.serve)), enter(relay(caller, storage.serve))
            return {**catalog.properties, "uri": uri, "s3.endpoint": endpoint}

        enter(_logging_to(logs / "chaos.log"))
        nats = Cluster(home / "nats", logs)
        run(nats.nodes)
        postgres = Database(enter(instance()), logs)
        run([postgres])

        catalog = enter(rest_catalog(spark, CATALOG, home, s3))
        traps, read = Traps(watch), _java_reader(catalog)
        journal = enter(Journal(catalog.properties["uri"], traps, read))
        storage = Storage(s3["s3.endpoint"], traps, journal)
        namespace = Namespace(_through(catalog, enter(relay("writer", journal.serve))), "db", Serac(None, home / "cli"))
        writers = [Writer(namespace, habit, seed, watch, read) for habit in HABITS]
        planted = {location for writer in writers for location in plant(writer.table, "data/planted.parquet")}

        watch.until("PostgreSQL", postgres.ready)
        fleet = Fleet(home / "fleet", logs, postgres.url, nats.settings, relayed)
        run(list(fleet.services.values()))
        for service in fleet.services.values():
            watch.until(service.name, service.ready)
        reporter = Reporter(fleet, str(writers[0].table))
        yield Stage(watch, traps, journal, storage, postgres, nats, fleet, writers, reporter, planted)


def _through(catalog: Catalog, uri: str) -> Catalog:
    """Sends Spark and PyIceberg to another address. Spark must not have used the catalog yet."""
    catalog.spark.conf.set(f"spark.sql.catalog.{catalog.name}.uri", uri)
    return replace(catalog, pyiceberg=load_catalog(catalog.name, **{**catalog.properties, "uri": uri}))


def _java_reader(catalog: Catalog) -> Read:
    jvm = java(catalog.spark)
    io = jvm.org.apache.iceberg.aws.s3.S3FileIO()
    io.initialize(dict(catalog.java_properties))

    def read(metadata: str, snapshot: int) -> list[str]:
        try:
            return str(jvm.serac.interop.SnapshotReader(io, metadata).rows(snapshot)).splitlines()
        except Py4JJavaError as error:
            raise OSError(f"cannot read snapshot {snapshot} of {metadata}: {error.java_exception}") from None

    return read


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    handler = logging.FileHandler(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()
