"""A table with a long history."""

from bench.recipe import Recipe
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

SNAPSHOTS = 2_000
REWRITE_EVERY = 50
ROWS_PER_APPEND = 100


def _long_history(namespace: Namespace, scale: float) -> Table:
    table = namespace.create("id bigint, note string")
    snapshots = max(round(SNAPSHOTS * scale), REWRITE_EVERY)
    java(namespace.catalog.spark).serac.bench.History.write(table.java(), snapshots, REWRITE_EVERY, ROWS_PER_APPEND)
    return table


LONG_HISTORY = Recipe("expire", _long_history)
