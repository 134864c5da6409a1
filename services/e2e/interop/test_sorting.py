"""A sort keeps every row, puts them in the order that Spark would, and lets Spark skip files."""

import random
from datetime import time
from itertools import pairwise
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.harness.checks import ROW_LINEAGE, maintain, same_in_pyiceberg, same_in_spark
from interop.harness.order import by_file, is_in_order, share_read
from interop.harness.serac import BAD_USAGE, step


def one_of(seed, *values):
    return f"array({', '.join(values)})[int(pmod(xxhash64(id, {seed}), {len(values)}))]"


def spread(seed, size):
    return f"(pmod(xxhash64(id, {seed}), {size}) - {size // 2})"


DOUBLES = ["NULL", *(f"double('{value}')" for value in ("NaN", "-Inf", "Inf", "-0.0", "0.0", "4.9E-324", "-1.5", "7"))]
# U+FF5E comes before U+1F600 in UTF-8, and after it in UTF-16.
STRINGS = ["NULL", "''", "'a'", "'a\\u0000'", "'Z'", "'é'", "'\uff5e'", "'\U0001f600'", "'東京'", "repeat('é', 40)"]
COLUMNS = {
    "id bigint": "id",
    "customer bigint": spread(1, 2000),
    "score double": one_of(2, *DOUBLES),
    "ratio float": f"float({one_of(3, *DOUBLES)})",
    "price decimal(9,2)": f"if(id % 13 = 0, NULL, {spread(4, 20_000)} / 100)",
    "balance decimal(38,4)": f"CAST({spread(5, 50)} AS decimal(4)) * 100000000000000000000000000.0001",
    "name string": f"concat({one_of(6, *STRINGS)}, {one_of(7, *STRINGS[1:])})",
    "at timestamp": f"if(id % 17 = 0, NULL, timestamp_seconds({spread(8, 1_000_000)}))",
    "flag boolean": one_of(9, "NULL", "true", "false"),
    "raw binary": "unhex(substr(md5(string(id)), 1, 2 * int(id % 3)))",
    "address struct<city: string, zip: int>": f"if(id % 11 = 0, NULL, ({one_of(10, *STRINGS)}, int({spread(11, 90)})))",
    "tags array<string>": "array_repeat(md5(string(id)), int(id % 3))",
}
SCHEMA, VALUES = ", ".join(COLUMNS), ", ".join(COLUMNS.values())
ROWS = range(4000)
SMALL_FILES = {"write.target-file-size-bytes": 32 << 10}
FILTERS = ("isnan(score)", "price < -90", "name >= '東'")
CUSTOMERS = ["customer >= -900 AND customer < -890", "customer >= -5 AND customer <= 5", "customer > 990"]

# Spark holds -0.0 equal to 0.0, and Iceberg puts it first.
LINEAR_ORDERS = {
    "score, price DESC": "score, string(score) != '-0.0', price DESC",
    "ratio DESC NULLS FIRST, balance, id": "ratio DESC NULLS FIRST, string(ratio) = '-0.0', balance, id",
    "name NULLS LAST, flag DESC, raw": "name NULLS LAST, flag DESC, raw",
    "address.city DESC, address.zip, at": "address.city DESC, address.zip, at",
    "day(at) DESC, bucket(4, name), truncate(10, price), id": (
        "{system}.days(at) DESC, {system}.bucket(4, name), {system}.truncate(10, price), id"
    ),
    "truncate(1, name), month(at), hour(at) DESC NULLS FIRST, id DESC": (
        "{system}.truncate(1, name), {system}.months(at), {system}.hours(at) DESC NULLS FIRST, id DESC"
    ),
}


def unsorted(namespace, partition="", version=2):
    table = namespace.create(SCHEMA, partition, version, SMALL_FILES)
    table.insert(VALUES, ROWS, files=8)
    return table


@pytest.mark.parametrize("order", LINEAR_ORDERS)
def test_a_linear_order_holds_across_files(disk, order):
    table, order_by = unsorted(disk), LINEAR_ORDERS[order].format(system=f"{disk.catalog.name}.system")
    assert not is_in_order(table, order_by)

    with same_in_spark(table, *FILTERS), same_in_pyiceberg(table):
        maintain(table, {"compact.sort-order": order, "compact.verify": "full"})

    assert is_in_order(table, order_by)


