"""Tables of very many files: with orphans among them, or in very many manifests."""

import os
import time
from pathlib import Path

from bench.recipe import Recipe
from bench.tables.order_lines import ORDER_LINE_VALUES, ORDER_LINES
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

COMMITS = 50
ROWS_PER_FILE = 10
ORPHAN_SUFFIX = "-99999.parquet"
AGE_SECONDS = 30 * 24 * 3600


def _orphans(namespace: Namespace, scale: float) -> Table:
    return _littered(namespace, partitions=100, live=round(900 * scale), orphans=round(100 * scale))


def _manifests(namespace: Namespace, scale: float) -> Table:
    """A stream of commits, each with a manifest of its own that has a file in every partition."""
    model = _file_per_partition(namespace, partitions=100, name="model")
    table = namespace.create(", ".join(ORDER_LINES), f"truncate({ROWS_PER_FILE}, id)")
    java(namespace.catalog.spark).serac.bench.Links.repeat(table.java(), model.java(), round(1_000 * scale))
    namespace.catalog.pyiceberg.purge_table(model.identifier)
    return table


def _million_files(namespace: Namespace) -> Table:
    return _littered(namespace, partitions=1_000, live=1_000, orphans=100)


def _littered(namespace: Namespace, partitions: int, live: int, orphans: int) -> Table:
    """Spark writes one file in each partition, and the partition's other files are hard links to it."""
    table = _file_per_partition(namespace, partitions)
    long_ago = time.time() - AGE_SECONDS
    for file in table.files():
        os.utime(Path(file.path), (long_ago, long_ago))
    java(namespace.catalog.spark).serac.bench.Litter.spread(table.java(), COMMITS, live - 1, orphans, ORPHAN_SUFFIX)
    return table


def _file_per_partition(namespace: Namespace, partitions: int, name: str = "t") -> Table:
    one_writer_at_a_time = {"write.spark.fanout.enabled": "false"}
    table = namespace.create(
        ", ".join(ORDER_LINES), f"truncate({ROWS_PER_FILE}, id)", properties=one_writer_at_a_time, name=name
    )
    table.insert(ORDER_LINE_VALUES, range(partitions * ROWS_PER_FILE))
    return table


ORPHANS = Recipe("orphans", _orphans)
MANIFESTS = Recipe("manifests", _manifests)
MILLION_FILES = Recipe("million", _million_files, scaled=False)
