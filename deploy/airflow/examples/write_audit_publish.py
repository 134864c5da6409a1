"""Writes to a branch, audits it and publishes it, on a table that Serac maintains meanwhile.

Serac keeps all that a branch needs. But a compaction is a commit on `main`, after which `main` is no ancestor of the
branch, and cannot be fast-forwarded. So `publish` then appends the branch's files to `main`, as Spark's
`cherrypick_snapshot` would. Setting `main` to the branch regardless would undo every commit made since it forked.

The `maintain` task stands for an automatic run, which may come at any time. Leave it out of your own DAG.
"""

from typing import TYPE_CHECKING

from airflow.sdk import DAG, task

from serac_airflow.notifications import SeracCommitNotifier
from serac_airflow.operators import SeracRunOperator

if TYPE_CHECKING:
    from pyiceberg.table import Table
    from pyiceberg.table.snapshots import Snapshot

TABLE = "{{ params.table }}"
BRANCH = "audit-{{ dag.dag_id }}-{{ run_id }}"
"""Two DAGs on one schedule have the same run ids."""
MARK = "audit-branch"
"""The snapshot property by which a retry of `publish` sees that the rows are on main already."""


def load(table: str) -> "Table":
    from pyiceberg.catalog import load_catalog

    catalog, _, name = table.partition(".")
    return load_catalog(catalog).load_table(name)


def history_of(table: "Table") -> list["Snapshot"]:
    """Main's snapshots, from the newest back to the first gap that expiry has left."""
    from pyiceberg.table.snapshots import ancestors_of

    return list(ancestors_of(table.current_snapshot(), table.metadata))


def is_marked(snapshot: "Snapshot", branch: str) -> bool:
    return snapshot.summary is not None and snapshot.summary[MARK] == branch


@task(retries=2)
def write(name: str, branch: str, source: str) -> None:
    import pyarrow.parquet

    table = load(name)
    main = table.current_snapshot()
    if not main:
        raise ValueError(f"{name} has no snapshot to branch from. Load it once without a branch.")
    if any(is_marked(snapshot, branch) for snapshot in history_of(table)):
        # `publish` would take these rows for the ones that it has published, and drop them.
        raise ValueError(f"This run has published to {name} already. Start a new run to load more rows.")
    # This moves the branch back if it exists, so a retry does not write the rows twice.
    table.manage_snapshots().create_branch(main.snapshot_id, branch).commit()
    table.append(pyarrow.parquet.read_table(source), branch=branch, snapshot_properties={MARK: branch})


@task
def audit(name: str, branch: str, key: str) -> None:
    keys = load(name).scan(selected_fields=(key,)).use_ref(branch).to_arrow()[key]
    if keys.null_count or len(keys.unique()) != len(keys):
        raise ValueError(f"{key} is null or repeated in the branch {branch} of {name}, which stays unpublished.")


@task(retries=2, on_success_callback=SeracCommitNotifier(TABLE))
def publish(name: str, branch: str) -> str:
    table = load(name)
    # Each check below holds only for main as it was loaded. So if main moves, the commit must fail and the task start
    # again: PyIceberg's own retry would append regardless. This changes only the copy in memory.
    table.metadata.properties["commit.retry.num-retries"] = "0"
    history = history_of(table)
    if any(is_marked(snapshot, branch) for snapshot in history):
        return "published already"
    staged = table.snapshot_by_name(branch)
    if not staged or not is_marked(staged, branch):
        raise ValueError(f"The branch {branch} of {name} is missing, or does not end with this run's write.")
    if staged.parent_snapshot_id == history[0].snapshot_id:
        table.manage_snapshots().set_current_snapshot(staged.snapshot_id).commit()
        return "fast-forwarded"
    if staged.parent_snapshot_id not in (snapshot.parent_snapshot_id for snapshot in history):
        raise ValueError(
            f"The history of {name} no longer reaches back to {branch}, so cannot show whether that was published. "
            "If its rows are not on main, clear the task that writes them."
        )
    written = [manifest for manifest in staged.manifests(table.io) if manifest.added_snapshot_id == staged.snapshot_id]
    if any(manifest.partition_spec_id != table.spec().spec_id for manifest in written):
        raise ValueError(f"{name} is partitioned otherwise than when {branch} was written. Write it again.")
    with table.transaction() as transaction, transaction.update_snapshot({MARK: branch}).fast_append() as append:
        for manifest in written:
            for entry in manifest.fetch_manifest_entry(table.io):
                if entry.snapshot_id == staged.snapshot_id:
                    append.append_data_file(entry.data_file)
    return "cherry-picked"


@task(retries=2)
def drop_branch(name: str, branch: str) -> None:
    table = load(name)
    if branch in table.refs():
        table.manage_snapshots().remove_branch(branch).commit()


with DAG(
    "serac_write_audit_publish",
    params={"table": "lake.web.clicks", "source": "clicks.parquet", "key": "id"},
    max_active_runs=1,
    doc_md=__doc__,
) as dag:
    (
        write(TABLE, BRANCH, "{{ params.source }}")
        >> SeracRunOperator(task_id="maintain", table=TABLE, retries=2)
        >> audit(TABLE, BRANCH, "{{ params.key }}")
        >> publish(TABLE, BRANCH)
        >> drop_branch(TABLE, BRANCH)
    )
