"""A table to which Spark has done a bit of everything that bears on retention."""

from dataclasses import dataclass
from typing import Any

from interop.harness.table import Namespace, Table

ROW = "id, int(id % 2), concat('row ', id)"
WAP_ID = "audit-1"
DAY_MS = 24 * 3600 * 1000


@dataclass(frozen=True)
class History:
    table: Table
    staged: int
    """Written for audit, and not yet published."""
    since_last_change: set[int]
    """The last snapshot of main that changed rows, and the maintenance after it."""


def eventful_history(namespace: Namespace, version: int) -> History:
    short_log = {"write.metadata.previous-versions-max": 10}
    table = namespace.create("id bigint, kind int, note string", "kind", version, short_log)
    table.insert(ROW, range(20), files=2)
    _refs(table).createBranch("archive", table.head()).setMaxSnapshotAgeMs("archive", 30 * DAY_MS).commit()
    table.insert(ROW, range(20, 30), branch="archive")
    table.insert(ROW, range(30, 50))
    _compute_statistics(table)
    _refs(table).createTag("lapsed", table.head()).setMaxRefAgeMs("lapsed", 1).commit()

    _change_rows(table, 0)  # merge-on-read, but for v1
    _compute_statistics(table)
    _refs(table).createTag("release", table.head()).setMaxRefAgeMs("release", 30 * DAY_MS).commit()
    _refs(table).createBranch("dev", table.head()).setMinSnapshotsToKeep("dev", 2).commit()
    for start in (200, 210, 220):
        table.insert(ROW, range(start, start + 10), branch="dev")
    table.call("rewrite_data_files", "options => map('rewrite-all', 'true')")

    properties = table.java().updateProperties().set("write.wap.enabled", "true")
    properties.set("write.delete.mode", "copy-on-write").set("write.merge.mode", "copy-on-write").commit()
    _change_rows(table, 1)
    good = table.head()
    table.insert(ROW, range(300, 310))
    table.call("rollback_to_snapshot", f"snapshot_id => {good}")
    staged = _stage(table)

    before = table.snapshots()
    table.insert(ROW, range(50, 60))
    table.call("rewrite_manifests")
    table.call("rewrite_data_files", "options => map('rewrite-all', 'true')")
    _compute_statistics(table)
    return History(table, staged, table.snapshots() - before)


def _refs(table: Table) -> Any:
    return table.java().manageSnapshots()


def _change_rows(table: Table, turn: int) -> None:
    table.sql(f"DELETE FROM {table} WHERE id % 10 = {turn}")
    source = f"SELECT id, int(id % 2) AS kind, 'new' AS note FROM range({45 + turn}, 120, 25)"
    table.sql(
        f"""MERGE INTO {table} t USING ({source}) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET note = 'merged' WHEN NOT MATCHED THEN INSERT *"""
    )


def _compute_statistics(table: Table) -> None:
    table.call("compute_table_stats", "columns => array('id')")
    table.call("compute_partition_stats")


def _stage(table: Table) -> int:
    before = table.snapshots()
    table.catalog.spark.conf.set("spark.wap.id", WAP_ID)
    try:
        table.insert(ROW, range(400, 410))
    finally:
        table.catalog.spark.conf.unset("spark.wap.id")
    (staged,) = table.snapshots() - before
    return staged
