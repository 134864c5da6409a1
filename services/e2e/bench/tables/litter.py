"""Tables of very many files, with orphans among them."""

import os
import time
from pathlib import Path

from bench.tables.order_lines import ORDER_LINE_VALUES, ORDER_LINES
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

COMMITS = 50
ROWS_PER_FILE = 10
ORPHAN_SUFFIX = "-99999.parquet"
AGE_SECONDS = 30 * 24 * 3600


def hundred_thousand_files(namespace: Namespace) -> Table:
    return _littered(namespace, partitions=100, live=900, orphans=100)


def million_files(namespace: Namespace) -> Table:
    return _littered(namespace, partitions=1_000, live=1_000, orphans=100)


def _littered(namespace: Namespace, partitions: int, live: int, orphans: int) -> Table:
    """Spark writes one file in each partition, and the partition's other files are hard links to it."""
    one_writer_at_a_time = {"write.spark.fanout.enabled": "false"}
    table = namespace.create(", ".join(ORDER_LINES), f"truncate({ROWS_PER_FILE}, id)", properties=one_writer_at_a_time)
    table.insert(ORDER_LINE_VALUES, range(partitions * ROWS_PER_FILE))
    long_ago = time.time() - AGE_SECONDS
    for file in table.files():
        os.utime(Path(file.path), (long_ago, long_ago))
    java(namespace.catalog.spark).serac.bench.Litter.spread(table.java(), COMMITS, live - 1, orphans, ORPHAN_SUFFIX)
    return table
