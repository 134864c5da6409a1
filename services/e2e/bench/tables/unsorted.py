"""Order lines that need sorting: every file holds the whole range of each key."""

from bench.recipe import Recipe
from bench.tables.order_lines import ORDER_LINE_VALUES, ORDER_LINES
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

SMALL_ROWS = 1_000_000
LARGE_ROWS = 22_000_000
ROWS_PER_FILE = 100_000

KEYS = {"part_key": 200_000, "supplier_key": 10_000}
"""How many values each has, from 0."""
FIELD_IDS = {column.split()[0]: field_id for field_id, column in enumerate(ORDER_LINES, start=1)}

MANY_FILES = 100_000
LINKS_PER_FILE = 100


def rows(count: int) -> str:
    return f"SELECT {ORDER_LINE_VALUES} FROM range({count})"


def _small(namespace: Namespace) -> Table:
    return _one_partition(namespace, SMALL_ROWS)


def _large(namespace: Namespace) -> Table:
    return _one_partition(namespace, LARGE_ROWS)


def _many_files(namespace: Namespace) -> Table:
    """Spark writes ten files in each of 100 partitions, and the rest are hard links to them, with their bounds."""
    table = namespace.create(", ".join(ORDER_LINES), f"truncate({SMALL_ROWS // 100}, id)")
    table.insert(ORDER_LINE_VALUES, range(SMALL_ROWS), files=MANY_FILES // LINKS_PER_FILE)
    java(namespace.catalog.spark).serac.bench.Litter.spread(table.java(), 50, LINKS_PER_FILE - 1, 0, "")
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('write.target-file-size-bytes' = '{1 << 20}')")
    return table


def _one_partition(namespace: Namespace, count: int) -> Table:
    table = namespace.create(", ".join(ORDER_LINES))
    table.insert(ORDER_LINE_VALUES, range(count), files=count // ROWS_PER_FILE)
    return table


SMALL = Recipe("appends", _small, scaled=False)
LARGE = Recipe("spill", _large, scaled=False)
LINKED = Recipe("recommend", _many_files, scaled=False)
