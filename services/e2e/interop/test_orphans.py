"""Sweeps on real storage, where one file can have several spellings and one directory several owners."""

import pyarrow as pa
import pytest

from interop.harness.catalog import rest_catalog
from interop.harness.checks import same_in_spark
from interop.harness.deletion import A_DAY_OLD, DOWN_TO_ONE, aged, delete_command, expire, plant, sweep
from interop.harness.process import wait_until
from interop.harness.serac import REFUSED
from interop.harness.table import Namespace

AWKWARD = ["data/a b.parquet", "data/a+b/c+d.parquet", "data/at=10%3A30/e%3Af.parquet", "data/é&?#/g.parquet"]


def test_a_young_file_stays_and_an_old_one_goes(anywhere):
    table = anywhere.create("id bigint")
    table.insert("id", range(10))
    orphans = plant(table, "data/stray.parquet")
    before = table.stored().keys()

    table.serac(*delete_command(table, "orphans", A_DAY_OLD))
    assert table.stored().keys() == before

    sweep(table)
    assert table.stored().keys() == before - orphans


def test_awkward_keys_go_to_the_trash_and_come_back(anywhere):
    table = anywhere.create("id bigint, at string", "at")
    table.insert("id, elt(int(id % 3) + 1, '10:30', 'a b', 'a+b')", range(30))
    orphans = plant(table, *AWKWARD)
    before, store = table.stored().keys(), table.catalog.store
    table = aged(table)

    with same_in_spark(table):
        sweep(table, {"orphans.trash": "7d"})

    assert before - table.stored().keys() == orphans
    trash = {each["location"]: each["trashLocation"] for each in table.serac("trash", "list", str(table))["entries"]}
    assert {location: store.read(copy) for location, copy in trash.items()} == {each: each.encode() for each in orphans}

    table.serac("trash", "restore", str(table), "--all")
    sweep(table)

    assert table.stored().keys() == before
    assert all(store.read(location) == location.encode() for location in orphans)


def test_the_trash_is_emptied_when_it_falls_due(rest):
    table = rest.create("id bigint")
    table.insert("id", range(10))
    live = table.stored().keys()
    plant(table, *AWKWARD)
    sweep(table, {"orphans.trash": "1s"})

    def emptied():
        sweep(table, {"orphans.trash": "1s"})
        return table.stored().keys() == live

    wait_until(emptied, "an empty trash")
    entries = table.serac("ledger", "list", str(table), "--state", "deleted")["entries"]
    assert len(entries) == len(AWKWARD)


def with_data_path(table, path):
    """Writes files under both spellings of the data directory, and returns one that only old snapshots need."""
    table.insert("id", range(10))
    table.java().updateProperties().set("write.data.path", path).commit()
    table.insert("id", range(10, 20))
    (replaced,) = [file.location for file in table.files() if file.location.startswith(path)]
    table.sql(f"DELETE FROM {table} WHERE id >= 10")
    table.insert("id", range(20, 30))
    return replaced


@pytest.mark.parametrize("scheme", ["s3a", "s3n"])
def test_files_are_known_under_any_scheme_of_their_store(rest, scheme):
    table = rest.create("id bigint")
    replaced = with_data_path(table, f"{table.location().replace('s3', scheme, 1)}/data").replace(scheme, "s3", 1)
    orphans = plant(table, "data/stray.parquet")
    before = table.stored().keys()

    with same_in_spark(table):
        sweep(table)
        assert before - table.stored().keys() == orphans
        expire(table)

    assert replaced in before - table.stored().keys()


def test_a_store_that_lists_live_files_under_other_keys_stops_the_sweep(rest):
    """SeaweedFS serves a key with a double slash, but lists it with a single one."""
    table = rest.create("id bigint")
    with_data_path(table, f"{table.location()}//data")
    plant(table, "data/stray.parquet")
    before = table.stored()

    with same_in_spark(table):
        done = aged(table).serac.attempt(*delete_command(table, "orphans", A_DAY_OLD))

    assert done.returncode == REFUSED
    assert "the listing lacks 2 files" in done.stderr
    assert table.stored() == before


def test_a_double_slash_on_disk_names_the_same_file(disk):
    table = disk.create("id bigint")
    table.java().updateProperties().set("write.data.path", f"{table.location()}//data").commit()
    table.pyiceberg().append(pa.table({"id": [1, 2]}))  # Hadoop would tidy the path
    assert all("//data/" in file.location for file in table.files())
    orphans = plant(table, "data/stray.parquet")
    before = table.stored().keys()

    with same_in_spark(table):
        sweep(table)

    assert before - table.stored().keys() == orphans


@pytest.mark.parametrize("seen", [True, False], ids=["in one catalog", "in a catalog that Serac is not given"])
def test_two_tables_at_one_location_lose_nothing(rest, spark, s3_store, tmp_path, seen):
    table = rest.create("id bigint")
    table.insert("id", range(10))
    table.sql(f"INSERT OVERWRITE {table} SELECT id FROM range(10, 20)")
    with rest_catalog(spark, f"{rest.catalog.name}_unseen", tmp_path, s3_store) as unseen:
        other = (rest if seen else Namespace(unseen, rest.name, rest.serac)).table("other")
        other.sql(f"CREATE TABLE {other} (id bigint) USING iceberg LOCATION '{table.location()}'")
        other.insert("id", range(5))
        before = table.stored().keys()

        for only, settings in [("orphans", A_DAY_OLD), ("expire", DOWN_TO_ONE)]:
            done = aged(table).serac.attempt(*delete_command(table, only, settings))
            assert done.returncode == REFUSED, done.stdout
            assert (str(other) if seen else ".metadata.json") in done.stdout + done.stderr

        assert table.stored().keys() >= before
        assert other.values("id") == list(range(5))
