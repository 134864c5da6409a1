"""The DAG in which tests try one operator. Airflow's database has it with the defaults below."""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG

from serac_airflow.operators import SeracRunOperator


def one_task(operator: type, retries: int = 0, **arguments: Any) -> DAG:
    with DAG(f"one_task_with_{retries}_retries") as dag:
        operator(task_id="task", retries=retries, retry_delay=timedelta(0), **arguments)
    return dag


once, twice = (one_task(SeracRunOperator, retries, table="lake.web.clicks") for retries in (0, 1))
