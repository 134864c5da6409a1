"""Tables that PyIceberg wrote, with pyarrow's encodings and the types that Spark lacks, keep their rows."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.transforms import BucketTransform, DayTransform, IdentityTransform

from interop.harness.checks import maintain, same_in_pyiceberg, same_in_spark

EPOCH = dt.datetime(1970, 1, 1)
FLOATS = [math.nan, -0.0, 0.0, math.inf, -math.inf, 1.5, -2.25]
COLUMNS = {
    "flag": (pa.bool_(), lambda i: i % 3 == 0),
    "i": (pa.int32(), lambda i: i % 50 - 25),
    "f": (pa.float32(), lambda i: FLOATS[i % 7]),
    "d": (pa.float64(), lambda i: FLOATS[i % 7] * i),
    "dec9": (pa.decimal128(9, 2), lambda i: Decimal(i - 300) / 4),
    "dec18": (pa.decimal128(18, 0), lambda i: Decimal(-i) * 10**12),
    "dec38": (pa.decimal128(38, 10), lambda i: Decimal(i - 300) * 10**20),
    "day": (pa.date32(), lambda i: EPOCH.date() + dt.timedelta(days=i - 300)),
    "ntz": (pa.timestamp("us"), lambda i: EPOCH + dt.timedelta(microseconds=i - 300)),
    "ts": (pa.timestamp("us", "UTC"), lambda i: EPOCH + dt.timedelta(days=i % 2, microseconds=-1)),
    "word": (pa.string(), lambda i: ["", "雪🧊", "w" * 5000][i % 3]),
    "uid": (pa.uuid(), lambda i: uuid.uuid5(uuid.NAMESPACE_OID, str(i)).bytes),
    "fixed": (pa.binary(3), lambda i: (i * 27_001).to_bytes(3)),
    "bin": (pa.binary(), lambda i: bytes([i % 256]) * (i % 20)),
    "point": (pa.struct({"x": pa.float64(), "tag": pa.string()}), lambda i: {"x": i / 2, "tag": None}),
    "numbers": (pa.list_(pa.int64()), lambda i: [None, *range(i % 30)][: i % 31]),
    "labels": (pa.map_(pa.string(), pa.list_(pa.string())), lambda i: [("a", [str(i)]), ("b", None)][: i % 3]),
}
SCHEMA = pa.schema([pa.field("id", pa.int64(), nullable=False), *((name, kind) for name, (kind, _) in COLUMNS.items())])
FILTERS = ("id = 123", "i IS NULL", "word = '' AND dec9 < 0.00", "day > '1970-06-01'", "point.x = 100")


def rows(ids):
    columns = [
        [None if (i + position) % 13 == 0 else value(i) for i in ids]
        for position, (_, value) in enumerate(COLUMNS.values())
    ]
    return pa.table([list(ids), *columns], schema=SCHEMA)


def create(namespace, properties):
    table = namespace.table()
    return table, namespace.catalog.pyiceberg.create_table(table.identifier, SCHEMA, properties=properties)


@pytest.mark.parametrize(("version", "codec"), [("1", "snappy"), ("2", "zstd")])
def test_every_type_survives_and_pyiceberg_writes_afterwards(anywhere, version, codec):
    table, writer = create(anywhere, {"format-version": version, "write.parquet.compression-codec": codec})
    for start in range(0, 600, 100):
        writer.append(rows(range(start, start + 100)))

    with (
        same_in_pyiceberg(table, *FILTERS, "f IS NAN"),
        same_in_spark(table, *FILTERS),
    ):
        maintain(table)

    assert len(table.files()) == 1
    writer = table.pyiceberg()
    writer.append(rows(range(600, 610)))
    writer.delete("id < 10")
    assert table.values("id") == list(range(10, 610))


def test_partitions(disk):
    table, writer = create(disk, {})
    with writer.update_spec() as spec:
        spec.add_field("ts", DayTransform()).add_field("id", BucketTransform(2)).add_field("flag", IdentityTransform())
    for _ in range(2):
        writer.append(rows(range(150)))
    partitions = len(table.files()) // 2

    with (
        same_in_pyiceberg(table, "id = 123", "flag IS NULL", "ts < '1970-01-01T00:00:00+00:00'"),
        same_in_spark(table, "id = 123", "flag"),
    ):
        maintain(table, {"compact.min-input-files": 2})

    assert len(table.files()) == partitions


def test_files_from_both_writers_merge(disk):
    table = disk.create("id bigint, price decimal(9,2), tags array<string>")
    table.insert("id, id / 4, array(string(id), NULL)", range(300), files=3)
    writer = table.pyiceberg()
    for _ in range(3):
        writer.append(writer.scan("id < 50").to_arrow())

    with same_in_spark(table, "price = 1.25"), same_in_pyiceberg(table, "price = 1.25"):
        maintain(table)

    assert len(table.files()) == 1


def test_times_of_day_which_spark_cannot_read(disk):
    times = pa.table({"clock": [dt.time.min, dt.time(12, 30), dt.time.max, None]})
    table = disk.table()
    writer = disk.catalog.pyiceberg.create_table(table.identifier, times.schema)
    for _ in range(5):
        writer.append(times)

    with same_in_pyiceberg(table, "clock > '12:30:00'"):
        maintain(table)

    assert len(table.files()) == 1
