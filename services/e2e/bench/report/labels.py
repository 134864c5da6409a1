"""The words and figures that the tables and the chart share."""

from bench.results import Result, Results, Status
from bench.workloads import RACES

TITLES = {
    "serac": "Serac",
    "serac-verified": "Serac, verified",
    "spark": "Warm Spark",
    "spark-cold": "Cold Spark",
    "duckdb": "DuckDB",
    "iceberg-go": "iceberg-go",
    "bergman": "Bergman",
    "zamboni": "Zamboni",
    "copy": "File copy",
}


def races(results: Results) -> dict[str, dict[str, Result]]:
    """Those that have run, in the order of the workloads."""
    return {name: record.engines for name in RACES if (record := results.workloads.get(name)) and record.engines}


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def seconds(result: Result) -> str:
    if result.status == Status.OVER:
        return f"over {result.median.wall:.0f}"
    return figure(result.median.wall) if result.timed else result.status.value
