"""A table that is read against its grain, and the loop that must mend it."""

import random
from collections.abc import Callable, Sequence
from statistics import mean

from interop.harness.serac import Json
from interop.harness.table import Answer, Namespace, Table

CUSTOMERS, PRODUCTS = 20_000, 5_000
ORDERS = {
    "id bigint": "id",
    "region int": "int(id % 2)",
    "customer bigint": f"pmod(xxhash64(id, 1), {CUSTOMERS})",
    "sku string": f"concat('sku-', lpad(string(pmod(xxhash64(id, 2), {PRODUCTS})), 4, '0'))",
    "shipped date": "date'2020-01-01' + int(pmod(xxhash64(id, 3), 2000))",
    "status string": "elt(int(pmod(xxhash64(id, 4), 3)) + 1, 'open', 'paid', 'sent')",
    "cents bigint": "pmod(xxhash64(id, 5), 100000)",
    "note string": "sha2(string(id), 256)",
}
MIN_SKIPPED = 0.9
MAX_ERROR = 0.05

Shape = Callable[[random.Random], str]
"""Draws the values of a condition."""


def orders(namespace: Namespace, rows: int, target_size: int, partition: str = "") -> Table:
    """Every file holds nearly the whole range of each column but `id`."""
    table = namespace.create(", ".join(ORDERS), partition)
    table.insert(", ".join(ORDERS.values()), range(rows), files=10)
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('write.target-file-size-bytes' = '{target_size}')")
    return table


def of_a_customer(draw: random.Random) -> str:
    return f"customer = {draw.randrange(CUSTOMERS)}"


def queries(table: Table, shapes: Sequence[Shape], each: int, seed: int) -> list[str]:
    draw = random.Random(seed)
    totals = f"SELECT count(*), sum(cents), min(note), max(id) FROM {table}"
    return [f"{totals} WHERE {shape(draw)}" for _ in range(each) for shape in shapes]


def share_of_files(reading: Json) -> float:
    return float(reading["files"]) / int(reading["totalFiles"])


def follow_advice(table: Table, engine: Callable[[str], Answer], fresh: Sequence[str]) -> str:
    """Adopts Serac's advice and returns it, once the engine's own counts have borne it out on queries it never saw."""
    advice = table.serac("layout", "recommend", str(table))
    assert advice["verdict"] == "VERDICT_CHANGE", advice
    order = str(advice["sortOrder"])
    (predicted,) = (share_of_files(each["proposed"]) for each in advice["candidates"] if each["sortOrder"] == order)
    table.serac("layout", "apply", str(table))

    before = [engine(query) for query in fresh]
    assert all(answer.rows[0][0] > 0 for answer in before), "a query that finds nothing proves nothing"
    assert {answer.files_read for answer in before} == {len(table.data_files())}

    table.run()

    layout, files = table.serac("layout", "show", str(table)), table.data_files()
    after = [engine(query) for query in fresh]
    read, realised = mean(answer.files_read for answer in after) / len(files), share_of_files(layout["realised"])
    print(f"{order}: {read:.1%} of {len(files)} files read; {predicted:.1%} predicted, {realised:.1%} shown")
    assert [answer.rows for answer in after] == [answer.rows for answer in before]
    assert 0 < read <= 1 - MIN_SKIPPED
    assert abs(predicted - read) <= MAX_ERROR
    assert abs(share_of_files(layout["predicted"]) - read) <= MAX_ERROR
    assert abs(realised - read) <= MAX_ERROR
    assert (layout["sortOrder"], int(layout["realised"]["totalFiles"])) == (order, len(files))

    settled = table.metadata_location()
    assert table.serac("layout", "recommend", str(table))["verdict"] == "VERDICT_LEAVE_ALONE"
    table.run()
    assert table.metadata_location() == settled
    return order
