"""Tables for a fleet to work on."""

from bench.recipe import Recipe
from bench.tables.order_lines import ORDER_LINE_VALUES, ORDER_LINES
from interop.harness.table import Namespace, Table

COMMITS = 20
ROWS = 2_000_000
PARTITIONS = 64
ALL_ROWS = f"SELECT {ORDER_LINE_VALUES} FROM range({ROWS})"


def _twenty_appends(namespace: Namespace) -> Table:
    """Each commit adds a manifest of 12 files, in 4 partitions."""
    table = namespace.create(", ".join(ORDER_LINES), "region")
    for commit in range(COMMITS):
        table.insert(ORDER_LINE_VALUES, range(commit * 120, (commit + 1) * 120), files=3)
    return table


def _many_partitions(namespace: Namespace) -> Table:
    table = empty(namespace)
    table.insert(ORDER_LINE_VALUES, range(ROWS), files=5)
    return table


def empty(namespace: Namespace) -> Table:
    return namespace.create(", ".join(ORDER_LINES), f"bucket({PARTITIONS}, id)")


TWENTY_APPENDS = Recipe("many-tables", _twenty_appends, scaled=False)
MANY_PARTITIONS = Recipe("scale-out", _many_partitions, scaled=False)
