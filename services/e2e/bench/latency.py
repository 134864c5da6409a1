"""One compaction on S3, over a link that adds nothing and over one that adds a cloud's latency to each request."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from bench.link import link
from bench.results import Bars
from bench.stage import Stage
from bench.tables import order_lines
from bench.trial import Trial, binpack, median, trial
from interop.harness.catalog import rest_catalog
from interop.harness.s3 import s3
from interop.harness.spark import java
from interop.harness.table import Namespace, Table

DELAY = 0.030
MIN_SHARE = 0.6


def measure(stage: Stage, repeats: int) -> Bars:
    source, home = stage.copy(), stage.new_directory()
    runs: dict[float, list[Trial]] = {0: [], DELAY: []}
    with s3(home) as store, rest_catalog(source.catalog.spark, "latency", home, store) as catalog:
        table = _upload(source, Namespace(catalog, "bench", source.serac))
        original = table.metadata_location()
        # The two take turns, so that both meet the same caches.
        for delay in [*runs] * repeats:
            catalog.pyiceberg.drop_table(table.identifier)
            catalog.pyiceberg.register_table(table.identifier, original)
            with link(store["s3.endpoint"], delay) as endpoint:
                distant = _through(endpoint, table, stage.new_directory())
                runs[delay].append(trial(distant, order_lines.ALL_ORDER_LINES, binpack))
    near, far = (median(trials).show(f"{delay * 1000:.0f} ms added, median") for delay, trials in runs.items())
    share = near.cost.wall / far.cost.wall
    return {f"{share:.0%} of the throughput is kept, at least {MIN_SHARE:.0%}": share >= MIN_SHARE}


def _through(endpoint: str, table: Table, home: Path) -> Table:
    properties = {**table.catalog.properties, "s3.endpoint": endpoint}
    (home / "serac.yaml").write_text(json.dumps({"catalog": {table.catalog.name: properties}}))
    return replace(table, serac=replace(table.serac, config=home / "serac.yaml", state_dir=home / "state"))


def _upload(source: Table, namespace: Namespace) -> Table:
    """The same files, in as many commits."""
    table = namespace.create(", ".join(order_lines.ORDER_LINES), "region")
    target, files = table.java(), java(source.catalog.spark).org.apache.iceberg.DataFiles
    directory, spec, moves = f"{table.location()}/data", target.spec(), {}
    tasks = source.java().newScan().includeColumnStats().planFiles().iterator()
    while tasks.hasNext():
        append = target.newFastAppend()
        for _ in range(order_lines.FILES // order_lines.COMMITS):
            if tasks.hasNext():
                file = tasks.next().file()
                location = f"{directory}/{Path(file.location()).name}"
                moves[location] = file.location()
                append.appendFile(files.builder(spec).copy(file).withPath(location).build())
        append.commit()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda to: table.catalog.store.write(to, source.catalog.store.read(moves[to])), moves))
    return table
