"""What must hold after any maintenance, judged by readers that Serac shares no code with."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from interop.harness.serac import Json, Settings
from interop.harness.table import File, Table

PAIRS = {"compact.min-input-files": 2}
REWRITE_ALL = {"compact.rewrite-all": "true"}
ROW_LINEAGE = "*, _row_id, _last_updated_sequence_number"


def maintain(table: Table, settings: Settings | None = None, only: str | None = None) -> Json:
    """Runs Serac, and checks that it committed, that what it wrote about its files is true, and that it has settled."""
    branch = str((settings or {}).get("branch", "main"))
    old_metadata, old_files = table.metadata_location(), table.files(branch)
    wrong_already = wrong_totals(table, old_files, branch)  # Spark's add_files, for one, counts no bytes
    run = table.run(settings, only)
    assert table.metadata_location() != old_metadata, f"nothing was committed: {run}"

    files = table.files(branch)
    assert wrong_totals(table, files, branch) <= wrong_already
    old_locations = {file.location for file in old_files}
    for file in files:
        if file.content == "DATA" and file.location not in old_locations:
            assert_entry(table, file, branch)

    settled = table.metadata_location()
    again = table.run({key: value for key, value in (settings or {}).items() if key not in REWRITE_ALL}, only)
    assert table.metadata_location() == settled, f"a second run committed: {again}"
    return run


@contextmanager
def same_in_spark(table: Table, *filters: str, columns: str = "*", branch: str = "main") -> Iterator[None]:
    before = table.spark_rows(filters, columns, branch)
    yield
    assert_same_rows("Spark", before, table.spark_rows(filters, columns, branch))


@contextmanager
def same_in_pyiceberg(table: Table, *filters: str) -> Iterator[None]:
    before = table.pyiceberg_rows(filters)
    yield
    assert_same_rows("PyIceberg", before, table.pyiceberg_rows(filters))


def assert_same_rows(reader: str, before: dict[str, list[str]], after: dict[str, list[str]]) -> None:
    for where, rows in before.items():
        assert rows, f"{reader} found no row where {where}, so the comparison proves nothing"
        if after[where] != rows:
            lost, gained = sorted(set(rows) - set(after[where])), sorted(set(after[where]) - set(rows))
            raise AssertionError(
                f"{reader} read {len(rows)} rows where {where}, and now {len(after[where])}\n"
                f"lost: {str(lost[:2])[:3000]}\ngained: {str(gained[:2])[:3000]}"
            )


def wrong_totals(table: Table, files: Sequence[File], branch: str) -> set[str]:
    """The totals in the snapshot's summary that do not match its files."""
    data = [file for file in files if file.content == "DATA"]
    totals = {
        "total-data-files": len(data),
        "total-records": sum(file.rows for file in data),
        "total-delete-files": len(files) - len(data),
        "total-position-deletes": sum(file.rows for file in files if file.content == "POSITION_DELETES"),
        "total-equality-deletes": sum(file.rows for file in files if file.content == "EQUALITY_DELETES"),
        "total-files-size": sum(file.vector_size or file.size for file in files),
    }
    summary = table.java().snapshot(branch).summary()
    return {key for key, total in totals.items() if summary.get(key) != str(total)}


def assert_entry(table: Table, file: File, branch: str = "main") -> None:
    """Holds a manifest entry equal to the one that Java makes for the same rows."""
    java = json.loads(table.inspector().recount(branch, file.location))
    assert (file.rows, file.size) == (java["rows"], java["size"])
    assert [json.loads(partition) for partition in java["partitions"]] == [file.partition]
    assert file.split_offsets
    assert file.split_offsets == sorted(set(file.split_offsets))
    for kind, expected in java["metrics"].items():
        assert _of_table_columns(file.metrics[kind]) == expected, f"{kind} of {file.location}"


def _of_table_columns(metrics: dict[str, object]) -> dict[str, object]:
    first_reserved_id = 2**31 - 201
    return {field_id: value for field_id, value in metrics.items() if int(field_id) < first_reserved_id}
