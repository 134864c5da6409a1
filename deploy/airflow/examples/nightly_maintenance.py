"""A nightly DAG of Spark's maintenance procedures, with Serac in Spark's place.

One task for each table stands for `expire_snapshots`, `remove_orphan_files`, `rewrite_data_files`,
`rewrite_position_delete_files` and `rewrite_manifests`, and does only what the table needs. Retention and file sizes
come from Serac's policies. Once the namespace has `mode: auto`, delete this DAG.
"""

from datetime import timedelta

from airflow.sdk import DAG, task

from serac_airflow.hooks import SeracHook
from serac_airflow.operators import SeracRunOperator


@task
def list_tables(match: str) -> list[str]:
    tables = SeracHook().list_tables(match)
    if not tables:
        raise ValueError(f"No table matches {match}. `serac tables` lists those that Serac knows.")
    return [table["name"] for table in tables if table.get("mode") != "off" and not table.get("pause")]


with DAG("serac_nightly_maintenance", schedule="0 2 * * *", params={"match": "lake.web"}, doc_md=__doc__) as dag:
    SeracRunOperator.partial(
        task_id="maintain",
        retries=2,
        execution_timeout=timedelta(hours=4),
        map_index_template="{{ task.table }}",
    ).expand(table=list_tables("{{ params.match }}"))
