"""The benchmark's checks must turn a wrong output down, or its figures mean nothing."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import checks, contents
from bench.jobs import Expiry, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.stage import IDENTIFIER, NAMESPACE, Copy

SCHEMA = pa.schema({"id": pa.int64(), "other": pa.int64(), "note": pa.string(), "tags": pa.list_(pa.string())})
ROWS = [{"id": i, "other": 100 + i, "note": f"note {i}" if i else None, "tags": ["a", "b"][:i]} for i in range(6)]


def arrow(rows):
    return pa.Table.from_pylist(rows, SCHEMA)


def changed(row, **values):
    return [{**each, **values} if i == row else each for i, each in enumerate(ROWS)]


@pytest.fixture
def copy(tmp_path):
    copy = Copy(tmp_path, "lake", tmp_path / "warehouse")
    copy.connect().create_namespace(NAMESPACE)
    table = copy.connect().create_table(IDENTIFIER, SCHEMA)
    for start in (0, 2, 4):
        table.append(arrow(ROWS[start : start + 2]))
    return copy


def verdict(check, copy):
    try:
        check(copy, None)
    except NoResult as failure:
        return failure.status
    return Status.DONE


def data_paths(copy):
    return [Path(contents.local(file.file_path)) for file in contents.data_files(copy.load())]


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        pytest.param(ROWS[::-1], Status.DONE, id="another order"),
        pytest.param(ROWS[1:], Status.WRONG, id="a row lost"),
        pytest.param([*ROWS, ROWS[0]], Status.WRONG, id="a row twice"),
        pytest.param([ROWS[1], *ROWS[1:]], Status.WRONG, id="one row for another"),
        pytest.param(changed(0, note=""), Status.WRONG, id="empty for null"),
        pytest.param(changed(0, tags=None), Status.WRONG, id="null for an empty list"),
        pytest.param(changed(2, tags=["b", "a"]), Status.WRONG, id="a list reversed"),
        pytest.param(changed(3, id=103, other=3), Status.WRONG, id="columns swapped"),
        pytest.param(
            [{**row, "note": ROWS[-1 - i]["note"]} for i, row in enumerate(ROWS)], Status.WRONG, id="a column reversed"
        ),
    ],
)
def test_a_rewrite_must_keep_every_row(copy, rows, status):
    check = checks.prepare(Rewrite(), copy)
    copy.load().overwrite(arrow(rows))
    assert verdict(check, copy) == status


def test_a_rewrite_must_happen_and_leave_its_files(copy):
    check = checks.prepare(Rewrite(), copy)
    assert verdict(check, copy) == Status.UNFINISHED
    copy.load().overwrite(arrow(ROWS))
    data_paths(copy)[0].unlink()
    assert verdict(check, copy) == Status.WRONG


def test_a_rewrite_must_write_field_ids(copy):
    check = checks.prepare(Rewrite(), copy)
    pq.write_table(arrow(ROWS), copy.home / "plain.parquet")
    copy.load().delete()
    copy.load().add_files([str(copy.home / "plain.parquet")])
    assert verdict(check, copy) == Status.WRONG


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ([[3, 4, 5], [0, 1, 2]], Status.DONE),
        ([[0, 2, 1, 3, 4, 5]], Status.UNFINISHED),
        ([[0, 2, 4], [1, 3, 5]], Status.UNFINISHED),
    ],
)
def test_a_sort_must_order_the_rows_within_and_between_files(copy, files, status):
    check = checks.prepare(Rewrite(("id", "other")), copy)
    copy.load().delete()
    for ids in files:
        copy.load().append(arrow([ROWS[i] for i in ids]))
    assert verdict(check, copy) == status


def test_a_sweep_must_delete_the_orphans_and_nothing_else(copy):
    orphan = copy.warehouse / "left.orphan"
    orphan.touch()
    check = checks.prepare(Sweep(".orphan"), copy)
    assert verdict(check, copy) == Status.UNFINISHED
    orphan.unlink()
    assert verdict(check, copy) == Status.DONE
    data_paths(copy)[0].unlink()
    assert verdict(check, copy) == Status.WRONG


def test_an_expiry_must_delete_what_only_expired_snapshots_need(copy):
    check = checks.prepare(Expiry(retain_last=2), copy)
    oldest, kept, _ = copy.load().snapshots()
    copy.load().maintenance.expire_snapshots().by_id(oldest.snapshot_id).commit()
    assert verdict(check, copy) == Status.UNFINISHED
    Path(contents.local(oldest.manifest_list)).unlink()
    assert verdict(check, copy) == Status.DONE
    Path(contents.local(kept.manifest_list)).unlink()
    assert verdict(check, copy) == Status.WRONG


def test_a_manifest_rewrite_must_keep_every_entry(copy):
    check = checks.prepare(ManifestRewrite(), copy)
    assert verdict(check, copy) == Status.UNFINISHED
    copy.load().delete("id < 4")
    assert verdict(check, copy) == Status.WRONG


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_are_applied_as_spark_applies_them(disk, tmp_path, version):
    table = disk.create("id bigint, part int", "part", version)
    table.insert("id, int(id % 2)", range(40), files=2)
    table.sql(f"DELETE FROM {table} WHERE id % 7 = 0")
    table.delta(insert=[{"id": 3, "part": 1}], delete=[{"id": 3, "part": 1}, {"id": 4, "part": 0}])

    partitions = contents.read(table.pyiceberg(), tmp_path).values()
    found = [row[0] for partition in partitions for row in duckdb.sql(partition.rows).fetchall()]
    assert sorted(found) == table.values("id") == [i for i in range(40) if i % 7 and i != 4]
