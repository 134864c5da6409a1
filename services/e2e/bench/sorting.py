"""The memory of a sort, and the cost of keeping a table sorted."""

import random

from bench.checks import require_order
from bench.contents import data_files
from bench.cost import Cost
from bench.engines.serac import flags, serac_command
from bench.jobs import Rewrite
from bench.printing import MIB, show_cost, sizes
from bench.results import Bars
from bench.skipping import mean_read
from bench.stage import Stage
from bench.tables import unsorted
from bench.tables.order_lines import ORDER_LINE_VALUES
from bench.trial import require_rows, serac_run, trial
from interop.harness.serac import step

COLUMNS = ("ship_date", "part_key")
SPILL_BUDGET = 64 * MIB

ROUNDS = 20
MAX_FILES_AT_A_KEY = 6


def spill(stage: Stage, repeats: int) -> Bars:
    """Runs once, since it is memory that is measured."""
    job, table = Rewrite(COLUMNS), stage.copy(SPILL_BUDGET)
    times = sum(file.size for file in table.files()) / SPILL_BUDGET
    run = trial(table, unsorted.rows(unsorted.LARGE_ROWS), lambda table: serac_run(table, job)).show("serac")
    require_order([file.path for file in run.written], COLUMNS)
    idle = serac_run(table, job)
    show_cost("serac, nothing to do", idle)
    above = run.cost.peak_memory - idle.peak_memory
    return {
        f"the partition is {times:.1f} times the budget as stored, at least 10": times >= 10,
        f"peak memory {above / MIB:.0f} MiB above an idle run's, within {SPILL_BUDGET // MIB}": above <= SPILL_BUDGET,
    }


def appends(stage: Stage, repeats: int) -> Bars:
    """Runs once, since only files and bytes are counted. The first sort counts on neither side."""
    table, rows, draw = stage.copy(), unsorted.SMALL_ROWS, random.Random(1)
    sort = flags(Rewrite(("part_key",), target_size=MIB))
    points = [{"part_key": (key, key)} for key in draw.sample(range(unsorted.KEYS["part_key"]), 200)]
    serac_command(table.serac, "run", str(table), *sort)

    costs, depths, rewritten, resorted = [], [], 0, 0
    for _ in range(ROUNDS):
        table.insert(ORDER_LINE_VALUES, range(rows, rows + unsorted.SMALL_ROWS // 20), files=4)
        rows += unsorted.SMALL_ROWS // 20
        resorted += sum(file.size for file in table.files())
        cost, output = serac_command(table.serac, "run", str(table), *sort)
        costs.append(cost)
        rewritten += int((step(output["runs"][0], "compact").get("effect") or {}).get("dataBytesRemoved", 0))
        files = data_files(table.pyiceberg())
        depths.append(mean_read(files, points))
    require_rows(table, unsorted.rows(rows))

    total = Cost(sum(c.wall for c in costs), sum(c.cpu for c in costs), max(c.peak_memory for c in costs))
    show_cost(f"serac, {ROUNDS} runs", total, sizes(len(files), sum(file.file_size_in_bytes for file in files)))
    print(f"  files that a point filter reads, by round: {' '.join(f'{depth:.1f}' for depth in depths)}")
    worst, share = max(depths), rewritten / resorted
    return {
        f"a point filter reads up to {worst:.1f} files, at most {MAX_FILES_AT_A_KEY}": worst <= MAX_FILES_AT_A_KEY,
        f"{rewritten / MIB:.0f} MiB rewritten, {share:.3f} of re-sorting each time, under a third": share < 1 / 3,
    }
