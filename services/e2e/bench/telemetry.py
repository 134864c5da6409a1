"""How fast queries are taken in, and how fast they turn into advice."""

from pathlib import Path

from bench import queries
from bench.cost import Cost
from bench.engines.serac import serac_command
from bench.printing import MIB, show_cost
from bench.results import Bars
from bench.stage import Stage
from bench.tables import unsorted
from bench.tables.order_lines import ORDER_LINES
from interop.harness.serac import Serac
from interop.harness.table import Namespace

QUERIES = 30_000
LINE_TABLES = 20
MIN_RATE = 5_000
MAX_GROWTH = 1.2
MAX_SECONDS = 10


def ingest(stage: Stage, repeats: int) -> Bars:
    """Each log is imported once, into an empty state directory."""
    costs = []
    for count in (QUERIES, 5 * QUERIES):
        table = stage.copy()
        shop = Namespace(table.catalog, "shop", table.serac)
        shop.create(queries.PARTS, name="parts")
        shop.create(queries.SUPPLIERS, name="suppliers")
        lines = [str(shop.create(", ".join(ORDER_LINES), name=f"lines_{i}")) for i in range(LINE_TABLES)]
        log = queries.write_log(stage.new_directory() / "queries.sql", count, queries.EVERY_KIND, lines)
        costs.append(_import(table.serac, log, count))
        show_cost(f"{count:,} queries", costs[-1], f"{1:>8}{log.stat().st_size / MIB:>11.1f}")

    few, many = costs
    rate, growth = 5 * QUERIES / many.wall, many.peak_memory / few.peak_memory
    return {
        f"{rate:,.0f} queries a second on two cores, at least {MIN_RATE:,}": rate >= MIN_RATE,
        f"five times the queries take {growth:.2f} times the memory, at most {MAX_GROWTH}": growth <= MAX_GROWTH,
    }


def recommendation(stage: Stage, repeats: int) -> Bars:
    costs = []
    for _ in range(repeats):
        table = stage.copy()
        log = queries.write_log(stage.new_directory() / "queries.sql", 3_000, queries.BY_PART, [str(table)])
        _import(table.serac, log, 3_000)
        cost, advice = serac_command(table.serac, "layout", "recommend", str(table))
        if not advice["sortOrder"].startswith("part_key"):
            raise RuntimeError(f"every query filters on part_key, but the advice is {advice}")
        today, proposed = (advice["candidates"][0][layout] for layout in ("today", "proposed"))
        if int(today["totalFiles"]) != unsorted.MANY_FILES:
            raise RuntimeError(f"the advice is for {today['totalFiles']} files")
        costs.append(cost)

    median = sorted(costs, key=lambda cost: cost.wall)[repeats // 2]
    show_cost("serac, median", median)
    reads = [f"{reading['files']:,.0f} of {int(reading['totalFiles']):,} files" for reading in (today, proposed)]
    print(f"  a query reads {reads[0]}, and ordered by {advice['sortOrder']} would read {reads[1]}")
    return {f"a recommendation in {median.wall:.1f} s, under {MAX_SECONDS}": median.wall < MAX_SECONDS}


def _import(serac: Serac, log: Path, count: int) -> Cost:
    cost, report = serac_command(serac, "telemetry", "import", str(log), cores=2)
    understood = int(report["understood"]) + int(report["partlyUnderstood"])
    if (int(report["read"]), understood) != (count, count) or report["unmatchedTables"]:
        raise RuntimeError(f"not every one of {count} queries was recorded: {report}")
    return cost
