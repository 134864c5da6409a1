"""Runs that delete, and the means to let two engines each delete from the very same table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from interop.harness.serac import Json, Settings, run_flags
from interop.harness.table import Table

AT_ONCE = {"delete.delay": "0s", "orphans.trash": "0s"}
DOWN_TO_ONE = {"expire.older-than": "0s", "expire.retain-last": 1}
NO_EXTRAS = {"expire.keep-staged": "0s", "expire.keep-writers": "0s", "expire.keep-readers": "0s"}
A_DAY_OLD = {"orphans.older-than": "24h"}


def delete_command(table: Table, only: str, settings: Settings) -> list[str]:
    return ["run", str(table), "--allow-delete", *run_flags({**AT_ONCE, **settings}, only)]


def expire(table: Table, settings: Settings | None = None) -> Json:
    """Expires down to one snapshot, and purges."""
    return _delete(table, "expire", {**DOWN_TO_ONE, **(settings or {})})


def sweep(table: Table, settings: Settings | None = None) -> Json:
    """Purges the orphans among the table's files, all of which are first made old enough."""
    return _delete(aged(table), "orphans", {**A_DAY_OLD, **(settings or {})})


def aged(table: Table) -> Table:
    return replace(table, serac=table.catalog.store.age(table.location(), table.serac))


def plant(table: Table, *paths: str) -> set[str]:
    """Writes files that no metadata names, each holding its own location, and returns those."""
    locations = {f"{table.location()}/{path}" for path in paths}
    for location in locations:
        table.catalog.store.write(location, location.encode())
    return locations


@contextmanager
def rewound(table: Table) -> Iterator[Table]:
    """Afterwards puts the table's files and catalog entry back, since a copy elsewhere would have other paths."""
    store, catalog = table.catalog.store, table.catalog.pyiceberg
    metadata, contents = table.metadata_location(), {location: store.read(location) for location in table.stored()}
    state_dir = Path(mkdtemp(dir=table.serac.state_dir.parent))
    yield replace(table, serac=replace(table.serac, state_dir=state_dir))

    left = table.stored().keys()
    for location in left - contents.keys():
        store.delete(location)
    for location in contents.keys() - left:
        store.write(location, contents[location])
    catalog.drop_table(table.identifier)
    catalog.register_table(table.identifier, metadata)


def _delete(table: Table, only: str, settings: Settings) -> Json:
    runs: list[Json] = table.serac(*delete_command(table, only, settings))["runs"]
    (run,) = runs
    table.serac("check", str(table), "--deep")
    return run
