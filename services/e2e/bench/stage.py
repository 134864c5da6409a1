"""Builds a table once, and hands out identical copies of it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyiceberg.table
from pyiceberg.catalog.sql import SqlCatalog

from bench.recipe import Recipe
from bench.session import Session
from interop.harness.catalog import sql_catalog
from interop.harness.serac import Serac
from interop.harness.store import Disk
from interop.harness.table import Namespace, Table

NAMESPACE = "bench"
IDENTIFIER = f"{NAMESPACE}.t"


@dataclass(frozen=True)
class Copy:
    """A table in a SQLite catalog of its own, reached with no JVM."""

    home: Path
    """Holds the catalog, and whatever else an engine keeps outside the table."""
    catalog: str
    warehouse: Path

    @property
    def database(self) -> Path:
        return self.home / "catalog.db"

    @property
    def properties(self) -> dict[str, str]:
        return {"type": "sql", "uri": f"sqlite:///{self.database}", "warehouse": self.warehouse.as_uri()}

    @property
    def java_properties(self) -> dict[str, str]:
        database = {"type": "jdbc", "uri": f"jdbc:sqlite:{self.database}", "jdbc.schema-version": "V1"}
        return {**self.properties, **database}

    def connect(self) -> SqlCatalog:
        return SqlCatalog(self.catalog, **self.properties)

    def load(self) -> pyiceberg.table.Table:
        return self.connect().load_table(IDENTIFIER)

    def stored(self) -> dict[str, int]:
        return Disk().sizes(str(self.warehouse))


class Stage:
    """Iceberg metadata holds absolute paths, so every copy is put where the original was written."""

    def __init__(self, session: Session, recipe: Recipe, scale: float) -> None:
        self.session, self.recipe, self.scale = session, recipe, scale
        self._home = (session.cache / (f"{recipe.name}-x{scale:g}" if recipe.scaled else recipe.name)).resolve()
        self._live = self._home / "live"
        self.original = self._home / recipe.key()

    @contextmanager
    def held(self) -> Iterator["Stage"]:
        """Waits until no other process has the table, and builds it if need be."""
        self._home.mkdir(parents=True, exist_ok=True)
        with (self._home / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"  waiting for another process to release {lock.name}", flush=True)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.original.exists():
                self._build()
            try:
                yield self
            finally:
                shutil.rmtree(self._live, ignore_errors=True)

    def tenth(self) -> "Stage":
        return Stage(self.session, self.recipe, self.scale / 10)

    def restore(self, catalog: str = "lake") -> Copy:
        """Replaces the last copy."""
        copy = Copy(self.new_directory(), catalog, self._live / "warehouse")
        connection = copy.connect()
        connection.create_namespace(NAMESPACE)
        connection.register_table(IDENTIFIER, self._link())
        return copy

    def copy(self, executor_memory: int | None = None) -> Table:
        """Replaces the last copy, with one that Spark reaches too."""
        environment = {"SERAC_EXECUTOR_MEMORY": str(executor_memory)} if executor_memory else {}
        table = self._namespace(self.new_directory(), environment).table()
        table.catalog.pyiceberg.register_table(table.identifier, self._link())
        return table

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="copy_", dir=self.session.scratch))

    def _link(self) -> str:
        shutil.rmtree(self._live, ignore_errors=True)
        shutil.copytree(self.original, self._live, copy_function=os.link)
        return (self._live / "metadata-location").read_text()

    def _build(self) -> None:
        print(f"  building {self._home}", flush=True)
        for outdated in self._home.glob("*/"):
            shutil.rmtree(outdated)
        self._live.mkdir()
        with ExitStack() as held:
            bases = [held.enter_context(Stage(self.session, base, self.scale).held()) for base in self.recipe.bases]
            scale = [self.scale] if self.recipe.scaled else []
            table = self.recipe.build(self._namespace(self._live, {}), *scale, *(base.copy() for base in bases))
        (self._live / "metadata-location").write_text(table.metadata_location())
        # Spark would read and verify Hadoop's checksum files, which object stores do not have.
        for checksum in self._live.rglob(".*.crc"):
            checksum.unlink()
        self._live.rename(self.original)

    def _namespace(self, home: Path, environment: dict[str, str]) -> Namespace:
        # Spark keeps a catalog for as long as the session, so each needs a new name.
        catalog = sql_catalog(self.session.spark, self.new_directory().name, home)
        serac = Serac(catalog.write_config(home / "serac.yaml"), home / "state", environment, self.session.serac)
        return Namespace(catalog, NAMESPACE, serac)
