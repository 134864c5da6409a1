import json
import os
import runpy
from pathlib import Path

import pyarrow.parquet
import pytest
from pyiceberg.exceptions import CommitFailedException

from lake import SCHEMA

EXPIRE_ALL = ["expire.older-than=0s", "expire.retain-last=1", "expire.keep-readers=0s", "expire.keep-staged=0s"]


def expire_and_purge(table):
    flags = [f"--set={setting}" for setting in (*EXPIRE_ALL, "delete.delay=0s")]
    (run,) = table.lake.serac("run", table.name, "--only=expire", *flags)["runs"]
    assert sum(int(step.get("effect", {}).get("filesDeleted", 0)) for step in run["steps"]) > 0


def branch_of(outcome):
    return f"audit-{outcome.run.dag_id}-{outcome.run.run_id}"


def test_nightly_maintenance_runs_once_on_each_table_of_a_namespace(airflow, namespace, lake):
    clicks, paused, views = namespace.table("clicks"), namespace.table("paused"), namespace.table("views")
    lake.serac("tables", namespace.name)
    lake.serac("pause", paused.name)
    loaded = {table: table.history() for table in (clicks, views)}

    outcome = airflow.example("nightly_maintenance", match=namespace.name)

    assert outcome.states() == {"list_tables": "success", "maintain[0]": "success", "maintain[1]": "success"}
    assert [path for path, _ in airflow.deferrals] == ["serac_airflow._triggers.RunTrigger"] * 2
    for index, table in enumerate((clicks, views)):
        assert (table.rows(), table.files(), table.states()) == (table.written, 1, ["succeeded"])
        assert outcome.xcom("maintain", "snapshot_ids", index) == table.history()[len(loaded[table]) :]
        assert outcome.xcom("maintain", map_index=index)["snapshot_id"] == table.head()
    assert paused.files() == 6


def test_a_load_is_compacted_before_its_readers_go_ahead(airflow, namespace):
    table = namespace.table()

    outcome = airflow.example("after_load", table=table.name, source=table.batch_file())

    assert outcome.states() == {"load": "success", "compact": "success", "ready_for_readers": "success"}
    assert (table.rows(), table.files()) == (table.written, 1)
    assert outcome.xcom("ready_for_readers") == {"status": "healthy", "score": 100, "snapshot_id": table.head()}


def test_only_the_tables_that_dbt_built_are_maintained(airflow, namespace, tmp_path, monkeypatch):
    built, skipped = namespace.table("built"), namespace.table("skipped")
    models = {"built": ("incremental", "success"), "skipped": ("table", "skipped"), "view": ("view", "success")}
    nodes = {
        f"model.shop.{name}": {"schema": built.identifier[0], "alias": name, "config": {"materialized": kind}}
        for name, (kind, _) in models.items()
    }
    results = [{"unique_id": f"model.shop.{name}", "status": status} for name, (_, status) in models.items()]
    # This dbt only leaves the two files that the real one does.
    (tmp_path / "dbt").write_text(
        f"#!/bin/sh\nmkdir target\necho '{json.dumps({'nodes': nodes})}' >target/manifest.json\n"
        f"echo '{json.dumps({'results': results})}' >target/run_results.json\n"
    )
    (tmp_path / "dbt").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    outcome = airflow.example("after_dbt_build", project=str(tmp_path))

    assert outcome.states() == {"dbt_build": "success", "tables_built": "success", "maintain[0]": "success"}
    assert (built.rows(), built.files(), skipped.files()) == (built.written, 1, 6)


def test_a_compaction_between_write_and_publish_rules_out_a_fast_forward_and_loses_no_row(airflow, namespace):
    table = namespace.table()

    outcome = airflow.example("write_audit_publish", table=table.name, source=table.batch_file())

    assert set(outcome.states().values()) == {"success"}
    assert outcome.xcom("maintain", "snapshot_ids")
    assert outcome.xcom("publish") == "cherry-picked"
    assert (table.rows(), table.files(), list(table.load().refs())) == (table.written, 2, ["main"])

    publish = outcome.dag.task_dict["publish"].python_callable
    assert publish(table.name, branch_of(outcome)) == "published already"
    # The branch's snapshot expires, and main has its file.
    expire_and_purge(table)
    assert table.rows() == table.written


def test_a_branch_is_fast_forwarded_if_serac_had_nothing_to_commit(airflow, namespace):
    table = namespace.table(files=1)

    outcome = airflow.example("write_audit_publish", table=table.name, source=table.batch_file())

    assert (outcome.xcom("maintain", "snapshot_ids"), outcome.xcom("publish")) == ([], "fast-forwarded")
    assert table.rows() == table.written


def test_rows_that_fail_their_audit_stay_on_their_branch_through_an_expiry(airflow, namespace, tmp_path):
    table = namespace.table()
    repeated = {"id": 0, "page": "/again"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([repeated], SCHEMA), tmp_path / "bad.parquet")

    outcome = airflow.example("write_audit_publish", table=table.name, source=str(tmp_path / "bad.parquet"))
    expire_and_purge(table)

    assert (outcome.states()["audit"], outcome.states()["publish"]) == ("failed", "upstream_failed")
    assert table.rows() == table.written
    staged = table.load().scan().use_ref(branch_of(outcome)).to_arrow().to_pylist()
    assert sorted(staged, key=str) == sorted([*table.written, repeated], key=str)


@pytest.fixture
def staged(namespace):
    """A table whose main has moved since the branch `b` was written, and the example's `write` and `publish`."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "write_audit_publish.py"))
    write, publish = example["write"].function, example["publish"].function
    table = namespace.table(files=1)
    source = table.batch_file()
    write(table.name, "b", source)
    write(table.name, "b", source)
    table.append()
    return table, write, publish


def test_two_tries_that_publish_at_once_add_the_rows_once(staged, monkeypatch):
    table, _, publish = staged
    loaded_by_the_slower = table.load()
    assert publish(table.name, "b") == "cherry-picked"
    monkeypatch.setitem(publish.__globals__, "load", lambda _: loaded_by_the_slower)

    with pytest.raises(CommitFailedException):
        publish(table.name, "b")

    assert (table.rows(), table.load().properties) == (table.written, {})


def test_a_retry_does_not_publish_again_once_the_proof_has_expired(staged):
    table, _, publish = staged
    publish(table.name, "b")
    table.append()
    expire_and_purge(table)

    with pytest.raises(ValueError, match="no longer reaches back"):
        publish(table.name, "b")

    assert table.rows() == table.written


def test_a_branch_whose_write_died_is_not_published(staged):
    table, _, publish = staged
    table.load().manage_snapshots().create_branch(int(table.head()), "b").commit()
    rows = table.rows()

    with pytest.raises(ValueError, match="does not end with this run's write"):
        publish(table.name, "b")

    assert table.rows() == rows


def test_files_are_not_published_under_another_partitioning(staged):
    table, _, publish = staged
    table.load().update_spec().add_identity("page").commit()

    with pytest.raises(ValueError, match="partitioned otherwise"):
        publish(table.name, "b")


def test_a_run_that_has_published_takes_no_more_rows(staged):
    table, write, publish = staged
    publish(table.name, "b")

    with pytest.raises(ValueError, match="Start a new run"):
        write(table.name, "b", table.batch_file())