def test_types_that_spark_lacks_are_in_pyarrows_order(disk):
    schema = pa.schema({"code": pa.binary(1), "opens": pa.time64("us"), "key": pa.uuid()})
    table, draw = disk.table(), random.Random(1)
    writer = disk.catalog.pyiceberg.create_table(table.identifier, schema)
    for _ in range(5):
        rows = [
            {"code": bytes([draw.choice([0, 127, 128, 255])]), "opens": time(draw.randrange(24)), "key": key.bytes}
            for key in (UUID(int=draw.getrandbits(128)) for _ in range(1000))
        ]
        writer.append(pa.Table.from_pylist(rows, schema))

    with same_in_pyiceberg(table):
        maintain(table, {"compact.sort-order": "code, opens, key", "compact.target-file-size": "24KiB"})

    plain = schema.set(2, pa.field("key", pa.binary(16)))
    files = [pq.read_table(file.path).cast(plain) for file in table.files()]
    rows = pa.concat_tables(sorted(files, key=lambda file: [column[0].as_py() for column in file.columns]))
    assert len(files) > 1
    assert rows.equals(rows.sort_by([(name, "ascending") for name in schema.names]))


def test_each_partition_is_sorted_and_spark_skips_what_the_bounds_rule_out(anywhere):
    table = unsorted(anywhere, "bucket(2, id)")
    assert share_read(table, CUSTOMERS) > 0.8

    with same_in_spark(table, *CUSTOMERS):
        maintain(table, {"compact.sort-order": "customer, id", "compact.target-file-size": "8KiB"})

    for bucket in range(2):
        assert is_in_order(table, "customer, id", f"_partition.id_bucket = {bucket}")
    assert share_read(table, CUSTOMERS) < 0.2


def grid(namespace):
    """32 by 32 cells. One axis is skewed and the other has a long prefix, so only ranks keep the cells square."""
    table = namespace.create("x int, y int, size double, url string, filler string", properties=SMALL_FILES)
    cell = "(id * 633 % 1024)"
    x, y = f"int({cell} % 32)", f"int({cell} DIV 32)"
    url = f"concat('https://example.com/a/long/path/', lpad(string({y}), 2, '0'))"
    table.insert(f"{x}, {y}, pow(3, {x}) - 100, {url}, sha2(string(id), 512)", range(8192), files=16)
    return table


BOXES = [f"x >= {x} AND x < {x + 4} AND y >= {y} AND y < {y + 4}" for x, y in [(0, 0), (9, 25), (14, 6), (27, 18)]]


def test_a_zorder_of_few_files_follows_the_interleaved_bits_of_the_ranks(disk):
    table = grid(disk)
    third = sum(file.size for file in table.files()) // 3

    maintain(table, {"compact.sort-order": "zorder(size, url)", "compact.target-file-size": str(third)})

    assert is_in_order(table, ", ".join(f"getbit({axis}, {bit})" for bit in range(4, -1, -1) for axis in "xy"))


def test_a_zorder_of_many_files_lets_spark_skip_most(anywhere):
    table = grid(anywhere)
    assert share_read(table, BOXES) == 1

    with same_in_spark(table, *BOXES):
        maintain(table, {"compact.sort-order": "zorder(size, url)"})

    assert share_read(table, BOXES) < 0.2


def test_hilbert_steps_only_between_neighbours(disk):
    table = grid(disk)

    with same_in_spark(table, *BOXES):
        maintain(table, {"compact.sort-order": "hilbert(size, url)"})

    files = by_file(table, "(x, y)")
    steps = [abs(a.x - b.x) + abs(a.y - b.y) for cells in files for a, b in pairwise(cells)]
    assert max(steps) == 1
    assert sum(steps) >= 1024 - len(files)
    assert sum(len(set(cells)) for cells in files) < 1024 + len(files), "only a file's last cell may go on in another"
    assert share_read(table, BOXES) < 0.2


@pytest.mark.parametrize("curve", ["zorder", "hilbert"])
def test_a_curve_keeps_awkward_values(disk, curve):
    table = unsorted(disk)

    with same_in_spark(table, *FILTERS), same_in_pyiceberg(table):
        maintain(table, {"compact.sort-order": f"{curve}(score, price, name, address.zip)", "compact.verify": "full"})


