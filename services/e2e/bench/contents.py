"""What a table holds, as readers that we did not write see it: PyIceberg for the metadata and DuckDB for the rows."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestEntry,
    ManifestFile,
    read_manifest_list,
)
from pyiceberg.table import Table
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.table.snapshots import Snapshot

from bench.session import CORES, MEMORY_GIB

DUCKDB_SETTINGS = f"SET threads = {CORES}; SET memory_limit = '{MEMORY_GIB}GiB'; SET enable_progress_bar = false"


@dataclass(frozen=True)
class Partition:
    paths: Sequence[str]
    """Of its data files."""
    rows: str
    """A query for what they hold once the deletes are applied."""


Contents = Mapping[str, Partition]
"""By the partition's value."""


def local(location: str) -> str:
    return "/" + location.removeprefix("file:").lstrip("/")


def manifests(table: Table, snapshot: Snapshot | None = None) -> list[ManifestFile]:
    """Reads the list itself, since PyIceberg's own method would answer from a cache after the file has gone."""
    snapshot = snapshot or table.current_snapshot()
    return list(read_manifest_list(table.io.new_input(snapshot.manifest_list))) if snapshot else []


def entries(table: Table) -> Iterator[ManifestEntry]:
    for manifest in manifests(table):
        yield from manifest.fetch_manifest_entry(table.io)


def data_files(table: Table) -> list[DataFile]:
    return [entry.data_file for entry in entries(table) if entry.data_file.content == DataFileContent.DATA]


def read(table: Table, scratch: Path) -> Contents:
    partitions = defaultdict(list)
    for entry in entries(table):
        partitions[repr(entry.data_file.partition)].append(entry)
    return {value: _partition(table, held, scratch) for value, held in partitions.items()}


def bare(table: Table, paths: Sequence[str]) -> Partition:
    """Files with the table's columns that are not in it."""
    return Partition(paths, _select(table, paths))


def digest(contents: Contents) -> dict[str, tuple[int, int]]:
    """For each partition, a count and a hash of the rows that does not depend on their order."""
    with _database() as database:
        return {value: _digest(database.sql(held.rows)) for value, held in contents.items()}


def scan_seconds(contents: Contents) -> float:
    """Decodes every value of the data files, and does next to nothing with it."""
    paths = [path for partition in contents.values() for path in partition.paths]
    columns = "COLUMNS(lambda name: name NOT IN ('_row_id', '_last_updated_sequence_number'))"
    with _database() as database:
        start = time.perf_counter()
        database.execute(f"SELECT any_value({columns}) IS NULL FROM {_parquet(paths)}").fetchall()
        return time.perf_counter() - start


def _digest(rows: duckdb.DuckDBPyRelation) -> tuple[int, int]:
    # DuckDB hashes an empty list as it does a null one, but writes the two differently.
    values = (
        f'"{name}"::VARCHAR' if kind.id in ("list", "struct", "map") else f'"{name}"'
        for name, kind in zip(rows.columns, rows.types, strict=True)
    )
    return rows.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchall()[0]


def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect().execute(DUCKDB_SETTINGS)


def _partition(table: Table, held: Sequence[ManifestEntry], scratch: Path) -> Partition:
    def of(content: DataFileContent) -> list[ManifestEntry]:
        return [entry for entry in held if entry.data_file.content == content]

    # Files that the same deletes apply to are read together.
    deletes = of(DataFileContent.POSITION_DELETES) + of(DataFileContent.EQUALITY_DELETES)
    groups = defaultdict(list)
    for entry in of(DataFileContent.DATA):
        groups[tuple(delete.data_file for delete in deletes if _applies(delete, entry))].append(entry.data_file)
    queries = [_undeleted(table, files, applying, scratch) for applying, files in groups.items()]
    return Partition(
        [local(file.file_path) for files in groups.values() for file in files], " UNION ALL ".join(queries)
    )


def _applies(delete: ManifestEntry, data: ManifestEntry) -> bool:
    assert delete.sequence_number is not None
    assert data.sequence_number is not None
    if delete.data_file.content == DataFileContent.EQUALITY_DELETES:
        return data.sequence_number < delete.sequence_number
    return data.sequence_number <= delete.sequence_number


def _undeleted(table: Table, files: Sequence[DataFile], deletes: Sequence[DataFile], scratch: Path) -> str:
    query = _select(table, [local(file.file_path) for file in files])
    by_key = defaultdict(list)
    for delete in deletes:
        by_key[tuple(delete.equality_ids or ())].append(delete)
    if by_position := by_key.pop((), None):
        locations = [file.file_path for file in files]
        numbered = f"SELECT unnest({locations}) AS file_path, unnest(range({len(files)})) AS n"
        listed = _parquet(sorted({_positions(delete, scratch) for delete in by_position}))
        gone = f"SELECT n, pos FROM {listed} JOIN ({numbered}) USING (file_path)"
        query += f" ANTI JOIN ({gone}) gone ON data.file_index::BIGINT = n AND data.file_row_number = pos"
    for n, (ids, keys) in enumerate(by_key.items()):
        names = [table.schema().find_field(field_id).name for field_id in ids]
        same = " AND ".join(f'data."{name}" IS NOT DISTINCT FROM keys{n}."{name}"' for name in names)
        query += f" ANTI JOIN {_parquet([local(file.file_path) for file in keys])} keys{n} ON {same}"
    return query


def _positions(delete: DataFile, scratch: Path) -> str:
    """A Parquet file of the positions. DuckDB cannot read a deletion vector, so PyIceberg does."""
    path = Path(local(delete.file_path))
    if delete.file_format != FileFormat.PUFFIN:
        return str(path)
    decoded = scratch / f"{path.name}.parquet"
    if not decoded.exists():
        parts = []
        for vector in deletion_vectors_from_puffin_file(PuffinFile(path.read_bytes())):
            positions = vector.to_vector()
            parts.append(pa.table({"file_path": [vector.referenced_data_file] * len(positions), "pos": positions}))
        pq.write_table(pa.concat_tables(parts), decoded)
    return str(decoded)


def _select(table: Table, paths: Sequence[str]) -> str:
    columns = ", ".join(f'data."{column.name}"' for column in table.schema().columns)
    return f"SELECT {columns} FROM {_parquet(paths)} data"


def _parquet(paths: Sequence[str]) -> str:
    return f"read_parquet({list(paths)}, hive_partitioning = false)"
