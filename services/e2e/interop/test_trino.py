"""Trino reads what Serac writes, and the queries that it pushes to a running Serac lead to a better layout."""

import pyarrow.parquet as pq
import pytest

from interop.harness.checks import maintain, same_in_pyiceberg, same_in_spark
from interop.harness.layouts import CUSTOMERS, follow_advice, of_a_customer, orders, queries
from interop.harness.process import wait_until
from interop.harness.trino import trino_server

COLUMNS = {
    "id bigint": "id",
    "kind int": "id % 2",
    "flag boolean": "if(id % 5 = 0, NULL, id % 3 = 0)",
    "score double": "array(NULL, double('NaN'), double('-0.0'), 0, double('-Inf'), id / 7)[int(id % 6)]",
    "ratio float": "float(id * 37 % 101 - 50) / 4",
    "price decimal(9,2)": "if(id % 13 = 0, NULL, (id * 7919 % 20000 - 10000) / 100)",
    "balance decimal(38,4)": "CAST(id % 41 - 20 AS decimal(2)) * 100000000000000000000000000.0001",
    "name string": "concat(array(NULL, '', 'é', '東京', '\U0001f600')[int(id % 5)], id * 31 % 97)",
    "hash string": "sha2(string(id), 256)",
    "raw binary": "unhex(substr(md5(string(id)), 1, 2 * int(id % 4)))",
    "day date": "date'1969-12-01' + int(id * 17 % 90)",
    "instant timestamp": "timestamp_micros((id * 7919 % 6000 - 3000) * 1000001)",
    "local timestamp_ntz": "timestamp_ntz'2026-01-01' + make_dt_interval(0, 0, 0, id / 1000)",
    "address struct<city: string, zip: int>": "if(id % 11 = 0, NULL, (concat('c', id % 7), int(id % 300)))",
    "tags array<string>": "if(id % 9 = 0, NULL, array_repeat(string(id), int(id % 4)))",
    "counts map<string, bigint>": "if(id % 8 = 0, map(), map('a', id, 'b', NULL))",
}
# Each of these is compressed in another way, and none of them by a zstd library.
FRAMED = {
    "id bigint": "id",
    "amount bigint": "pmod(xxhash64(id, 1), 4000000)",
    "level int": "int(log2(1 + pmod(xxhash64(id, 2), 200)))",
    "instant timestamp": "if(id % 97 = 0, NULL, timestamp_millis(1767225600000 + id * 250 + hash(id) % 99))",
    "balance decimal(38,2)": "CAST(pmod(xxhash64(id, 4), 100000000000) AS decimal(38,2))",
    "page string": "concat('https://shop.example/items/', hex(hash(id, 5)), '?from=search')",
}
FILTERS = ["true", "price < -90", "name = '東京5'", "score IS NULL AND day < DATE '1970-01-01'", "address.zip = 7"]


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    with trino_server(tmp_path_factory.mktemp("trino")) as server:
        yield server


def of_two_customers(draw):
    return f"customer IN ({draw.randrange(CUSTOMERS)}, {draw.randrange(CUSTOMERS)})"


def unpaid_by_some_customers(draw):
    first = draw.randrange(CUSTOMERS - 200)
    return f"customer BETWEEN {first} AND {first + 200} AND status = 'open'"


def test_trinos_events_lead_to_a_linear_order_that_skips_nine_files_in_ten(trino, rest):
    table = orders(rest, rows=200_000, target_size=192 << 10)
    shapes = [of_a_customer, of_two_customers, unpaid_by_some_customers]
    pushed = queries(table, shapes, each=20, seed=1)
    trino.attach(rest.catalog)

    def scans():
        return int(table.serac("telemetry", "workload", str(table))["scans"])

    with table.serac.up(trino.serac_port):
        for query in pushed:
            trino.query(query)
        wait_until(lambda: scans() >= len(pushed), "the last of Trino's events")
        assert scans() == len(pushed)

        order = follow_advice(table, trino.query, queries(table, shapes, each=5, seed=2))

    assert order.split(",")[0] == "customer"


def test_trino_reads_the_same_rows_from_binpacked_and_sorted_files(trino, rest):
    table = rest.create(", ".join(COLUMNS), "kind", properties={"write.parquet.page-row-limit": 200})
    table.insert(", ".join(COLUMNS.values()), range(6000), files=5)
    table.sql(f"DELETE FROM {table} WHERE id % 100 = 2")
    trino.attach(rest.catalog)

    def read():
        return {where: repr(trino.query(f"SELECT * FROM {table} WHERE {where} ORDER BY id").rows) for where in FILTERS}

    written_by_spark = read()
    assert "[]" not in written_by_spark.values()

    for order in ["none", "name DESC, price", "hilbert(price, day)"]:
        inputs = {file.location for file in table.files()}
        size = {} if order == "none" else {"compact.target-file-size": "48KiB"}
        maintain(table, {"compact.sort-order": order, **size})

        assert inputs.isdisjoint(file.location for file in table.files())
        assert [where for where, rows in read().items() if rows != written_by_spark[where]] == [], order


@pytest.mark.parametrize("pages", ["v1", "v2"])
def test_the_zstd_decoders_of_trino_spark_and_pyarrow_read_frames_that_serac_makes_itself(trino, rest, pages):
    table = rest.create(", ".join(FRAMED), properties={"write.parquet.page-version": pages})
    table.insert(", ".join(FRAMED.values()), range(70_000), files=5)
    table.sql(f"DELETE FROM {table} WHERE id % 1000 = 2")
    trino.attach(rest.catalog)
    query = f"SELECT count(*), {', '.join(f'checksum({column.split()[0]})' for column in FRAMED)} FROM {table}"
    written_by_spark = trino.query(query).rows

    def sizes():
        (file,) = table.data_files()
        with table.pyiceberg().io.new_input(file.location).open() as stream:
            group = pq.read_metadata(stream).row_group(0)
        return [group.column(index).total_compressed_size for index in range(len(FRAMED))]

    with same_in_spark(table), same_in_pyiceberg(table):
        maintain(table)
    assert trino.query(query).rows == written_by_spark

    own = sizes()
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('write.parquet.compression-level' = '3')")
    table.run({"compact.rewrite-all": "true", "compact.sort-order": "id"})
    ratios = {column: ours / searched for column, ours, searched in zip(FRAMED, own, sizes(), strict=True)}
    assert {column: ratio for column, ratio in ratios.items() if ratio == 1 or ratio > 1.05} == {}
