"""Order lines in four partitions, a gigabyte of them at scale 1."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq

from bench.recipe import Recipe
from bench.tables.filling import GB, REGIONS, fill_with_medium_files, stored_bytes
from bench.tables.order_lines import ORDER_LINE_VALUES, ORDER_LINES
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

TINY_FILE_ROWS = 4_000
TINY_FILES_PER_COMMIT = 400
ONE_IN_TWENTY = "pmod(xxhash64(id, 12), 20) = 0"
DELETE_COMMITS = 5


def _tiny_files(namespace: Namespace, scale: float) -> Table:
    table = namespace.create(", ".join(ORDER_LINES), "region")
    batch = TINY_FILE_ROWS * TINY_FILES_PER_COMMIT
    for start in itertools.count(0, batch):
        table.insert(ORDER_LINE_VALUES, range(start, start + batch), files=TINY_FILES_PER_COMMIT // REGIONS)
        if stored_bytes(table) >= scale * GB:
            break
    return table


def _medium_files(namespace: Namespace, scale: float) -> Table:
    table = namespace.create(", ".join(ORDER_LINES), "region")
    return fill_with_medium_files(table, ORDER_LINE_VALUES, scale, row_bytes=30)


def _pyiceberg_files(namespace: Namespace, scale: float, source: Table) -> Table:
    model = source.pyiceberg()
    table = namespace.catalog.pyiceberg.create_table(
        namespace.table().identifier, model.schema(), partition_spec=model.spec()
    )
    files = sorted(source.files(), key=lambda file: file.sequence_number)
    for _, commit in itertools.groupby(files, key=lambda file: file.sequence_number):
        table.append(pa.concat_tables(pq.ParquetFile(file.path).read() for file in commit))
    return namespace.table()


def _linked(namespace: Namespace, sources: list[Table], partition: str = "region", version: int = 2) -> Table:
    table = namespace.create(", ".join(ORDER_LINES), partition, version)
    for source in sources:
        java(namespace.catalog.spark).serac.bench.Links.append(table.java(), source.java())
    return table


def _unsorted(namespace: Namespace, scale: float, source: Table) -> Table:
    return _linked(namespace, [source])


def _one_group(namespace: Namespace, scale: float, *sources: Table) -> Table:
    return _linked(namespace, list(sources), partition="")


def _position_deletes(namespace: Namespace, scale: float, source: Table) -> Table:
    table = _linked(namespace, [source])
    table.sql(f"DELETE FROM {table} WHERE {ONE_IN_TWENTY}")
    return table


def _deletion_vectors(namespace: Namespace, scale: float, source: Table) -> Table:
    table = _linked(namespace, [source], version=3)
    table.sql(f"DELETE FROM {table} WHERE {ONE_IN_TWENTY}")
    return table


def _equality_deletes(namespace: Namespace, scale: float, source: Table) -> Table:
    """As in Flink's upserts, the key includes the partition's column, and a commit has a file for each partition."""
    table, rows = _linked(namespace, [source]), sum(file.rows for file in source.files())
    for commit in range(DELETE_COMMITS):
        keys = namespace.create("id bigint, region int", "region", name=f"keys_{commit}")
        chosen = f"{ONE_IN_TWENTY} AND pmod(xxhash64(id, 13), {DELETE_COMMITS}) = {commit}"
        keys.sql(
            f"INSERT INTO {keys} SELECT id, {ORDER_LINES['region int']} FROM range(0, {rows}, 1, 1) WHERE {chosen}"
        )
        java(namespace.catalog.spark).serac.bench.Links.deleteByEquality(table.java(), keys.java())
        namespace.catalog.pyiceberg.purge_table(keys.identifier)
    return table


TINY_FILES = Recipe("tiny-files", _tiny_files)
MEDIUM_FILES = Recipe("medium-files", _medium_files)
PYICEBERG_FILES = Recipe("pyiceberg-files", _pyiceberg_files, bases=(MEDIUM_FILES,))
UNSORTED = Recipe("unsorted", _unsorted, bases=(MEDIUM_FILES,))
ONE_GROUP = Recipe("one-group", _one_group, bases=(TINY_FILES, MEDIUM_FILES))
POSITION_DELETES = Recipe("position-deletes", _position_deletes, bases=(MEDIUM_FILES,))
DELETION_VECTORS = Recipe("deletion-vectors", _deletion_vectors, bases=(MEDIUM_FILES,))
EQUALITY_DELETES = Recipe("equality-deletes", _equality_deletes, bases=(MEDIUM_FILES,))
