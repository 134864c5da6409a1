"""A real Flink job resumes from its savepoint after Serac has compacted, expired and purged its table."""

import re

import pytest
from py4j.protocol import Py4JJavaError

from interop.harness.checks import REWRITE_ALL, maintain
from interop.harness.deletion import expire, plant, sweep
from interop.harness.flink import SINKS, UpsertJob, flink_cluster
from interop.harness.serac import step

COLUMNS = "id bigint NOT NULL, `offset` bigint"
CHECKPOINT_MANIFEST = re.compile(r"/metadata/[0-9a-f]{32}-[0-9a-f]{32}-[^/]*\.avro$")


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    with flink_cluster(tmp_path_factory.mktemp("flink")) as cluster:
        yield cluster


def rows(table):
    return [tuple(row) for row in table.sql(f"SELECT * FROM {table} ORDER BY 1, 2")]


def running_job(flink, table, sink):
    """Each commit adds keys, updates older ones, and updates some of its own."""
    job = UpsertJob(flink, table, sink)
    job.start()
    for start in range(0, 100, 20):
        job.commit([*range(start, start + 20), *range(0, start + 20, 7)])
    return job


def stopped_and_compacted(flink, table, sink):
    """Maintenance and another writer follow the job's last commit, so only its marker keeps that snapshot."""
    job = running_job(flink, table, sink)
    maintain(table)
    job.send(range(90, 120))
    savepoint = job.stop_at_savepoint()
    marker = table.head()
    maintain(table, REWRITE_ALL)
    table.sql(f"DELETE FROM {table} WHERE id = 100")
    return job, savepoint, marker


@pytest.mark.parametrize(("catalog", "sink"), [("disk", "FlinkSink"), ("rest", "IcebergSink")])
def test_a_job_resumes_after_compaction_expiry_and_purge(flink, request, catalog, sink):
    table = request.getfixturevalue(catalog).create(COLUMNS, "bucket(2, id)")
    job, savepoint, marker = stopped_and_compacted(flink, table, sink)
    before = table.stored()

    run = expire(table)

    history = table.pyiceberg().snapshots()
    assert min(history, key=lambda snapshot: snapshot.sequence_number).snapshot_id == marker
    assert any("expire.keep-writers" in pin["reason"] for pin in step(run, "expire")["plan"]["pins"])
    assert any(location.endswith(".parquet") for location in before.keys() - table.stored().keys())

    job.start(savepoint)
    job.commit([*range(110, 140), 3, 3])
    job.stop_at_savepoint()
    assert rows(table) == [row for row in job.expected_rows() if row[0] != 100]


def test_a_job_that_writes_vectors_commits_after_an_expiry(flink, disk):
    """Before it commits a vector, Iceberg's sink walks the table's history, and fails unless that is whole."""
    table = disk.create(COLUMNS, version=3)
    job = running_job(flink, table, "IcebergSink")
    maintain(table)

    expire(table)

    job.commit([3, 3, 100])
    job.stop_at_savepoint()
    assert rows(table) == job.expected_rows()


@pytest.mark.parametrize("sink", SINKS)
def test_without_its_marker_a_job_cannot_resume(flink, disk, sink):
    """It takes its last checkpoint for uncommitted, and looks for the manifest that it deleted after the commit."""
    table = disk.create(COLUMNS)
    job, savepoint, marker = stopped_and_compacted(flink, table, sink)

    expire(table, {"expire.keep-writers": "0s"})

    assert marker not in table.snapshots()
    with pytest.raises(Py4JJavaError, match=r"NotFoundException.*/metadata/.*\.avro"):
        job.start(savepoint)


@pytest.mark.parametrize(
    ("catalog", "sink", "version"), [("disk", "IcebergSink", 2), ("disk", "FlinkSink", 3), ("rest", "FlinkSink", 2)]
)
def test_an_uncommitted_checkpoint_survives_a_sweep(flink, request, catalog, sink, version):
    table = request.getfixturevalue(catalog).create(COLUMNS, "bucket(2, id)", version)
    job = running_job(flink, table, sink)
    job.send([*range(90, 120), 119])
    savepoint = job.abandon_at_savepoint()
    assert rows(table) != job.expected_rows()
    assert any(CHECKPOINT_MANIFEST.search(location) for location in table.stored())
    maintain(table)
    expire(table)
    orphans = plant(table, "data/stray.parquet", "metadata/stray.avro")
    before = table.stored()

    sweep(table)

    assert before.keys() - table.stored().keys() == orphans
    job.start(savepoint)
    job.commit(range(115, 140))
    job.stop_at_savepoint()
    assert rows(table) == job.expected_rows()
