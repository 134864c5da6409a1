"""What Spark sees after an expiry or a rollback."""

from dataclasses import replace

import pytest

from interop.harness.checks import REWRITE_ALL, maintain, same_in_pyiceberg, same_in_spark
from interop.harness.deletion import DOWN_TO_ONE, NO_EXTRAS, delete_command, expire
from interop.harness.relay import relay
from interop.harness.serac import REFUSED


def evolved(namespace, version):
    """Has had two specs and three schemas."""
    table = namespace.create("id bigint, kind int, old string", "kind", version)
    table.insert("id, int(id % 2), 'old'", range(20), files=2)
    table.sql(f"ALTER TABLE {table} REPLACE PARTITION FIELD kind WITH bucket(2, id)")
    table.sql(f"ALTER TABLE {table} DROP COLUMN old")
    table.sql(f"ALTER TABLE {table} ADD COLUMN new string")
    table.insert("id, int(id % 2), 'new'", range(20, 40), files=2)
    return table


@pytest.mark.parametrize(("catalog", "version"), [("disk", 1), ("disk", 3), ("rest", 2)])
def test_spark_reads_and_writes_without_the_unused_schemas_and_specs(request, catalog, version):
    table = evolved(request.getfixturevalue(catalog), version)
    maintain(table, REWRITE_ALL)
    # The compaction's manifests name the files that it removed, under their spec, until the next commit.
    table.insert("id, int(id % 2), 'new'", range(40, 50))

    with same_in_spark(table, "kind = 1", "id = 7"), same_in_pyiceberg(table, "id = 7"):
        expire(table, NO_EXTRAS)

    metadata = table.pyiceberg()
    assert list(metadata.schemas()) == [metadata.schema().schema_id]
    assert list(metadata.specs()) == [metadata.spec().spec_id]
    table.sql(f"ALTER TABLE {table} ADD COLUMN newer string")
    table.sql(f"ALTER TABLE {table} ADD PARTITION FIELD truncate(1, new)")
    table.insert("id, 0, 'new', 'newer'", range(50, 60))
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 0")
    assert table.values("id") == [i for i in range(60) if i % 10]
    assert table.values("count(newer)") == [9]
    assert table.sql(f"SELECT * FROM {table}.partitions")


def test_a_spec_stays_while_files_use_it(disk):
    table = evolved(disk, 2)

    with same_in_spark(table, "kind = 1"):
        expire(table, NO_EXTRAS)

    assert len(table.pyiceberg().specs()) == 2


def test_an_equality_delete_on_a_dropped_column_still_applies(anywhere):
    table = anywhere.create("id bigint, code string")
    table.insert("id, concat('code ', id % 5)", range(20))
    table.delta(delete=[{"code": "code 0"}], key=["code"])
    table.sql(f"ALTER TABLE {table} DROP COLUMN code")
    table.sql(f"ALTER TABLE {table} ADD COLUMN code string")
    table.insert("id, 'code 0'", range(20, 25))
    undeleted = [i for i in range(25) if i % 5 or i >= 20]
    assert table.values("id") == undeleted

    expire(table, NO_EXTRAS)

    assert len(table.snapshots()) == 1
    assert table.values("id") == undeleted
    maintain(table, REWRITE_ALL)
    table.insert("id, 'code 0'", range(25, 30))
    expire(table, NO_EXTRAS)
    assert len(table.pyiceberg().schemas()) == 1
    assert table.values("id") == [*undeleted, *range(25, 30)]


def test_a_tag_that_is_lost_to_an_expiry_in_flight_stops_every_purge(rest, tmp_path):
    table = rest.create("id bigint")
    table.insert("id", range(10))
    first = table.head()
    table.sql(f"INSERT OVERWRITE {table} SELECT id FROM range(10, 20)")
    files, tagged_metadata = table.stored().keys(), []

    def tag_before_the_expiry(exchange):
        if b"remove-snapshots" in exchange.body and not tagged_metadata:
            table.pyiceberg().manage_snapshots().create_tag(first, "audit").commit()
            tagged_metadata.append(table.pyiceberg().metadata_location)
        exchange.reply = exchange.ask(rest.catalog.properties["uri"])

    with relay("serac", tag_before_the_expiry) as uri:
        relayed = replace(rest.catalog, properties={**rest.catalog.properties, "uri": uri})
        serac = replace(table.serac, config=relayed.write_config(tmp_path / "relayed.yaml"))
        command = delete_command(table, "expire", DOWN_TO_ONE)
        raced, again = serac.attempt(*command), serac.attempt(*command)

    assert "audit" not in table.refs(), "the catalog now protects the tag, so this test needs another race"
    assert raced.returncode == REFUSED
    assert "audit" in raced.stdout + raced.stderr
    assert again.returncode == REFUSED
    assert "serac resume" in again.stdout + again.stderr
    assert table.stored().keys() >= files
    recovered = rest.table("recovered")
    rest.catalog.pyiceberg.register_table(recovered.identifier, *tagged_metadata)
    assert [row.id for row in table.sql(f"SELECT id FROM {recovered}.tag_audit ORDER BY id")] == list(range(10))


@pytest.mark.parametrize(("catalog", "version"), [("disk", 3), ("rest", 2)])
def test_spark_sees_a_rollback_and_writes_on(request, catalog, version):
    table = request.getfixturevalue(catalog).create("id bigint", version=version)
    table.insert("id", range(50), files=5)
    good = table.head()
    table.sql(f"DELETE FROM {table} WHERE id % 2 = 0")
    maintain(table)
    bad = table.head()

    table.serac("rollback", str(table), "--to", str(good), "--yes")

    assert table.values("id") == list(range(50))
    history = table.sql(f"SELECT snapshot_id, is_current_ancestor FROM {table}.history ORDER BY made_current_at")
    assert [tuple(row) for row in history[-2:]] == [(bad, False), (good, True)]
    assert table.sql(f"SELECT count(*) FROM {table} VERSION AS OF {bad}")[0][0] == 25
    table.insert("id", range(50, 60))
    expire(table, NO_EXTRAS)
    assert table.snapshots() == {table.head()}
    assert table.values("id") == list(range(60))
