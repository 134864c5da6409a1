"""Files written under older schemas and partition specs are rewritten as readers see them today."""

from decimal import Decimal

import pytest

from interop.harness.checks import PAIRS, REWRITE_ALL, maintain, same_in_pyiceberg, same_in_spark
from interop.harness.spark import java


def alter(table, *changes):
    for change in changes:
        table.sql(f"ALTER TABLE {table} {change}")


def test_renamed_dropped_readded_reordered_and_promoted_columns(disk):
    table = disk.create(
        "id int NOT NULL, a string, b string, gone string, f float, price decimal(9,2), big decimal(18,2)"
    )
    table.insert("id, concat('a', id), concat('b', id % 3), 'old', id / 3, id / -4, id / -4", range(-50, 50), files=3)
    alter(
        table,
        "RENAME COLUMN a TO swapped",
        "RENAME COLUMN b TO a",
        "RENAME COLUMN swapped TO b",
        "DROP COLUMN gone",
        "ADD COLUMN gone string FIRST",
        "ALTER COLUMN id TYPE bigint",
        "ALTER COLUMN id DROP NOT NULL",
        "ALTER COLUMN f TYPE double",
        "ALTER COLUMN price TYPE decimal(18,2)",
        "ALTER COLUMN big TYPE decimal(30,2)",
    )
    table.insert("'new', if(id = 60, NULL, id << 33), 'b', 'a', id / 3, id * 1e9, id * 1e20", range(50, 100), files=3)
    filters = ("gone IS NULL", "id < -10", "id IS NULL", "a = 'b1'", "f > 16", "price < 0.00", "big < -1.00")

    with same_in_spark(table, *filters), same_in_pyiceberg(table):
        maintain(table, {"compact.verify": "full"})

    assert len(table.files()) == 1


def test_changes_inside_structs_lists_and_maps(disk):
    item = "struct<n: int, gone: string>"
    table = disk.create(f"id bigint, s {item}, l array<{item}>, m map<string, {item}>, whole struct<old: int>")
    old = "if(id % 3 = 0, NULL, struct(int(id), 'old'))"
    collections = "if(id % 5 = 0, NULL, array_repeat({0}, int(id % 4))), if(id % 7 = 0, map(), map('k', {0}))"
    table.insert(f"id, {old}, {collections.format(old)}, if(id % 2 = 0, NULL, struct(1))", range(100), files=3)
    for parent in ("s", "l.element", "m.value"):
        alter(
            table,
            f"RENAME COLUMN {parent}.n TO renamed",
            f"ALTER COLUMN {parent}.renamed TYPE bigint",
            f"DROP COLUMN {parent}.gone",
            f"ADD COLUMNS {parent}.gone string, {parent}.extra array<int>",
        )
    alter(table, "ADD COLUMN whole.new int", "ADD COLUMN added map<int, struct<x: int>>")
    new = "struct(id << 33, 'new', array(1, NULL))"
    table.insert(f"id, {new}, {collections.format(new)}, struct(1, 2), map(1, struct(1))", range(100, 150), files=3)

    with same_in_spark(table, "s.renamed = 4", "s.gone IS NULL", "added IS NULL"):
        maintain(table, {"compact.verify": "full"})

    assert len(table.files()) == 1


DEFAULTS = {
    "boolean": True,
    "int": -7,
    "long": 2**40,
    "float": 1.5,
    "double": -2.25,
    "decimal(9,2)": Decimal("-12.34"),
    "decimal(30,2)": Decimal("-12.34"),
    "date": "1969-12-31",
    "timestamp": "2026-01-02T03:04:05.000006",
    "timestamptz": "2026-01-02T03:04:05.000006+00:00",
    "string": "雪",
    "uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
}


def test_column_defaults_fill_old_rows_only(disk):
    table = disk.create("id bigint, s struct<n: int>", version=3)
    table.insert("id, if(id % 2 = 0, NULL, struct(1))", range(10), files=3)
    iceberg = java(disk.catalog.spark).org.apache.iceberg
    literal = iceberg.expressions.Expressions.lit
    update = table.java().updateSchema()
    for i, (kind, value) in enumerate(DEFAULTS.items()):
        update.addColumn(f"c{i}", iceberg.types.Types.fromPrimitiveString(kind), literal(value))
    update.addColumn("bin", iceberg.types.Types.fromPrimitiveString("binary"), literal(b"\x00\xff"))
    update.addColumn("s", "inner", iceberg.types.Types.fromPrimitiveString("int"), literal(5))
    update.commit()
    table.java().updateSchema().updateColumnDefault("c1", literal(99)).commit()
    for i in (10, 11):
        table.delta(insert=[{"id": i}])

    with same_in_spark(table, "c1 IS NULL", "id < 10 AND c1 = -7"):
        maintain(table, {"compact.verify": "full"})

    assert len(table.files()) == 1
    assert table.values("c1") == [None] * 2 + [-7] * 10


@pytest.mark.parametrize("version", [1, 2, 3])
def test_old_files_move_to_the_current_spec(disk, version):
    table = disk.create("id bigint, kind string, at timestamp", version=version)
    values = "id, if(id % 3 = 0, NULL, string(id % 3)), timestamp_seconds((id % 4 - 2) * 43200)"
    for i, change in enumerate(
        ["ADD PARTITION FIELD kind", "ADD PARTITION FIELD days(at)", "DROP PARTITION FIELD kind"]
    ):
        table.insert(values, range(i * 100, (i + 1) * 100), files=2)
        alter(table, change)
    filters = ("kind IS NULL", "kind = '1'")

    with same_in_spark(table, *filters, "at < timestamp'1970-01-01'"), same_in_pyiceberg(table, *filters):
        maintain(table, PAIRS)

    assert {file.spec_id for file in table.files()} == {table.java().spec().specId()}
    assert len(table.files()) == 2


def test_an_old_spec_whose_source_column_was_dropped(disk):
    table = disk.create("id bigint, `my-col` string, region string", "region")
    table.insert("id, string(id % 2), string(id % 3)", range(60), files=2)
    alter(table, "REPLACE PARTITION FIELD region WITH `my-col`")
    table.insert("id, string(id % 2), 'x'", range(60, 100), files=2)
    before = table.spark_rows(["`my-col` = '1'"], "id, `my-col`")
    alter(table, "DROP COLUMN region")

    maintain(table, REWRITE_ALL)

    assert table.spark_rows(["`my-col` = '1'"]) == before
    assert {(file.spec_id, *file.partition) for file in table.files()} == {(1, "0"), (1, "1")}
