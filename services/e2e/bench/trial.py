"""A compaction by Serac alone, whose rows Spark holds against the query that generated them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from pyspark.sql import SparkSession

from bench.cost import Cost
from bench.engines.serac import flags, serac_command
from bench.jobs import Rewrite
from bench.printing import show_cost, sizes
from interop.harness.table import File, Table


@dataclass(frozen=True)
class Trial:
    cost: Cost
    written: Sequence[File]

    def show(self, label: str) -> "Trial":
        show_cost(label, self.cost, sizes(len(self.written), sum(file.size for file in self.written)))
        return self


def serac_run(table: Table, job: Rewrite) -> Cost:
    return serac_command(table.serac, "run", str(table), *flags(job))[0]


def trial(table: Table, expected_rows: str, compact: Callable[[Table], Cost]) -> Trial:
    inputs = {file.location for file in table.data_files()}
    os.sync()
    cost = compact(table)
    written = table.data_files()
    if not inputs.isdisjoint(file.location for file in written):
        raise RuntimeError("not every file was rewritten")
    require_rows(table, expected_rows)
    return Trial(cost, written)


def binpack(table: Table) -> Cost:
    return serac_run(table, Rewrite())


def median(runs: Sequence[Trial]) -> Trial:
    return sorted(runs, key=lambda run: run.cost.wall)[len(runs) // 2]


def require_rows(table: Table, expected_rows: str) -> None:
    if _digest(table.catalog.spark, f"SELECT * FROM {table}") != _expected_digest(table.catalog.spark, expected_rows):
        raise RuntimeError("the table's rows changed")


def _digest(spark: SparkSession, query: str) -> tuple[object, ...]:
    """A count and a hash of the rows that does not depend on their order."""
    return tuple(spark.sql(f"SELECT count(*), sum(CAST(xxhash64(*) AS decimal(38))) FROM ({query})").collect()[0])


_expected_digest = cache(_digest)
