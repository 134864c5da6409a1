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

TABLE = "{{ params.table }}"
BRANCH = "audit-{{ run_id }}"
MARK = "audit-branch"
"""The snapshot property by which a retry of `publish` sees that the rows are on main already."""


def load(table: str) -> "Table":
    from pyiceberg.catalog import load_catalog

    catalog, _, name = table.partition(".")
    return load_catalog(catalog).load_table(name)


@task(retries=2)
def write(name: str, branch: str, source: str) -> None:
    import pyarrow.parquet

    table = load(name)
    main = table.current_snapshot()
    if not main:
        raise ValueError(f"{name} has no snapshot to branch from. Load it once without a branch.")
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
    from pyiceberg.table.snapshots import ancestors_of

    table = load(name)
    history = list(ancestors_of(table.current_snapshot(), table.metadata))
    if any(snapshot.summary and snapshot.summary[MARK] == branch for snapshot in history):
        return "published already"
    staged = table.snapshot_by_name(branch)
    if not staged:
        raise ValueError(f"{name} has no branch {branch}. Clear the task that writes it.")
    if staged.parent_snapshot_id == history[0].snapshot_id:
        # The commit fails if main has moved since it was loaded, and the retry then takes the other way.
        table.manage_snapshots().set_current_snapshot(staged.snapshot_id).commit()
        return "fast-forwarded"
    with table.transaction() as transaction, transaction.update_snapshot({MARK: branch}).fast_append() as append:
        for manifest in staged.manifests(table.io):
            if manifest.added_snapshot_id == staged.snapshot_id:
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
