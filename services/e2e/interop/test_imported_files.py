"""Files that were not written for Iceberg are read through the name mapping, or left alone with a reason."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.harness.checks import PAIRS, maintain, same_in_spark
from interop.harness.serac import step


def write(directory, name, columns, **options):
    directory.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), directory / f"{name}.parquet", **options)


def add_files(table, directory):
    table.call("add_files", f"source_table => '`parquet`.`{directory}`'")


def imported(namespace, directory):
    table = namespace.create("id bigint, name string, point struct<x: bigint>, tags array<string>")
    for i in range(3):
        # Columns in another order than the table's, one that the table lacks, and one file with no statistics.
        columns = {"tags": [["a", None], []], "extra": [1, 2], "point": [{"x": i}, None], "name": [f"n{i}", None]}
        write(directory, str(i), {**columns, "id": [2 * i, 2 * i + 1]}, write_statistics=i > 0)
    add_files(table, directory)
    return table


def test_files_without_field_ids_follow_the_name_mapping_through_a_rename(disk, tmp_path):
    table = imported(disk, tmp_path / "source")
    table.sql(f"ALTER TABLE {table} RENAME COLUMN name TO title")
    table.sql(f"ALTER TABLE {table} RENAME COLUMN point.x TO y")
    table.insert("id, 'native', struct(id), array('b')", range(6, 10))

    with same_in_spark(table, "title = 'n0'", "title IS NULL", "point.y = 2"):
        maintain(table, PAIRS | {"compact.verify": "full"})

    assert len(table.files()) == 1
    assert len(list((tmp_path / "source").iterdir())) == 3


def test_files_without_field_ids_or_a_mapping_are_left_alone(disk, tmp_path):
    table = imported(disk, tmp_path / "source")
    table.sql(f"ALTER TABLE {table} UNSET TBLPROPERTIES ('schema.name-mapping.default')")
    before = table.files()

    compact = step(table.run(PAIRS), "compact")

    assert table.files() == before
    (skip,) = compact.get("skips", []) + compact["plan"].get("skips", [])
    assert "mapping" in skip["reason"]
    assert skip["files"] == "3"


def test_a_partition_column_that_files_lack_comes_from_the_manifest(disk, tmp_path):
    table = disk.create("id bigint, region string, day date", "region, day")
    for region in ("eu", "__HIVE_DEFAULT_PARTITION__"):
        for i in range(2):
            write(tmp_path / "source" / f"region={region}" / "day=2026-01-05", str(i), {"id": [i, i + 10]})
    add_files(table, tmp_path / "source")

    with same_in_spark(table, "region = 'eu'", "region IS NULL", "day = '2026-01-05'"):
        maintain(table, PAIRS | {"compact.verify": "full"})

    written = [pq.ParquetFile(file.path).read().to_pylist()[0] for file in table.files()]
    assert {(row["region"], row["day"]) for row in written} == {(r, dt.date(2026, 1, 5)) for r in ("eu", None)}
    assert len(written) == 2


def test_int96_millisecond_and_microsecond_timestamps_merge(disk, tmp_path):
    table = disk.create("unit string, at timestamp")
    moments = [dt.datetime(1, 1, 1), dt.datetime(1969, 12, 31, 23, 59, 59, 999_000), dt.datetime(9999, 12, 31), None]
    for unit in ("int96", "ms", "us"):
        at = pa.array(moments, pa.timestamp("ms" if unit == "ms" else "us", "UTC"))
        write(
            tmp_path / "source", unit, {"unit": [unit] * 4, "at": at}, use_deprecated_int96_timestamps=unit == "int96"
        )
    add_files(table, tmp_path / "source")

    maintain(table, PAIRS | {"compact.verify": "full"})

    micros = [(moment - dt.datetime(1970, 1, 1)) // dt.timedelta(microseconds=1) for moment in moments[:3]]
    assert table.values("unix_micros(at)") == [None] * 3 + sorted(micros * 3)
    assert len(table.files()) == 1


@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_other_formats_are_skipped_with_a_reason_and_parquet_is_still_compacted(disk, file_format):
    table = disk.create("id bigint", properties={"write.format.default": file_format})
    table.insert("id", range(100), files=5)
    foreign = table.files()
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('write.format.default' = 'parquet')")
    table.insert("id", range(100, 200), files=5)

    with same_in_spark(table):
        run = maintain(table)

    assert [file for file in table.files() if file.format != "PARQUET"] == foreign
    assert len(table.files()) == 6
    (skip,) = step(run, "compact")["plan"]["skips"]
    assert file_format in skip["reason"].lower()
    assert skip["files"] == "5"
    assert any(file_format in finding["summary"].lower() for finding in run["healthAfter"]["findings"])
