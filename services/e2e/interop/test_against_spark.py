"""On the very same table, Serac keeps what Spark's procedures keep, and anything more for a reason that it states."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from interop.harness.checks import assert_same_rows
from interop.harness.deletion import NO_EXTRAS, expire, plant, rewound, sweep
from interop.harness.history import ROW, WAP_ID, eventful_history
from interop.harness.serac import step
from interop.harness.spark import java
from interop.harness.table import spark_rows

ORPHANS = ["data/kind=0/stray.parquet", "data/kind=7/stray.parquet", "metadata/stray.avro", "notes.txt"]
HIDDEN = ["data/_SUCCESS", "data/.stray.parquet", "_scratch/stray.parquet"]


@dataclass(frozen=True)
class Kept:
    snapshots: set[int]
    refs: dict[str, int]
    files: set[str]


def kept(table, original_files):
    return Kept(table.snapshots(), table.refs(), table.stored().keys() & original_files)


def without_metadata_files(locations):
    return {location for location in locations if not location.endswith(".metadata.json")}


def now():
    return f"timestamp'{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}'"


def spark_sweep(table):
    """The action behind remove_orphan_files, since the procedure refuses an age of under a day."""
    action = java(table.catalog.spark).org.apache.iceberg.spark.actions.SparkActions.get(
        table.catalog.spark._jsparkSession
    )
    orphans = action.deleteOrphanFiles(table.java()).olderThan(int(time.time() + 1) * 1000)
    orphans.usePrefixListing(table.location().startswith("s3:")).execute()


def rows_by_snapshot(table, snapshots):
    scans = " UNION ALL ".join(f"SELECT {each} AS snapshot, * FROM {table} VERSION AS OF {each}" for each in snapshots)
    return spark_rows(table.catalog, f"({scans})", [])


def pyiceberg_ids(table, snapshot):
    return sorted(table.pyiceberg().scan(snapshot_id=snapshot).to_arrow()["id"].to_pylist())


@pytest.mark.parametrize(("catalog", "version"), [("disk", 1), ("disk", 3), ("rest", 2)])
def test_expiry_and_sweep_keep_what_spark_keeps(request, catalog, version):
    history = eventful_history(request.getfixturevalue(catalog), version)
    table = history.table
    orphans, hidden = plant(table, *ORPHANS), plant(table, *HIDDEN)
    files = set(table.stored())

    with rewound(table):
        table.call("expire_snapshots", f"older_than => {now()}", "retain_last => 1")
        spark_expired = kept(table, files)
        spark_sweep(table)
        spark = kept(table, files)
    assert set(spark.refs) == {"main", "archive", "dev", "release"}
    assert spark.files & (orphans | hidden) == hidden
    assert {name.rpartition(".")[2] for name in files - spark_expired.files} >= {"parquet", "avro", "stats"}

    with rewound(table) as copy:
        expire(copy, NO_EXTRAS)
        expired = kept(table, files)
        assert (expired.snapshots, expired.refs) == (spark.snapshots, spark.refs)
        # Metadata files that have left the log go with the expiry, where Spark leaves them to the sweep.
        assert without_metadata_files(expired.files) == without_metadata_files(spark_expired.files)
        assert expired.files >= spark.files
        sweep(copy)
        assert kept(table, files) == spark

    extras = {
        "expire.keep-staged": {history.staged},
        "expire.keep-readers": history.since_last_change - spark.snapshots,
    }
    retained = spark.snapshots.union(*extras.values())
    rows = rows_by_snapshot(table, retained)
    ids = {snapshot: pyiceberg_ids(table, snapshot) for snapshot in retained}
    main_ids = table.values("id")

    pins = step(expire(table), "expire")["plan"]["pins"]
    sweep(table)

    ours = kept(table, files)
    assert (ours.snapshots, ours.refs) == (retained, spark.refs)
    assert ours.files > spark.files
    extra_pins = {key: pin for key in extras for pin in pins if key in pin["reason"]}
    assert {key: int(pin["snapshots"]) for key, pin in extra_pins.items()} == {k: len(v) for k, v in extras.items()}
    assert sum(int(pin["files"]) for pin in extra_pins.values()) == len(ours.files - spark.files)

    assert_same_rows("Spark", rows, rows_by_snapshot(table, retained))
    assert {snapshot: pyiceberg_ids(table, snapshot) for snapshot in retained} == ids
    table.call("publish_changes", f"wap_id => '{WAP_ID}'")
    table.insert(ROW, range(500, 510))
    table.sql(f"DELETE FROM {table} WHERE id = 55")
    assert table.values("id") == sorted({*main_ids, *range(400, 410), *range(500, 510)} - {55})


def test_the_default_count_is_ten_where_sparks_is_one(disk):
    table = disk.create("id bigint")
    for i in range(13):
        table.delta(insert=[{"id": i}])
    with rewound(table):
        table.call("expire_snapshots", f"older_than => {now()}", "retain_last => 10")
        spark = table.snapshots()

    run = table.run({"expire.older-than": "0s"}, "expire")

    assert table.snapshots() == spark
    assert any("expire.retain-last" in pin["reason"] for pin in step(run, "expire")["plan"]["pins"])


def test_the_tables_own_retention_means_what_it_does_to_spark(disk):
    retention = {"history.expire.max-snapshot-age-ms": 1, "history.expire.min-snapshots-to-keep": 3}
    table = disk.create("id bigint", properties=retention)
    for i in range(6):
        table.delta(insert=[{"id": i}])
    with rewound(table):
        table.call("expire_snapshots")
        spark = table.snapshots()

    table.run(only="expire")

    assert table.snapshots() == spark
    assert len(spark) == 3
