"""Equality deletes, written through Iceberg's Java API, remove the same rows before and after maintenance."""

import pytest

from interop.harness.checks import PAIRS, REWRITE_ALL, ROW_LINEAGE, maintain, same_in_spark

SCHEMA = "id bigint, kind int, note string"
VALUES = "id, id % 2, concat('first ', id)"


def rows(ids, note=None):
    return [{"id": i, "kind": i % 2, "note": note} for i in ids]


def upserted(namespace, version=2):
    table = namespace.create(SCHEMA, "kind", version)
    table.insert(VALUES, range(300), files=2)
    for stride in (3, 5, 7):
        changed = rows(range(0, 330, stride), f"stride {stride}")
        table.delta(insert=changed, delete=changed + rows([stride + 100]))
    table.sql(f"DELETE FROM {table} WHERE id % 50 = 0")
    return table


@pytest.mark.parametrize("version", [2, 3])
def test_upserts_are_applied_and_their_deletes_retired(anywhere, version):
    table = upserted(anywhere, version)

    with same_in_spark(table, "note = 'stride 5'", "kind = 0", columns=ROW_LINEAGE if version == 3 else "*"):
        maintain(table, {"compact.verify": "full"})

    assert [file.content for file in table.files()] == ["DATA", "DATA"]
    table.delta(delete=rows([1, 21]))
    assert {1, 21}.isdisjoint(table.values("id"))


def test_a_delete_stays_while_an_untouched_file_needs_it(disk):
    table = disk.create(SCHEMA)
    table.insert(VALUES, range(100, 10_000))
    (large,) = table.files()
    table.insert(VALUES, range(100), files=5)
    table.delta(insert=rows([5, 500], "again"), delete=rows([5, 6, 500, 600]))

    with same_in_spark(table):
        maintain(table, {"compact.target-file-size": large.size})

    assert large in table.data_files()
    assert (len(table.data_files()), len(table.delete_files())) == (2, 1)


def test_null_matches_only_null_in_keys_of_several_columns(disk):
    table = disk.create("id bigint, a int, b string, inner struct<c: date>")
    keys = [{"a": a, "b": b} for a in (None, 0, 1) for b in (None, "", "x")]
    table.delta(insert=[{"id": i, **key, "inner": {"c": f"2026-01-0{i + 1}"}} for i, key in enumerate(keys)])
    table.delta(delete=[{"a": None, "b": ""}, {"a": 0, "b": None}], key=["a", "b"])
    table.delta(delete=[{"inner": {"c": "2026-01-09"}}], key=["inner.c"])

    with same_in_spark(table):
        maintain(table, REWRITE_ALL)

    assert table.values("id") == [0, 2, 4, 5, 6, 7]
    assert table.delete_files() == []


def test_keys_of_every_type(disk):
    survivor_and_victim = {
        "boolean": (True, False),
        "decimal(9,2)": ("1.25", "-1.25"),
        "decimal(30,2)": ("1.25", "-1.25"),
        "date": ("1970-01-01", "1969-12-31"),
        "timestamp": ("2026-01-01T00:00:00+00:00", "2026-01-01T00:00:00.000001+00:00"),
        "binary": ("00", "0000"),
        "string": ("é", "e"),
    }
    table = disk.create(", ".join(["id int", *(f"k{i} {kind}" for i, kind in enumerate(survivor_and_victim))]))
    survivor = {f"k{i}": value for i, (value, _) in enumerate(survivor_and_victim.values())}
    victims = [{f"k{i}": value} for i, (_, value) in enumerate(survivor_and_victim.values())]
    table.delta(insert=[{"id": i, **survivor, **victim} for i, victim in enumerate([{}, *victims])])
    for victim in victims:
        table.delta(delete=[victim], key=list(victim))

    with same_in_spark(table):
        maintain(table, REWRITE_ALL)

    assert table.values("id") == [0]
    assert table.delete_files() == []


