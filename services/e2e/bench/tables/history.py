"""A table with a long history."""

from interop.harness.spark import java
from interop.harness.table import Namespace, Table

SNAPSHOTS = 2_000
REWRITE_EVERY = 50
ROWS_PER_APPEND = 100

ROWS = f"SELECT id, concat('event ', id) FROM range({(SNAPSHOTS - SNAPSHOTS // REWRITE_EVERY) * ROWS_PER_APPEND})"


def long_history(namespace: Namespace) -> Table:
    table = namespace.create("id bigint, note string")
    java(namespace.catalog.spark).serac.bench.History.write(table.java(), SNAPSHOTS, REWRITE_EVERY, ROWS_PER_APPEND)
    return table
