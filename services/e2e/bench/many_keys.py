"""A compaction under more equality deletes than fit in memory."""

from bench.bars import MAX_MEMORY
from bench.printing import MIB
from bench.results import Bars
from bench.stage import Stage
from bench.tables.order_lines import UNDELETED_KEYS
from bench.trial import binpack, trial


def measure(stage: Stage, repeats: int) -> Bars:
    """Runs once, since it is memory that is measured."""
    cost = trial(stage.copy(), UNDELETED_KEYS, binpack).show("serac").cost
    peak = cost.peak_memory
    return {f"compacted in {cost.wall:.0f} s and {peak / MIB:.0f} MiB, under {MAX_MEMORY // MIB}": peak < MAX_MEMORY}
