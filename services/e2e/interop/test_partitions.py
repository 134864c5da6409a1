"""Compaction leaves one file in each partition, and filters still find its rows."""

import pytest

from interop.harness.checks import PAIRS, maintain, same_in_pyiceberg, same_in_spark


def partitioned(namespace, columns, partition, rows, version=2):
    """A table with each row in two files."""
    table = namespace.create(f"id bigint, {columns}", partition, version)
    values = ", ".join(f"({row})" for row in rows)
    ids = f"range(0, 4, 1, 2) CROSS JOIN (VALUES {values}) AS v"
    table.sql(f"INSERT INTO {table} SELECT /*+ BROADCAST(v) */ * FROM {ids}")
    return table


def partitions_of(table):
    return sorted(str(file.partition) for file in table.files())


def assert_compacts_each_partition(table):
    partitions = sorted(set(partitions_of(table)))
    maintain(table, PAIRS)
    assert partitions_of(table) == partitions


@pytest.mark.parametrize("version", [1, 2])
def test_every_transform(disk, version):
    moments = ["timestamp'1969-12-31 23:59:59.999999'", "timestamp'1970-01-01'", "timestamp'2026-03-01 10:30:00'"]
    table = partitioned(
        disk,
        "y timestamp, m timestamp, d timestamp, h timestamp, day date, n int, s string, price decimal(9,2), b binary",
        """years(y), months(m), days(d), hours(h), days(day), bucket(4, n), bucket(3, s), truncate(10, n),
            truncate(2, s), truncate(50, price), truncate(1, b)""",
        [
            *(
                f"{at}, {at}, {at}, {at}, date({at}), {n}, '{s}', {n}.25, x'{n & 0xFF:02x}01'"
                for at, n, s in zip(moments, (-1, 0, 17), ("", "雪🧊x", "abc"), strict=True)
            ),
            ", ".join(["NULL"] * 9),
        ],
        version,
    )
    filters = ("n = -1", "s = 'abc'", "price > 17.00", "y IS NULL", "day = '1970-01-01'")

    with (
        same_in_spark(table, *filters, "h < timestamp'1970-01-01'", "m >= timestamp'2026-03-01'", "s LIKE '雪%'"),
        same_in_pyiceberg(table, *filters, "d < '1970-01-01T00:00:00+00:00'"),
    ):
        assert_compacts_each_partition(table)


def test_identity_partitions_of_every_type(disk):
    columns = "flag boolean, n bigint, f float, d double, price decimal(20,3), day date, ts timestamp, b binary"
    table = partitioned(
        disk,
        f"{columns}, ntz timestamp_ntz",
        "flag, n, f, d, price, day, ts, b, ntz",
        [
            "true, -1, 1.5f, -2.5d, -1.125, date'1969-12-31', timestamp_micros(-1), x'00ff', timestamp_ntz'1960-01-01'",
            "false, 0, 0f, 0d, 0.0, date'2026-01-01', timestamp_micros(1), x'', timestamp_ntz'2026-01-01 01:02:03'",
            ", ".join(["NULL"] * 9),
        ],
    )

    with same_in_spark(
        table, "flag", "d < 0", "price = -1.125", "b = x'00ff'", "ts > timestamp_micros(0)", "n IS NULL"
    ):
        assert_compacts_each_partition(table)


def test_nan_and_signed_zeros_are_partitions_of_their_own(disk):
    table = partitioned(disk, "d double", "d", [f"double({d})" for d in ("'NaN'", "'-0.0'", "'0.0'", "1", "NULL")])

    with same_in_spark(table, "isnan(d)", "d = 1", "d IS NULL"):
        assert_compacts_each_partition(table)


def test_values_that_are_awkward_in_a_path(anywhere):
    values = ["", " ", "null", "a/b", "a%2Fb", "a b", "a+b", "a=b&c?d#e", "..", "10:30", "雪🧊"]
    table = partitioned(anywhere, "key string", "key", [*(f"'{value}'" for value in values), "NULL"])
    filters = ("key IS NULL", "key = ''", "key = 'null'", "key = 'a%2Fb'", "key = 'a/b'")

    with same_in_spark(table, *filters), same_in_pyiceberg(table, *filters):
        assert_compacts_each_partition(table)


def test_names_that_avro_does_not_allow(disk):
    rows = [f"'{name}', named_struct('zip code', {i}), {i}" for i, name in enumerate("ab")]
    columns = "`my-col` string, address struct<`zip code`: int>, `1st` int"
    table = partitioned(disk, columns, "`my-col`, address.`zip code`, bucket(2, `1st`)", rows)

    with same_in_spark(table, "`my-col` = 'a'", "address.`zip code` = 1", "`1st` = 1"):
        assert_compacts_each_partition(table)


def test_object_store_layout_and_a_separate_data_path(rest):
    data_path = "s3://warehouse/elsewhere"
    properties = {"write.object-storage.enabled": "true", "write.data.path": data_path}
    table = rest.create("id bigint, kind int", "kind", properties=properties)
    table.insert("id, id % 2", range(100), files=2)

    with same_in_spark(table, "kind = 1"), same_in_pyiceberg(table, "kind = 1"):
        assert_compacts_each_partition(table)

    assert all(file.location.startswith(f"{data_path}/") for file in table.files())
