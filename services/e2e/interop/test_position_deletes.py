"""Rows that Spark's DELETE, UPDATE and MERGE removed stay removed, and surviving rows keep their lineage."""

import pytest

from interop.harness.checks import REWRITE_ALL, ROW_LINEAGE, maintain, same_in_pyiceberg, same_in_spark
from interop.harness.serac import step

SCHEMA = "id bigint, kind int, note string, tags array<string>"
VALUES = "id, id % 2 kind, if(id % 9 = 0, NULL, md5(string(id))) note, array_repeat(string(id), int(id % 4)) tags"
FILTERS = ("kind = 1", "note IS NULL", "id >= 990")


def change_rows(table, turn):
    table.sql(f"DELETE FROM {table} WHERE id % 17 = {turn}")
    table.sql(f"UPDATE {table} SET note = 'updated {turn}' WHERE id % 19 = {turn}")
    table.sql(f"""
        MERGE INTO {table} t USING (SELECT {VALUES} FROM range({900 + turn}, 1100, 7)) s
        ON t.id = s.id
        WHEN MATCHED AND s.id % 3 = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET note = 'merged {turn}'
        WHEN NOT MATCHED THEN INSERT *""")


def visible_columns(version):
    return ROW_LINEAGE if version == 3 else "*"


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_are_applied_and_retired_twice_over(anywhere, version):
    table = anywhere.create(SCHEMA, "kind", version, {"write.parquet.page-row-limit": 40})
    table.insert(VALUES, range(1000), files=3)

    for turn in range(2):
        change_rows(table, turn)
        assert table.delete_files()
        with same_in_spark(table, *FILTERS, columns=visible_columns(version)), same_in_pyiceberg(table, FILTERS[0]):
            run = maintain(table, {"compact.min-input-files": 2, "compact.verify": "full"})

        assert [file.content for file in table.files()] == ["DATA", "DATA"]
        verified = sum(int(group["rows"]) for group in step(run, "compact")["verifications"])
        assert verified == len(table.values("id")) == sum(file.rows for file in table.files())


@pytest.mark.parametrize("version", [2, 3])
def test_a_delete_object_shared_with_an_untouched_file_still_applies(disk, version):
    table = disk.create(SCHEMA, version=version, properties={"write.delete.granularity": "partition"})
    table.insert(VALUES, range(100, 3000))
    (large,) = table.files()
    table.insert(VALUES, range(100), files=5)
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 0")
    assert len({file.location for file in table.delete_files()}) == 1

    with same_in_spark(table, columns=visible_columns(version)), same_in_pyiceberg(table):
        maintain(table, {"compact.target-file-size": large.size})

    assert len(table.data_files()) == 2
    assert large in table.data_files()
    assert len(table.delete_files()) == 1


@pytest.mark.parametrize(
    "threshold",
    [{"compact.delete-file-threshold": 1}, {"compact.delete-ratio-threshold": 0.05}],
    ids=["files", "ratio"],
)
def test_delete_thresholds_select_a_well_sized_file(disk, threshold):
    table = disk.create(SCHEMA)
    table.insert(VALUES, range(2000), files=2)
    well_sized = {"compact.target-file-size": table.files()[0].size}
    table.sql(f"DELETE FROM {table} WHERE id < 1000 AND id % 10 = 0")
    before = table.metadata_location()
    table.run(well_sized)
    assert table.metadata_location() == before

    with same_in_spark(table):
        maintain(table, well_sized | threshold)

    assert sorted(file.rows for file in table.files()) == [900, 1000]


@pytest.mark.parametrize("version", [2, 3])
def test_a_partition_with_every_row_deleted_ends_with_no_file(disk, version):
    table = disk.create(SCHEMA, "kind", version)
    table.insert(VALUES, range(100), files=5)
    table.sql(f"DELETE FROM {table} WHERE id % 2 = 0")

    with same_in_spark(table):
        maintain(table)

    assert [(file.content, file.partition) for file in table.files()] == [("DATA", [1])]


def test_the_deletes_step_merges_position_delete_files(disk):
    table = disk.create(SCHEMA, "kind", properties={"write.delete.granularity": "partition"})
    table.insert(VALUES, range(1000), files=2)
    for remainder in range(3):
        table.sql(f"DELETE FROM {table} WHERE id % 11 = {remainder}")
    data, deletes = table.data_files(), table.delete_files()

    with same_in_spark(table, *FILTERS), same_in_pyiceberg(table):
        maintain(table, {"deletes.min-input-files": 3}, only="deletes")

    assert table.data_files() == data
    assert len(table.delete_files()) == 2 < len(deletes)


def test_the_deletes_step_drops_what_spark_left_dangling(disk):
    table = disk.create(SCHEMA, properties={"write.delete.granularity": "partition"})
    table.insert(VALUES, range(100), files=5)
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 0")
    table.call("rewrite_data_files")
    assert table.delete_files()

    with same_in_spark(table):
        maintain(table, only="deletes")

    assert table.delete_files() == []


def test_row_lineage_survives_an_upgrade_from_v2(disk):
    table = disk.create(SCHEMA, "kind")
    table.insert(VALUES, range(1000), files=3)
    change_rows(table, 0)
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = '3')")
    table.insert(VALUES, range(2000, 2100))
    table.sql(f"UPDATE {table} SET note = 'after the upgrade' WHERE id % 100 = 3")
    assert {file.format for file in table.delete_files()} == {"PARQUET", "PUFFIN"}

    with same_in_spark(table, "_row_id < 10", "_last_updated_sequence_number = 1", columns=ROW_LINEAGE):
        maintain(table)
        maintain(table, REWRITE_ALL)

    assert table.delete_files() == []
    table.insert(VALUES, range(3000, 3100))
    assert_row_ids_are_distinct(table)


def test_a_table_that_was_only_just_upgraded_gets_row_ids(disk):
    table = disk.create(SCHEMA)
    table.insert(VALUES, range(100), files=5)
    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = '3')")

    with same_in_spark(table):
        maintain(table)

    assert len(table.files()) == 1
    assert set(table.values("_last_updated_sequence_number")) == {1}
    table.insert(VALUES, range(100, 200))
    assert_row_ids_are_distinct(table)


def assert_row_ids_are_distinct(table):
    row_ids = table.values("_row_id")
    assert None not in row_ids
    assert len(set(row_ids)) == len(row_ids)
