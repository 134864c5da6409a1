"""Runs `dbt build`, and maintains the tables that it wrote.

`catalog` is Serac's name for the catalog that the project builds in. Both of the first tasks must see the project's
`target` directory.
"""

import json
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from serac_airflow.operators import SeracRunOperator

PROJECT = "{{ params.project }}"


@task
def tables_built(project: str, catalog: str) -> list[str]:
    nodes = json.loads(Path(project, "target/manifest.json").read_text())["nodes"]
    results = json.loads(Path(project, "target/run_results.json").read_text())["results"]
    built = [nodes.get(result["unique_id"]) for result in results if result["status"] == "success"]
    return [
        f"{catalog}.{node['schema']}.{node['alias']}"
        for node in built
        if node and node["config"].get("materialized") in ("table", "incremental", "snapshot")
    ]


with DAG("serac_after_dbt_build", params={"project": "/opt/dbt", "catalog": "lake"}, doc_md=__doc__) as dag:
    build = BashOperator(task_id="dbt_build", bash_command="dbt build", cwd=PROJECT)
    tables = tables_built(PROJECT, "{{ params.catalog }}")
    build >> tables
    SeracRunOperator.partial(task_id="maintain", retries=2, map_index_template="{{ task.table }}").expand(table=tables)
