"""Each workload is a table, a job to do on it, and the bars that Serac must clear. Add a workload to WORKLOADS."""

from dataclasses import dataclass

from bench.jobs import Compaction, Expiry, Job, Sweep
from bench.stage import Recipe
from bench.tables import history, litter, order_lines

MIB = 1 << 20


@dataclass(frozen=True)
class Workload:
    name: str
    recipe: Recipe
    job: Job
    min_speedup: float | None
    """None runs Serac alone."""
    max_memory: int = 512 * MIB


ALL_ROWS = Compaction(order_lines.ALL_ORDER_LINES)
UNDELETED_ROWS = Compaction(order_lines.UNDELETED_ORDER_LINES)
ORPHANS = Sweep(litter.ORPHAN_SUFFIX)
LITTER_SOURCES = ("Litter.java", "order_lines.py")

WORKLOADS = [
    Workload("small-files", Recipe(order_lines.small_files), ALL_ROWS, min_speedup=10),
    Workload("unpartitioned", Recipe(order_lines.unpartitioned), ALL_ROWS, min_speedup=10),
    Workload("position-deletes", Recipe(order_lines.position_deletes), UNDELETED_ROWS, min_speedup=3),
    Workload("small-files-with-deletes", Recipe(order_lines.small_files_with_deletes), UNDELETED_ROWS, min_speedup=3),
    Workload(
        "equality-deletes",
        Recipe(order_lines.equality_deletes),
        Compaction(order_lines.UNDELETED_KEYS),
        min_speedup=None,
    ),
    Workload("expire", Recipe(history.long_history, ("History.java",)), Expiry(history.ROWS), min_speedup=10),
    Workload("sweep", Recipe(litter.hundred_thousand_files, LITTER_SOURCES), ORPHANS, min_speedup=10),
    Workload("million", Recipe(litter.million_files, LITTER_SOURCES), ORPHANS, min_speedup=None),
]