def test_a_declared_order_is_followed_and_stamped(anywhere):
    table = unsorted(anywhere)
    table.sql(f"ALTER TABLE {table} WRITE ORDERED BY id")
    table.sql(f"ALTER TABLE {table} WRITE ORDERED BY truncate(500, customer), name DESC NULLS FIRST, address.zip")

    with same_in_spark(table):
        maintain(table)

    assert is_in_order(table, "floor(customer / 500), name DESC NULLS FIRST, address.zip")
    assert {file.sort_order_id for file in table.files()} == {table.java().sortOrder().orderId()} == {2}

    maintain(table, {"compact.sort-order": "price"})

    assert is_in_order(table, "price")
    assert not any(file.sort_order_id for file in table.files())


def test_a_table_that_spark_sorted_is_left_alone_until_new_files_overlap(disk):
    table = disk.create(SCHEMA)
    table.sql(f"INSERT INTO {table} SELECT {VALUES} FROM range(8000)")
    size = table.files()[0].size // 6
    table.call("rewrite_data_files", "strategy => 'sort'", "sort_order => 'customer'", options(size))
    assert is_in_order(table, "customer")
    sorted_by_spark, sizes = table.metadata_location(), [file.size for file in table.files()]
    settings = {"compact.sort-order": "customer", "compact.target-file-size": sum(sizes) // len(sizes)}

    table.run(settings, only="compact")

    assert table.metadata_location() == sorted_by_spark

    table.insert(VALUES, range(8000, 16_000), files=len(sizes))
    with same_in_spark(table):
        maintain(table, settings)

    assert is_in_order(table, "customer")


def options(target_size):
    return f"options => map('rewrite-all', 'true', 'target-file-size-bytes', '{target_size}')"


@pytest.mark.parametrize(("version", "order"), [(2, "customer"), (3, "customer"), (3, "hilbert(customer, price)")])
def test_deleted_rows_stay_deleted_and_the_rest_keep_their_lineage(disk, version, order):
    table = unsorted(disk, version=version)
    table.sql(f"DELETE FROM {table} WHERE id % 7 = 0")
    table.sql(f"UPDATE {table} SET customer = -customer WHERE id % 10 = 1")
    table.delta(delete=[{"id": 2}, {"id": 11}, {"id": 3999}])
    columns = ROW_LINEAGE if version == 3 else "*"

    with same_in_spark(table, *CUSTOMERS, columns=columns):
        maintain(table, {"compact.sort-order": order, "compact.verify": "full"})

    assert table.delete_files() == []
    assert is_in_order(table, "customer") == (order == "customer")


@pytest.mark.parametrize("order", ["name DESC, id", "zorder(customer, price)"])
def test_a_partition_cut_by_key_range_lands_in_one_snapshot(anywhere, order):
    table = unsorted(anywhere, version=3)
    table.sql(f"DELETE FROM {table} WHERE id % 7 = 0")
    inputs, snapshots = {file.location for file in table.files()}, table.snapshots()
    sizes = {"compact.max-file-group-size": "64KiB", "compact.target-file-size": "12KiB"}

    with same_in_spark(table, *FILTERS, columns=ROW_LINEAGE):
        run = maintain(table, {"compact.sort-order": order, **sizes}, only="compact")

    assert step(run, "compact")["progress"]["groups"] >= 3
    assert table.snapshots() - snapshots == {table.head()}
    assert inputs.isdisjoint(file.location for file in table.files())
    if "zorder" in order:
        assert share_read(table, ["customer > 800 AND price > 80", "customer < -800 AND price < -80"]) < 0.4
    else:
        assert is_in_order(table, order)


def test_an_unknown_or_unsortable_column_is_refused_by_name(disk):
    table = unsorted(disk)
    before = table.metadata_location()
    culprits = {
        "id, custmer": "custmer",
        "address.town": "address.town",
        "tags": "tags",
        "hilbert(id, address)": "address",
        "day(name)": "name",
    }

    for order, column in culprits.items():
        refusal = table.serac.attempt("run", str(table), f"--set=compact.sort-order={order}")
        assert refusal.returncode == BAD_USAGE, refusal.stderr
        assert f'"{column}"' in refusal.stderr

    assert table.metadata_location() == before
