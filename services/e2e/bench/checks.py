"""Whether a job was done, and the table's rows are what they were."""

import hashlib
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table

from bench import contents, skipping
from bench.contents import Contents, local
from bench.jobs import Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Output, Status
from bench.stage import Copy

Check = Callable[[Copy, Contents | None], Output]
"""Takes the table after the job, and what an engine wrote beside it if it does not commit. Raises NoResult."""

UNREADABLE = (OSError, duckdb.Error, pa.ArrowException)


def prepare(job: Job, before: Copy) -> Check:
    match job:
        case Rewrite():
            check = _rewrite(job, before)
        case Expiry():
            check = _expiry(job, before)
        case Sweep():
            check = _sweep(job, before)
        case ManifestRewrite():
            check = _manifest_rewrite(before)

    def or_unreadable(after: Copy, bare: Contents | None) -> Output:
        try:
            return check(after, bare)
        except UNREADABLE as error:
            raise NoResult(Status.WRONG, f"the table cannot be read: {error}") from error

    return or_unreadable


def _rewrite(job: Rewrite, before: Copy) -> Check:
    original = contents.read(before.load(), before.home)
    expected, inputs = contents.digest(original), set(_paths(original))

    def check(after: Copy, bare: Contents | None) -> Output:
        table = after.load()
        held = bare or contents.read(table, after.home)
        _require_rows(held, expected)
        if left := inputs.intersection(_paths(held)):
            raise NoResult(Status.UNFINISHED, f"{len(left)} of {len(inputs)} files were not rewritten")
        files = [] if bare else contents.data_files(table)
        for file in files:
            _require_true_entry(table, file)
        if job.columns and not job.zorder:
            for partition in held.values():
                require_order(partition.paths, job.columns)
        return Output(
            files=len(_paths(held)),
            size=sum(map(os.path.getsize, _paths(held))),
            scan=contents.scan_seconds(held),
            skipped=skipping.skipped_by_boxes(table, job.columns) if job.zorder else None,
        )

    return check


def _expiry(job: Expiry, before: Copy) -> Check:
    table, stored = before.load(), _stored(before)
    expected = contents.digest(contents.read(table, before.home))
    kept = sorted(table.snapshots(), key=lambda snapshot: snapshot.sequence_number or 0)[-job.retain_last :]
    needed = {local(snapshot.manifest_list) for snapshot in kept}
    for manifest in {manifest for snapshot in kept for manifest in contents.manifests(table, snapshot)}:
        needed.add(local(manifest.manifest_path))
        needed.update(local(entry.data_file.file_path) for entry in manifest.fetch_manifest_entry(table.io))

    def check(after: Copy, _: Contents | None) -> Output:
        table = after.load()
        snapshots = {snapshot.snapshot_id for snapshot in table.snapshots()}
        if not snapshots.issuperset(snapshot.snapshot_id for snapshot in kept):
            raise NoResult(Status.WRONG, f"one of the last {len(kept)} snapshots has expired")
        _require_rows(contents.read(table, after.home), expected)
        if len(snapshots) > len(kept):
            raise NoResult(Status.UNFINISHED, f"{len(snapshots)} snapshots are left, and not {len(kept)}")
        return _require_only(needed, stored, after)

    return check


def _sweep(job: Sweep, before: Copy) -> Check:
    stored, snapshots = _stored(before), before.load().snapshots()
    needed = {path for path in stored if not path.endswith(job.orphan_suffix)}

    def check(after: Copy, _: Contents | None) -> Output:
        if after.load().snapshots() != snapshots:
            raise NoResult(Status.WRONG, "the snapshots changed")
        return _require_only(needed, stored, after)

    return check


def _manifest_rewrite(before: Copy) -> Check:
    table = before.load()
    expected, count = _entries_digest(table), len(contents.manifests(table))
    needed = {path for path in _stored(before) if path.endswith(".parquet")}

    def check(after: Copy, _: Contents | None) -> Output:
        table = after.load()
        if _entries_digest(table) != expected or not needed.issubset(_stored(after)):
            raise NoResult(Status.WRONG, "the live files, their sequence numbers or their metrics changed")
        written = contents.manifests(table)
        if len(written) > count / 2:
            raise NoResult(Status.UNFINISHED, f"{len(written)} manifests are left of {count}")
        return Output(files=len(written), size=sum(manifest.manifest_length for manifest in written))

    return check


def require_order(paths: Sequence[str], columns: Sequence[str]) -> None:
    """Raises unless the files can be laid end to end so that every row is in order. The columns hold no null."""
    files = [pq.ParquetFile(path).read(list(columns)) for path in paths]
    keys = pa.concat_tables(sorted(files, key=lambda file: [[key[at].as_py() for key in file] for at in (0, -1)]))
    in_order = pa.scalar(True)
    for key in reversed(keys.columns):
        earlier, later = key[:-1], key[1:]
        in_order = pc.or_(pc.less(earlier, later), pc.and_(pc.equal(earlier, later), in_order))
    if not pc.all(in_order).as_py():
        raise NoResult(Status.UNFINISHED, "the rows are out of order")


def _require_rows(held: Contents, expected: dict[str, tuple[int, int]]) -> None:
    found = contents.digest(held)
    if found != expected:
        rows, expected_rows = (sum(count for count, _ in digest.values()) for digest in (found, expected))
        problem = "the rows changed" if rows == expected_rows else f"{rows:,} rows are left, and not {expected_rows:,}"
        raise NoResult(Status.WRONG, problem)


def _require_true_entry(table: Table, file: DataFile) -> None:
    """DuckDB finds columns by name and reads files to their end, but an Iceberg reader trusts these."""
    path = Path(local(file.file_path))
    parquet = pq.ParquetFile(path)
    ids = {field.name: int((field.metadata or {}).get(b"PARQUET:field_id", -1)) for field in parquet.schema_arrow}
    if any(ids.get(column.name) != column.field_id for column in table.schema().columns):
        raise NoResult(Status.WRONG, "a file lacks the schema's field ids")
    if (file.record_count, file.file_size_in_bytes) != (parquet.metadata.num_rows, path.stat().st_size):
        raise NoResult(Status.WRONG, "a manifest misstates a file's rows or size")
    if (codec := parquet.metadata.row_group(0).column(0).compression) != "ZSTD":
        raise NoResult(Status.WRONG, f"a file is in {codec}, and so no fair comparison")


def _require_only(needed: set[str], before: dict[str, int], after: Copy) -> Output:
    left = _stored(after).keys()
    if lost := needed - left:
        raise NoResult(Status.WRONG, f"{len(lost):,} files that the table needs were deleted")
    garbage = before.keys() - needed
    if spared := garbage & left:
        raise NoResult(Status.UNFINISHED, f"{len(spared):,} of {len(garbage):,} files were not deleted")
    return Output(files=len(garbage), size=sum(before[path] for path in garbage))


def _stored(copy: Copy) -> dict[str, int]:
    """Leaves out the table's metadata files, since engines differ on how many to keep."""
    return {local(name): size for name, size in copy.stored().items() if not name.endswith(".metadata.json")}


def _paths(held: Contents) -> list[str]:
    return list(itertools.chain.from_iterable(partition.paths for partition in held.values()))


def _entries_digest(table: Table) -> int:
    total = 0
    for entry in contents.entries(table):
        file = entry.data_file
        metrics = (file.value_counts, file.null_value_counts, file.lower_bounds, file.upper_bounds)
        facts = (file.file_path, file.partition, file.record_count, file.file_size_in_bytes, entry.sequence_number)
        text = repr((facts, [sorted((metric or {}).items()) for metric in metrics]))
        total += int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())
    return total
