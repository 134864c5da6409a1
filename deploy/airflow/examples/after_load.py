"""Compacts a table as soon as it has been loaded, and holds its readers back until it is healthy.

The load appends a Parquet file through PyIceberg, whose configuration must have the table's catalog. If the table has
`mode: auto`, the notifier is all that the DAG needs: Serac does the rest by itself.
"""

from airflow.sdk import DAG, task

from serac_airflow.notifications import SeracCommitNotifier
from serac_airflow.operators import SeracRunOperator
from serac_airflow.sensors import SeracHealthSensor

TABLE = "{{ params.table }}"


# An append that is retried may be made twice. write_audit_publish.py has a load that is safe to retry.
@task(retries=0, on_success_callback=SeracCommitNotifier(TABLE))
def load(table: str, source: str) -> None:
    import pyarrow.parquet
    from pyiceberg.catalog import load_catalog

    catalog, _, name = table.partition(".")
    load_catalog(catalog).load_table(name).append(pyarrow.parquet.read_table(source))


with DAG("serac_after_load", params={"table": "lake.web.clicks", "source": "clicks.parquet"}, doc_md=__doc__) as dag:
    (
        load(TABLE, "{{ params.source }}")
        >> SeracRunOperator(task_id="compact", table=TABLE, steps=["compact", "deletes", "manifests"], retries=2)
        >> SeracHealthSensor(task_id="ready_for_readers", table=TABLE, timeout=3600)
    )
