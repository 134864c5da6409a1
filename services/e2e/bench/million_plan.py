"""Scoring and planning a table of a million files."""

from bench.engines.serac import serac_command
from bench.printing import MIB, show_cost
from bench.results import Bars
from bench.stage import Stage
from interop.harness.serac import step

FILES = 1_000_000
MAX_MEMORY = 1024 * MIB


def measure(stage: Stage, repeats: int) -> Bars:
    """Each command runs once, with every service in its one process."""
    table = stage.copy()
    scan, listing = serac_command(table.serac, "tables")
    show_cost("serac tables", scan)
    planning, report = serac_command(table.serac, "plan", str(table))
    show_cost("serac plan", planning)
    scanned = listing["tables"][0]["health"]["signals"]["dataFiles"]
    planned = step(report["runs"][0], "compact")["plan"]["predicted"]["dataFilesRemoved"]
    if (int(scanned), int(planned)) != (FILES, FILES):
        raise RuntimeError(f"{scanned} files were scanned, and {planned} planned")
    return {
        f"{what} in {cost.peak_memory / MIB:.0f} MiB, under {MAX_MEMORY // MIB}": cost.peak_memory < MAX_MEMORY
        for what, cost in (("scanned", scan), ("every step planned", planning))
    }
