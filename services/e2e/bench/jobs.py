"""The work that is timed: how each engine is asked for it, and how its outcome is checked."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol

from pyspark.sql import SparkSession

from interop.harness.serac import run_flags
from interop.harness.table import Table

CORES = len(os.sched_getaffinity(0))
DELETE_AT_ONCE = {"delete.delay": "0s", "orphans.trash": "0s"}


@dataclass(frozen=True)
class Outcome:
    files: int
    """Written by a compaction, or deleted by any other job."""
    size: int
    result: Hashable
    """Must be the same after every run of either engine."""


class Job(Protocol):
    max_size_ratio: ClassVar[float | None]
    """The most that Serac may write, as a share of what Spark writes."""

    def serac_flags(self) -> list[str]: ...

    def call_spark(self, table: Table) -> None: ...

    def watch(self, table: Table) -> Callable[[], Outcome]:
        """Notes the table's state. The function that it returns raises unless the job has been done since."""


@dataclass(frozen=True)
class Compaction:
    expected_rows: str
    """A query for the rows that the table must hold, which does not read the table."""
    max_size_ratio: ClassVar[float | None] = 1.05

    def serac_flags(self) -> list[str]:
        # Whether these have work would depend on the age of the cached table.
        return run_flags({"expire.enabled": "false", "orphans.enabled": "false"}, None)

    def call_spark(self, table: Table) -> None:
        table.call("rewrite_data_files", f"options => map('max-concurrent-file-group-rewrites', '{max(CORES, 5)}')")

    def watch(self, table: Table) -> Callable[[], Outcome]:
        inputs = {file.location for file in table.data_files()}

        def outcome() -> Outcome:
            outputs = table.data_files()
            if not inputs.isdisjoint(file.location for file in outputs):
                raise RuntimeError("not every file was rewritten")
            return Outcome(len(outputs), sum(file.size for file in outputs), _checked_rows(table, self.expected_rows))

        return outcome


@dataclass(frozen=True)
class Expiry:
    expected_rows: str
    retain_last: int = 10
    max_size_ratio: ClassVar[float | None] = None

    def serac_flags(self) -> list[str]:
        retention = {"expire.older-than": "0s", "expire.retain-last": self.retain_last}
        return ["--allow-delete", *run_flags({**retention, **DELETE_AT_ONCE}, "expire")]

    def call_spark(self, table: Table) -> None:
        table.call("expire_snapshots", "older_than => timestamp'9999-01-01'", f"retain_last => {self.retain_last}")

    def watch(self, table: Table) -> Callable[[], Outcome]:
        before = table.stored()

        def outcome() -> Outcome:
            deleted, snapshots = _deleted(table, before), table.snapshots()
            if len(snapshots) != self.retain_last:
                raise RuntimeError(f"{len(snapshots)} snapshots are left, and not {self.retain_last}")
            result = frozenset(deleted), frozenset(snapshots), _checked_rows(table, self.expected_rows)
            return Outcome(len(deleted), sum(deleted.values()), result)

        return outcome


@dataclass(frozen=True)
class Sweep:
    orphan_suffix: str
    max_size_ratio: ClassVar[float | None] = None

    def serac_flags(self) -> list[str]:
        return ["--allow-delete", *run_flags(DELETE_AT_ONCE, "orphans")]

    def call_spark(self, table: Table) -> None:
        # Both procedures ignore max_concurrent_deletes here: HadoopFileIO deletes in bulk, on four threads a core.
        table.call("remove_orphan_files")

    def watch(self, table: Table) -> Callable[[], Outcome]:
        before = table.stored()
        planted = {location: size for location, size in before.items() if location.endswith(self.orphan_suffix)}

        def outcome() -> Outcome:
            deleted = _deleted(table, before)
            if deleted != planted:
                raise RuntimeError(f"{len(deleted)} files were deleted, which are not the {len(planted)} orphans")
            return Outcome(len(planted), sum(planted.values()), frozenset(deleted))

        return outcome


def _deleted(table: Table, before: dict[str, int]) -> dict[str, int]:
    return {location: before[location] for location in before.keys() - table.stored().keys()}


def _checked_rows(table: Table, expected_rows: str) -> Hashable:
    rows = _digest(table.catalog.spark, f"SELECT * FROM {table}")
    if rows != _expected_digest(table.catalog.spark, expected_rows):
        raise RuntimeError("the table's rows changed")
    return rows


def _digest(spark: SparkSession, query: str) -> Hashable:
    """A count and a hash of the rows that does not depend on their order."""
    return tuple(spark.sql(f"SELECT count(*), sum(CAST(xxhash64(*) AS decimal(38))) FROM ({query})").collect()[0])


_expected_digest = cache(_digest)
