"""The columns of order lines, and two tables of a fixed size that need compacting."""

from bench.recipe import Recipe
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

ROWS = 4_000_000
COMMITS = 20
FILES = 2_000

# Order lines in the style of TPC-H: keys, prices, flags, dates and free text. Each value is a function of `id`.
ORDER_LINES = {
    "id bigint": "id",
    "region int": "int(id % 4)",
    "order_key bigint": "id DIV 4",
    "part_key bigint": "pmod(xxhash64(id, 1), 200000)",
    "supplier_key bigint": "pmod(xxhash64(id, 2), 10000)",
    "quantity decimal(12,2)": "CAST(pmod(xxhash64(id, 3), 50) + 1 AS decimal(12,2))",
    "price decimal(12,2)": "CAST(pmod(xxhash64(id, 4), 10000000) / 100 AS decimal(12,2))",
    "discount double": "pmod(xxhash64(id, 5), 11) / 100",
    "tax double": "pmod(xxhash64(id, 6), 9) / 100",
    "return_flag string": "elt(int(pmod(xxhash64(id, 7), 3)) + 1, 'A', 'N', 'R')",
    "status string": "if(pmod(xxhash64(id, 8), 2) = 0, 'O', 'F')",
    "ship_date date": "date'2020-01-01' + int(pmod(xxhash64(id, 9), 2500))",
    "receipt_date date": "if(id % 50 = 0, NULL, date'2020-01-15' + int(pmod(xxhash64(id, 9), 2500)))",
    "created_at timestamp": "timestamp_millis(1767225600000 + id * 250 + pmod(xxhash64(id, 10), 250))",
    "ship_mode string": "elt(int(pmod(xxhash64(id, 11), 5)) + 1, 'AIR', 'MAIL', 'RAIL', 'SHIP', 'TRUCK')",
    "comment string": "concat('note ', substr(md5(string(id)), 1, 8 + int(id % 17)), ' for the carrier')",
}
ORDER_LINE_VALUES = ", ".join(ORDER_LINES.values())


def _small_files(namespace: Namespace) -> Table:
    table = namespace.create(", ".join(ORDER_LINES), "region")
    batch = ROWS // COMMITS
    for start in range(0, ROWS, batch):
        table.insert(ORDER_LINE_VALUES, range(start, start + batch), files=FILES // COMMITS // 4)
    return table


def _many_keys(namespace: Namespace) -> Table:
    """Deletes a tenth of the rows by key, among so many keys that match nothing that the delete files pass 1 GiB."""
    table = namespace.create("key string, id bigint")
    table.insert("md5(string(id)), id", range(ROWS), files=20)
    # Spark writes no equality deletes, but a data file of the key column alone has the same bytes as one.
    keys = namespace.create("key string", name="keys")
    keys.insert("md5(string(id))", range(0, 680_000_000, 10), files=32)

    delta = java(namespace.catalog.spark).serac.interop.Delta(table.java())
    for file in keys.files():
        delta.adoptDeletes("key", file.location, file.size, file.rows)
    delta.commit()
    assert sum(file.size for file in table.delete_files()) >= 1 << 30
    return table


ALL_ORDER_LINES = f"SELECT {ORDER_LINE_VALUES} FROM range({ROWS})"
UNDELETED_KEYS = f"SELECT md5(string(id)), id FROM range({ROWS}) WHERE id % 10 != 0"

SMALL_FILES = Recipe("small-files", _small_files, scaled=False)
MANY_KEYS = Recipe("equality-deletes", _many_keys, scaled=False)
