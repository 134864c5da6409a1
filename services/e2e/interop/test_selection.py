"""A run rewrites the files that it was asked to, and no others."""

from interop.harness.checks import maintain, same_in_pyiceberg, same_in_spark


def test_an_oversized_file_is_split(disk):
    properties = {"write.parquet.row-group-size-bytes": 128 << 10, "read.split.target-size": 128 << 10}
    table = disk.create("id bigint, hash string", properties=properties)
    table.insert("id, sha2(string(id), 256)", range(30_000))
    (oversized,) = table.files()
    assert len(oversized.split_offsets) > 3
    table.insert("id, 'small'", range(30_000, 30_010), files=2)
    table.sql(f"DELETE FROM {table} WHERE id % 1000 = 999")
    target = oversized.size // 4

    with same_in_spark(table, "id = 15000"), same_in_pyiceberg(table):
        maintain(table, {"compact.target-file-size": target})

    assert 3 <= len(table.files()) <= 5
    assert max(file.size for file in table.files()) <= 1.8 * target


def test_where_limits_compaction_to_matching_partitions(disk):
    table = disk.create("id bigint, day date", "day")
    table.insert("id, current_date() - int(id % 3) * 10", range(150), files=5)

    with same_in_spark(table):
        maintain(table, {"compact.where": "day < current_date() - 5"}, only="compact")

    files_by_day = table.sql(f"SELECT file_count FROM {table}.partitions ORDER BY partition.day")
    assert [row.file_count for row in files_by_day] == [1, 1, 5]


def test_where_on_column_bounds_keeps_the_rows_that_do_not_match(disk):
    table = disk.create("id bigint")
    table.insert("id", range(100), files=10)

    with same_in_spark(table):
        maintain(table, {"compact.where": "id >= 45"}, only="compact")

    assert sorted(file.rows for file in table.files()) == [10, 10, 10, 10, 60]


def test_a_branch_is_compacted_and_main_is_not(anywhere):
    table = anywhere.create("id bigint")
    table.insert("id", range(50), files=5)
    table.sql(f"ALTER TABLE {table} CREATE BRANCH audit RETAIN 30 DAYS WITH SNAPSHOT RETENTION 7 SNAPSHOTS")
    table.insert("id", range(50, 60), branch="audit")
    table.sql(f"DELETE FROM {table}.branch_audit WHERE id = 7")
    refs = f"SELECT name, max_reference_age_in_ms, min_snapshots_to_keep FROM {table}.refs ORDER BY name"
    main, retention = table.java().currentSnapshot().snapshotId(), table.sql(refs)

    with same_in_spark(table), same_in_spark(table, branch="audit"):
        maintain(table, {"branch": "audit"})

    assert [file.rows for file in table.files("audit")] == [59]
    assert (table.java().currentSnapshot().snapshotId(), table.sql(refs)) == (main, retention)