def test_a_key_column_that_was_promoted(disk):
    table = disk.create("id int, note string")
    table.insert("id, 'narrow'", range(-5, 5))
    table.delta(delete=[{"id": -1}])
    table.sql(f"ALTER TABLE {table} ALTER COLUMN id TYPE bigint")
    table.delta(delete=[{"id": -2}, {"id": 2**32 + 3}])

    with same_in_spark(table):
        maintain(table, REWRITE_ALL)

    assert table.values("id") == [-5, -4, -3, 0, 1, 2, 3, 4]


def test_a_key_column_that_was_dropped_and_its_name_reused(disk):
    table = disk.create("id bigint, key int")
    table.insert("id, if(id = 0, NULL, id)", range(6), files=2)
    table.delta(delete=[{"key": None}, {"key": 3}], key=["key"])
    table.sql(f"ALTER TABLE {table} DROP COLUMN key")
    table.sql(f"ALTER TABLE {table} ADD COLUMN key int")
    table.insert("id, 3", range(6, 8))

    maintain(table, PAIRS)

    assert [tuple(row) for row in table.sql(f"SELECT * FROM {table} ORDER BY id")] == [
        *((i, None) for i in (1, 2, 4, 5)),
        *((i, 3) for i in (6, 7)),
    ]
    assert table.delete_files() == []


@pytest.mark.parametrize("move", [False, True], ids=["files keep their spec", "files move"])
def test_a_delete_binds_its_own_spec_and_partition(disk, move):
    table = disk.create("id bigint, a int, b int, spec int")
    for spec, change in enumerate([None, "ADD PARTITION FIELD a", "REPLACE PARTITION FIELD a WITH b"]):
        if change:
            table.sql(f"ALTER TABLE {table} {change}")
        table.insert(f"id % 4, id DIV 4 % 2, id DIV 4 % 2, {spec}", range(16), files=2)
    table.delta(delete=[{"id": 0}], spec=0)
    table.delta(delete=[{"id": 1, "a": 1}], spec=1)
    table.delta(delete=[{"id": 2, "b": 1}], spec=2)
    assert len(table.values("id")) == 48 - 12 - 2 - 2

    with same_in_spark(table, "a = 1", "b = 1"):
        # Without the opt-in, the second run must not move files either, although no equality delete is left.
        maintain(table, REWRITE_ALL | {"compact.move-equality-deleted": "true"} if move else PAIRS)

    assert {file.spec_id for file in table.files()} == ({2} if move else {0, 1, 2})
    assert table.delete_files() == []


@pytest.mark.parametrize("version", [2, 3])
def test_conversion_leaves_only_position_deletes(disk, version):
    table = upserted(disk, version)
    data = sorted(file.location for file in table.data_files())

    with same_in_spark(table, "kind = 1", columns=ROW_LINEAGE if version == 3 else "*"):
        maintain(table, {"deletes.convert-equality": "true"}, only="deletes")

    assert sorted(file.location for file in table.data_files()) == data
    assert {(file.content, file.format) for file in table.delete_files()} == {
        ("POSITION_DELETES", "PUFFIN" if version == 3 else "PARQUET")
    }
    # PyIceberg cannot read equality deletes at all.
    assert sorted(table.pyiceberg().scan().to_arrow()["id"].to_pylist()) == table.values("id")


def test_a_rewrite_that_java_planned_before_a_conversion_is_refused(disk):
    table = disk.create(SCHEMA)
    table.insert(VALUES, range(10))
    stale = table.java()
    planned = stale.currentSnapshot()
    original = planned.addedDataFiles(stale.io()).iterator().next()
    copy = disk.create(SCHEMA, name="copy")
    copy.insert(VALUES, range(10))
    rewritten = copy.java().currentSnapshot().addedDataFiles(stale.io()).iterator().next()
    rewrite = stale.newRewrite().validateFromSnapshot(planned.snapshotId()).dataSequenceNumber(planned.sequenceNumber())
    table.delta(delete=rows([3]))

    maintain(table, {"deletes.convert-equality": "true"}, only="deletes")

    with pytest.raises(Exception, match="found new position delete"):
        rewrite.deleteFile(original).addFile(rewritten).commit()
    assert 3 not in table.values("id")
