"""A lake of 10,000 tables: finding and scoring them, listing them, and looking at them again."""

import json
import sqlite3
import statistics
import time
import uuid
from contextlib import closing
from pathlib import Path

from bench.cost import Meter
from bench.fleet import Fleet, fleet
from bench.opens import opens
from bench.printing import MIB, show_cost
from bench.results import Bars
from bench.stage import Stage
from interop.harness.serac import HANG_SECONDS, Json
from interop.harness.table import Table

TABLES = 10_000
NAMESPACES = 100
IDLE_MILLISECONDS = 2 * 24 * 3600 * 1000
MAX_SECONDS = 120
MAX_MEMORY = 512 * MIB
MAX_LIST_MILLISECONDS = 100
CALLS = 9
PAGE_SIZE = 100

# Each must look at every table, but for the first, whose cost is in the size of its page.
LISTINGS: dict[str, tuple[str, Json]] = {
    "the default page": ("admin", {"pageSize": 500}),
    "ordered and counted": ("admin", {"orderBy": "small_files desc", "count": "true"}),
    "searched": ("admin", {"search": "TEAM_4 7", "orderBy": "score", "count": "true"}),
    "by owner and mode": ("admin", {"owner": "sales", "mode": "recommend", "count": "true"}),
    "by a scoped viewer": ("analyst", {"orderBy": "data_bytes desc", "count": "true"}),
}


def measure(stage: Stage, repeats: int) -> Bars:
    """Runs once, from an empty database."""
    model = stage.copy()
    catalog, directory = model.catalog.name, Path(model.metadata_location().removeprefix("file:")).parent
    _multiply(model, directory)
    policies = [{"match": f"{catalog}.team_{i}", "owner": "sales"} for i in range(0, NAMESPACES, 5)]
    roles = {"analyst": [{"viewer": [f"{catalog}.team_{i}" for i in range(0, NAMESPACES, 10)]}]}
    # No scan falls due by itself while the rescan is measured.
    with fleet(stage.new_directory(), {"policies": policies, "scan.interval": "1h"}, roles) as services:
        scanner = services.start("scanner", {catalog: model.catalog.properties})
        services.start("telemetry")
        with opens(directory) as first:
            start, scanning = time.perf_counter(), Meter(scanner)
            scheduler = Meter(services.start("scheduler"), from_its_start=True)
            _await_scores(services)
            seconds = time.perf_counter() - start
        show_cost("scan, scanner", scanning.read(), f"{first.total():>8}")
        show_cost("scan, scheduler", scheduler.read())
        if first[".avro"] < TABLES:
            raise RuntimeError(f"the first scan seems to have read only {first}")

        slowest = max(_time_listing(services, name) for name in LISTINGS)

        peak, scanning, scheduling = scheduler.read().peak_memory, Meter(scanner), Meter(scheduler.pid)
        with opens(directory) as again:
            rescanned = services.post("tables:refresh")["tables"]
        show_cost("rescan, scanner", scanning.read(), f"{again.total():>8}")
        show_cost("rescan, scheduler", scheduling.read())
        peak = max(peak, scheduling.read().peak_memory)
        _check_lake(services, rescanned)
    return {
        f"{TABLES:,} tables found and scored in {seconds:.0f} s, under {MAX_SECONDS}": seconds < MAX_SECONDS,
        f"the scheduler's peak memory {peak / MIB:.0f} MiB, under {MAX_MEMORY // MIB}": peak < MAX_MEMORY,
        f"the slowest listing {slowest:.0f} ms, under {MAX_LIST_MILLISECONDS}": slowest < MAX_LIST_MILLISECONDS,
        f"a rescan reads {again['.avro']} manifests and manifest lists, and must read none": not again[".avro"],
    }


def _multiply(model: Table, directory: Path) -> None:
    """Replaces the table with many, each with its own UUID and metadata file, and the first few of its snapshots."""
    metadata = json.loads(model.catalog.store.read(model.metadata_location()))
    snapshots = sorted(metadata["snapshots"], key=lambda snapshot: snapshot["sequence-number"])
    for snapshot in snapshots:
        snapshot["timestamp-ms"] -= IDLE_MILLISECONDS
    rows = []
    for i in range(TABLES):
        kept, identity = snapshots[: 1 + i // NAMESPACES % len(snapshots)], uuid.uuid4()
        file, head = directory / f"{len(kept):05}-{identity}.metadata.json", kept[-1]["snapshot-id"]
        own = {
            "table-uuid": str(identity),
            "location": f"{metadata['location']}-{i}",
            "current-snapshot-id": head,
            "refs": {"main": {"snapshot-id": head, "type": "branch"}},
            "snapshots": kept,
            "snapshot-log": [{key: snapshot[key] for key in ("snapshot-id", "timestamp-ms")} for snapshot in kept],
            "metadata-log": [],
        }
        file.write_text(json.dumps(metadata | own))
        rows.append((model.catalog.name, f"team_{i % NAMESPACES}", f"table_{i}", f"file://{file}"))
    columns = "catalog_name, table_namespace, table_name, metadata_location"
    with closing(sqlite3.connect(model.catalog.properties["uri"].removeprefix("sqlite:///"))) as database, database:
        database.execute("DELETE FROM iceberg_tables")
        database.executemany(f"INSERT INTO iceberg_tables ({columns}) VALUES (?, ?, ?, ?)", rows)


def _await_scores(services: Fleet) -> None:
    statuses = [f"HEALTH_STATUS_{status}" for status in ("HEALTHY", "WARNING", "CRITICAL")]
    deadline = time.monotonic() + HANG_SECONDS
    while (scored := services.get("tables", statuses=statuses, count="true", pageSize=1)["totalSize"]) < TABLES:
        if time.monotonic() > deadline:
            raise TimeoutError(f"only {scored} tables were scored")
        time.sleep(1)


def _time_listing(services: Fleet, name: str) -> float:
    """The median milliseconds until the whole of a page has arrived as JSON."""
    caller, query = LISTINGS[name][0], {"pageSize": PAGE_SIZE, **LISTINGS[name][1]}
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        page = services.fetch("tables", query, caller=caller)
        times.append(1000 * (time.perf_counter() - start))
    listed = json.loads(page)
    if len(listed["tables"]) != min(query["pageSize"], listed["totalSize"] or TABLES):
        raise RuntimeError(f"the listing {name} has {len(listed['tables'])} tables")
    print(f"  list, {name}: {statistics.median(times):.0f} ms for {len(listed['tables'])} tables", flush=True)
    return statistics.median(times)


def _check_lake(services: Fleet, rescanned: int) -> None:
    sound: set[str] = set()
    page: Json = {"nextPageToken": ""}
    while "tables" not in page or page["nextPageToken"]:
        page = services.get("tables", orderBy="score", pageSize=1000, pageToken=page["nextPageToken"])
        sound |= {table["name"] for table in page["tables"] if table.get("health") and not table.get("problem")}
    if (rescanned, len(sound)) != (TABLES, TABLES):
        raise RuntimeError(f"{rescanned} tables were scanned again, and {len(sound)} have a health and no problem")
