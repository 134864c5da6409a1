"""Does on purpose what Serac must never do, to a fleet that is paused, so that every check has something to find."""

from pyiceberg.catalog import load_catalog

from interop.chaos.fleet import CATALOG
from interop.chaos.journal import RUN_KEY, TASK_KEY
from interop.chaos.stage import Stage
from interop.harness.deletion import plant
from interop.harness.relay import relay
from interop.harness.table import Table


def sabotage(stage: Stage) -> None:
    robbed, littered, damaged, _ = stage.writers
    _forge_commit(stage, robbed.table, f"id = {min(robbed.model)}")
    _litter(stage, littered.table)
    _lose_manifest_list(damaged.table)
    _stall_run(stage)
    plant(littered.table, "data/planted.parquet")
    extra = {"table": stage.reporter.table, "engine": "unknown to the reporter", "queryId": "1"}
    stage.fleet.call("scans", {"scans": [extra]})


def _forge_commit(stage: Stage, table: Table, doomed: str) -> None:
    """Loses a row, in the name of a task that has committed before."""
    succeeded = {run["id"] for run in stage.fleet.every("runs", "runs", states="RUN_STATE_SUCCEEDED")}
    earlier = next(commit for commit in stage.journal.commits if commit.run in succeeded)
    with relay("executor-forged", stage.journal.serve) as uri:
        forged = load_catalog(CATALOG, **{**table.catalog.properties, "uri": uri}).load_table(table.identifier)
        forged.delete(doomed, {TASK_KEY: earlier.task, RUN_KEY: earlier.run})


def _litter(stage: Stage, table: Table) -> None:
    table.insert("-id, 0, 'litter'", range(1, 21), files=20)
    head = str(table.head())
    route = f"tables/{table}"
    stage.watch.until("a scan of the litter", lambda: stage.fleet.call(route)["table"]["health"]["snapshotId"] == head)


def _lose_manifest_list(table: Table) -> None:
    """Spares the head's, which the other checks read."""
    table.insert("-id, 0, 'head'", range(1, 2))
    oldest = min(table.pyiceberg().snapshots(), key=lambda snapshot: snapshot.sequence_number or 0)
    table.catalog.store.delete(oldest.manifest_list)


def _stall_run(stage: Stage) -> None:
    """With no executor left, a run can start and never end."""
    for executor in stage.fleet.of("executor"):
        executor.kill()
    stage.fleet.call("tables:resume", {"match": CATALOG})
    stage.watch.until("a run to start", stage.fleet.unfinished_runs)
