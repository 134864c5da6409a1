"""Rewritten manifests and partition statistics say what Iceberg's Java library would say."""

import json
from itertools import pairwise

import pyarrow as pa
import pytest

from interop.harness.checks import ROW_LINEAGE, maintain, same_in_pyiceberg, same_in_spark

SCHEMA = "id bigint, `my-col` string, score double"
VALUES = "id, if(id % 3 = 0, NULL, string(id % 3)), if(id % 5 = 0, double('NaN'), id)"
METRICS = """partition column_sizes value_counts null_value_counts nan_value_counts lower_bounds upper_bounds
    split_offsets equality_ids sort_order_id"""
FEW_MANIFESTS = {"manifests.min-input-files": 2}


def with_history(namespace, version):
    """A table with two specs, tombstones, and every kind of delete that its version has."""
    table = namespace.create(SCHEMA, "`my-col`", version)
    for start in (0, 30, 60):
        table.insert(VALUES, range(start, start + 30))
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 1")
    table.call("rewrite_data_files", "where => '`my-col` = \"1\"'", "options => map('rewrite-all', 'true')")
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 2")
    if version > 1:
        table.delta(insert=[{"id": 4, "my-col": "1"}], delete=[{"id": 4, "my-col": "1"}, {"id": 5, "my-col": "2"}])
    table.sql(f"ALTER TABLE {table} ADD PARTITION FIELD bucket(2, id)")
    for start in (90, 120):
        table.insert(VALUES, range(start, start + 30))
    return table


def live_entries(table):
    provenance = "data_file.file_path, snapshot_id, sequence_number, file_sequence_number"
    metrics = ", ".join(f"data_file.{name}" for name in METRICS.split())
    entries = table.sql(f"SELECT {provenance}, {metrics} FROM {table}.entries WHERE status < 2")
    return sorted(map(repr, entries)), sorted(map(repr, table.files()))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_rewriting_manifests_keeps_live_entries_identical(disk, version):
    table = with_history(disk, version)
    before = live_entries(table)

    with same_in_spark(table, "`my-col` IS NULL", "id = 95", columns=ROW_LINEAGE if version == 3 else "*"):
        maintain(table, FEW_MANIFESTS, only="manifests")

    assert live_entries(table) == before
    manifests = table.sql(f"SELECT content, partition_spec_id FROM {table}.manifests")
    assert len(manifests) == len(set(manifests))


def test_rewriting_pyicebergs_manifests_keeps_live_entries_identical(disk):
    table = disk.create("id bigint, kind string", "kind")
    for start in (0, 3, 6):
        table.pyiceberg().append(pa.table({"id": range(start, start + 3), "kind": ["a", None, ""]}))
    table.pyiceberg().delete("id = 4")
    before = live_entries(table)

    with same_in_spark(table, "kind IS NULL", "id = 6"), same_in_pyiceberg(table, "kind = ''", "id = 6"):
        maintain(table, FEW_MANIFESTS, only="manifests")

    assert live_entries(table) == before
    assert len(table.sql(f"SELECT path FROM {table}.manifests")) == 1


def test_manifests_are_clustered_by_partition(disk):
    # Long bounds that do not compress let a few entries fill several manifests.
    table = disk.create(
        "id bigint, kind int, noise string", "kind", properties={"write.metadata.metrics.default": "full"}
    )
    noise = "array_join(transform(sequence(0, 15), i -> sha2(concat(id, '/', i), 512)), '')"
    for start in range(0, 80, 10):
        table.insert(f"id, id % 10, {noise}", range(start, start + 10))

    with same_in_spark(table, "kind = 7"), same_in_pyiceberg(table, "kind = 7"):
        maintain(table, FEW_MANIFESTS | {"manifests.target-file-size": "40KiB"}, only="manifests")

    summaries = [row[0] for row in table.sql(f"SELECT partition_summaries[0] FROM {table}.manifests")]
    ranges = sorted((int(summary.lower_bound), int(summary.upper_bound)) for summary in summaries)
    assert len(ranges) > 1
    assert all(upper <= lower for (_, upper), (lower, _) in pairwise(ranges))


def test_manifests_of_a_spec_whose_source_column_was_dropped(disk):
    table = disk.create("id bigint, region string", "region")
    for start in (0, 10, 20):
        table.insert("id, string(id % 2)", range(start, start + 10))
    table.sql(f"ALTER TABLE {table} DROP PARTITION FIELD region")
    table.sql(f"ALTER TABLE {table} DROP COLUMN region")

    def partitions():
        reader = table.pyiceberg()
        manifests = reader.current_snapshot().manifests(reader.io)
        entries = (entry for manifest in manifests for entry in manifest.fetch_manifest_entry(reader.io))
        return len(manifests), {entry.data_file.file_path: entry.data_file.partition[0] for entry in entries}

    _, before = partitions()
    table.run(FEW_MANIFESTS, only="manifests")

    assert partitions() == (1, before)
    assert set(before.values()) == {"0", "1"}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_partition_statistics_equal_sparks(disk, version):
    table = with_history(disk, version)

    maintain(table, {"stats.enabled": "true"}, only="stats")

    assert statistics(table) == statistics_from_scratch(table)


def test_spark_builds_on_our_partition_statistics(rest):
    table = rest.create(SCHEMA, "`my-col`")
    table.insert(VALUES, range(30), files=2)
    maintain(table, {"stats.enabled": "true"}, only="stats")
    table.insert(VALUES, range(30, 32))

    table.call("compute_partition_stats")

    assert statistics(table) == statistics_from_scratch(table)


def statistics(table):
    rows = json.loads(table.inspector().partitionStatistics())
    assert rows
    return sorted(rows, key=repr)


def statistics_from_scratch(table):
    java = table.java()
    update = java.updatePartitionStatistics()
    for file in java.partitionStatisticsFiles():
        update.removePartitionStatistics(file.snapshotId())
    update.commit()
    table.call("compute_partition_stats")
    return statistics(table)
