"""Readers that follow a table's history see no change from a compaction, and can follow it past an expiry."""

import pytest
from pyspark.errors import StreamingQueryException

from interop.harness.checks import maintain
from interop.harness.deletion import expire


@pytest.fixture(params=[2, 3])
def table(disk, request):
    table = disk.create("id bigint", version=request.param)
    table.insert("id", range(50), files=5)
    return table


def test_incremental_changelog_and_time_travel_reads(table):
    start = table.java().currentSnapshot().snapshotId()
    table.insert("id", range(50, 60))
    maintain(table)
    table.insert("id", range(60, 70))

    def since_start(source):
        return table.catalog.spark.read.format("iceberg").option("start-snapshot-id", start).load(source).collect()

    assert sorted(row.id for row in since_start(str(table))) == list(range(50, 70))
    changes = sorted((row.id, row["_change_type"]) for row in since_start(f"{table}.changes"))
    assert changes == [(i, "INSERT") for i in range(50, 70)]
    assert [row.id for row in table.sql(f"SELECT id FROM {table} VERSION AS OF {start} ORDER BY id")] == list(range(50))


@pytest.fixture
def catch_up(table, tmp_path):
    """Runs a stream from its checkpoint to the table's head, and returns every id that it has ever read."""
    spark = table.catalog.spark

    def run():
        # Not the availableNow trigger, under which Iceberg needs the snapshot at which the stream first started.
        stream = spark.readStream.format("iceberg").load(str(table)).writeStream
        query = stream.start(str(tmp_path / "sink"), "json", checkpointLocation=str(tmp_path / "checkpoint"))
        query.processAllAvailable()
        query.stop()
        return sorted(row.id for row in spark.read.schema("id bigint").json(str(tmp_path / "sink")).collect())

    return run


def test_a_stream_resumes_across_a_compaction(table, catch_up):
    assert catch_up() == list(range(50))
    maintain(table)
    assert catch_up() == list(range(50))
    table.insert("id", range(50, 60))
    assert catch_up() == list(range(60))


def test_a_stream_that_is_caught_up_resumes_after_compaction_and_expiry(table, catch_up):
    first = table.head()
    table.insert("id", range(50, 60))
    assert catch_up() == list(range(60))
    maintain(table)

    expire(table)

    assert first not in table.snapshots()
    table.insert("id", range(60, 70))
    assert catch_up() == list(range(70))


@pytest.mark.parametrize("table", [2], indirect=True)
def test_without_its_snapshot_a_stream_cannot_resume(table, catch_up):
    assert catch_up() == list(range(50))
    maintain(table)

    expire(table, {"expire.keep-readers": "0s"})

    table.insert("id", range(50, 60))
    with pytest.raises(StreamingQueryException, match="expired or removed"):
        catch_up()


def test_spark_can_expire_what_a_compaction_replaced(table):
    maintain(table)

    (expired,) = table.call("expire_snapshots", "older_than => timestamp'9999-01-01'", "retain_last => 1")

    assert expired.deleted_data_files_count == 5
    assert table.values("id") == list(range(50))
