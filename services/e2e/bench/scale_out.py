"""One compaction by one executor and by four, each behind a link of its own to S3."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.cost import Cost, Meter
from bench.fleet import fleet
from bench.link import link
from bench.printing import MIB
from bench.results import Bars
from bench.stage import Stage
from bench.tables import spread
from bench.trial import trial
from interop.harness.catalog import rest_catalog
from interop.harness.s3 import s3
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

BYTES_PER_SECOND = 3 * MIB // 2
EXECUTORS = 4
SLOTS = 2
MIN_SPEEDUP = 3.5


def measure(stage: Stage, repeats: int) -> Bars:
    """Runs once with each number of executors. The links, and not the machine, set the pace."""
    source, walls = stage.copy(), []
    home = stage.new_directory()
    with s3(home) as store, rest_catalog(source.catalog.spark, "scale_out", home, store) as catalog:
        for executors in (1, EXECUTORS):
            table = _upload(source, Namespace(catalog, f"by_{executors}", source.serac))
            run = trial(table, spread.ALL_ROWS, partial(_compact, executors=executors, home=stage.new_directory()))
            walls.append(run.show(f"{executors} of the executors").cost.wall)
    speedup = walls[0] / walls[1]
    return {f"{EXECUTORS} executors are {speedup:.2f}x as fast as one, at least {MIN_SPEEDUP}": speedup >= MIN_SPEEDUP}


def _upload(source: Table, namespace: Namespace) -> Table:
    table, files = spread.empty(namespace), java(source.catalog.spark).org.apache.iceberg.DataFiles
    target, directory = table.java(), f"{table.location()}/data"
    append, tasks = target.newFastAppend(), source.java().newScan().includeColumnStats().planFiles().iterator()
    while tasks.hasNext():
        file = tasks.next().file()
        location = f"{directory}/{Path(file.location()).name}"
        table.catalog.store.write(location, source.catalog.store.read(file.location()))
        append.appendFile(files.builder(target.spec()).copy(file).withPath(location).build())
    append.commit()
    return table


def _compact(table: Table, executors: int, home: Path) -> Cost:
    """The run's time from its request to its end, the executors' CPU in all, and the highest of their peaks."""
    name, direct = table.catalog.name, table.catalog.properties
    with ExitStack() as links, fleet(home, {"executor.slots": SLOTS}) as services:

        def capped() -> Mapping[str, str]:
            endpoint = links.enter_context(link(direct["s3.endpoint"], bytes_per_second=BYTES_PER_SECOND))
            return {**direct, "s3.endpoint": endpoint}

        services.start("scanner", {name: direct})
        services.start("telemetry")
        services.start("scheduler")
        processes = [services.start("executor", {name: capped()}) for _ in range(executors)]
        services.post("tables:refresh")

        meters, start = [Meter(process) for process in processes], time.perf_counter()
        run = services.post("runs", table=str(table), steps=["STEP_COMPACT"])["run"]
        services.fetch(f"runs/{run['id']}:watch", {})
        wall, costs = time.perf_counter() - start, [meter.read() for meter in meters]
        if (run := services.get(f"runs/{run['id']}")["run"])["state"] != "RUN_STATE_SUCCEEDED":
            raise RuntimeError(f"the run did not succeed: {run}")
    print(f"  CPU s of each executor: {', '.join(f'{cost.cpu:.1f}' for cost in costs)}")
    return Cost(wall, sum(cost.cpu for cost in costs), max(cost.peak_memory for cost in costs))
