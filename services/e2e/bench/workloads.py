"""Each workload is a table, and what is measured on it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import idle, latency, many_keys, many_tables, million_plan, scale_out, sorting, telemetry
from bench.jobs import Expiry, ManifestRewrite, Rewrite, Sweep
from bench.printing import MIB
from bench.race import Race
from bench.recipe import Recipe
from bench.results import Bars
from bench.stage import Stage
from bench.tables import events, history, lines, litter, order_lines, spread, unsorted


@dataclass(frozen=True)
class Workload:
    recipe: Recipe
    measure: Race | Callable[[Stage, int], Bars]
    """A function takes the number of measured runs."""


BINPACK = Rewrite()
SORT = Rewrite(sorting.COLUMNS)
ZORDER = Rewrite(("part_key", "supplier_key"), zorder=True, target_size=24 * MIB)
SWEEP = Sweep(litter.ORPHAN_SUFFIX)

RACES = {
    "tiny-files": Workload(lines.TINY_FILES, Race(BINPACK, {"spark": 20, "duckdb": 5})),
    "medium-files": Workload(lines.MEDIUM_FILES, Race(BINPACK, {"spark": 20, "duckdb": 6})),
    "pyiceberg-files": Workload(lines.PYICEBERG_FILES, Race(BINPACK, {"spark": 5, "duckdb": 1.5})),
    "wide": Workload(events.EVENTS, Race(BINPACK, {"spark": 10, "duckdb": 3})),
    "position-deletes": Workload(lines.POSITION_DELETES, Race(BINPACK, {"spark": 5, "duckdb": 1.3})),
    "deletion-vectors": Workload(lines.DELETION_VECTORS, Race(BINPACK, {"spark": 5, "duckdb": 1.3})),
    "equality-deletes": Workload(lines.EQUALITY_DELETES, Race(BINPACK, {"spark": 5, "duckdb": 1.3})),
    "sort": Workload(lines.UNSORTED, Race(SORT, {"spark": 6, "duckdb": 1.3})),
    "zorder": Workload(lines.UNSORTED, Race(ZORDER, {"spark": 6})),
    "expire": Workload(history.LONG_HISTORY, Race(Expiry(retain_last=10), {"spark": 20})),
    "orphans": Workload(litter.ORPHANS, Race(SWEEP, {"spark": 20})),
    "manifests": Workload(litter.MANIFESTS, Race(ManifestRewrite(), {"spark": 20})),
}

ALONE = {
    "one-group": Workload(lines.ONE_GROUP, Race(BINPACK, engines=["serac"])),
    "idle": Workload(lines.MEDIUM_FILES, idle.measure),
    "many-keys": Workload(order_lines.MANY_KEYS, many_keys.measure),
    "spill": Workload(unsorted.LARGE, sorting.spill),
    "appends": Workload(unsorted.SMALL, sorting.appends),
    "million": Workload(litter.MILLION_FILES, Race(SWEEP, engines=["serac"])),
    "million-plan": Workload(litter.MILLION_FILES, million_plan.measure),
    "import": Workload(unsorted.SMALL, telemetry.ingest),
    "recommend": Workload(unsorted.LINKED, telemetry.recommendation),
    "many-tables": Workload(spread.TWENTY_APPENDS, many_tables.measure),
    "s3-latency": Workload(order_lines.SMALL_FILES, latency.measure),
    "scale-out": Workload(spread.MANY_PARTITIONS, scale_out.measure),
}

WORKLOADS = RACES | ALONE
GROUPS = {"races": RACES, "alone": ALONE}
