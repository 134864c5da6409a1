from datetime import UTC, datetime

import pytest
from airflow.providers.standard.operators.python import PythonOperator

from interop.harness.process import wait_until
from serac_airflow._triggers import SnapshotTrigger
from serac_airflow.exceptions import SeracError
from serac_airflow.hooks import SeracHook
from serac_airflow.notifications import SeracCommitNotifier
from serac_airflow.sensors import SeracHealthSensor, SeracSnapshotSensor


def new_write(table, after, branch="main"):
    trigger = SnapshotTrigger(conn_id="serac_viewer", interval=1, table=table.name, branch=branch, after_id=after)
    return (trigger.poll() or {}).get("snapshot_id")


def test_health_from_before_a_load_does_not_pass(airflow, namespace, lake):
    namespace.policy(health={"warning-below": 100})
    table = namespace.table(files=1)
    assert lake.serac("health", table.name)["health"]["status"] == "HEALTH_STATUS_HEALTHY"
    for _ in range(11):
        table.append()
    airflow.while_deferred(lambda _: lake.serac("run", table.name))

    outcome = airflow.task(SeracHealthSensor, table=table.name, poke_interval=0.1)

    assert outcome.xcom("task") == {"status": "healthy", "score": 100, "snapshot_id": table.head()}
    assert (table.rows(), table.files()) == (table.written, 1)


@pytest.mark.parametrize(("at_least", "state"), [("Warning", "success"), ("healthy", "skipped")])
def test_a_sensor_in_a_worker_holds_a_table_to_its_status(airflow, namespace, at_least, state):
    namespace.policy(health={"warning-below": 100, "critical-below": 1})
    table = namespace.table(files=12)

    outcome = airflow.task(
        SeracHealthSensor, table=table.name, at_least=at_least, deferrable=False, timeout=0, soft_fail=True
    )

    assert outcome.states() == {"task": state}


def test_soft_fail_does_not_hide_a_missing_table(airflow, namespace):
    table = namespace.table(files=0)

    outcome = airflow.task(SeracSnapshotSensor, table=table.name + "s", soft_fail=True)

    assert outcome.states() == {"task": "failed"}
    assert f"The nearest name is {table.name}" in airflow.errors[0]


@pytest.mark.parametrize("after", [None, int, datetime])
def test_the_snapshot_sensor_waits_through_maintenance_for_a_write(airflow, namespace, lake, after):
    table = namespace.table()
    after = {None: None, int: int(table.head()), datetime: datetime.now(UTC)}[after]
    airflow.while_deferred(lambda _: table.append())

    outcome = airflow.task(
        SeracSnapshotSensor,
        table=table.name,
        after=after,
        poke_interval=0.1,
        serac_conn_id="serac_viewer",
        pre_execute=lambda _: lake.serac("run", table.name),
    )

    assert (outcome.xcom("task")["snapshot_id"], table.files()) == (table.head(), 2)


def test_a_write_is_seen_behind_a_compaction_and_only_on_its_branch(namespace, lake):
    table = namespace.table()
    before, written = table.head(), table.append()
    lake.serac("run", table.name)
    iceberg = table.load()
    iceberg.manage_snapshots().create_branch(int(table.head()), "audit").commit()
    iceberg.append(table.batch(), branch="audit")

    assert (new_write(table, before), new_write(table, written)) == (written, None)
    assert new_write(table, written, "audit") == str(iceberg.refs()["audit"].snapshot_id)
    assert new_write(table, written, "absent") is None


def test_a_rollback_is_no_write(namespace):
    table = namespace.table(files=1)
    first, second = table.head(), table.append()
    table.load().manage_snapshots().rollback_to_snapshot(int(first)).commit()

    assert new_write(table, second) is None
    assert table.append() == new_write(table, second)


def test_a_time_in_digits_is_not_taken_for_a_snapshot_that_has_expired(namespace):
    table = namespace.table(files=1)

    assert new_write(table, "5200000000000000001") == table.head()
    with pytest.raises(SeracError, match="If it is a time"):
        new_write(table, "20260301")


@pytest.mark.parametrize("after", ["yesterday", 5.2e18, "2026-13-01"])
def test_after_is_an_id_or_a_time(airflow, after):
    assert airflow.task(SeracSnapshotSensor, table="lake.web.clicks", after=after).states() == {"task": "failed"}
    assert "Give a snapshot's id, or a time" in airflow.errors[0]


def measured(table):
    return SeracHook().get_table(table.name)["health"]["snapshotId"]


def test_a_task_that_succeeds_has_its_table_scanned(airflow, namespace, lake):
    table = namespace.table(files=1)
    lake.serac("health", table.name)
    notifier = SeracCommitNotifier("{{ task.op_args[0] }}")

    airflow.task(
        PythonOperator, python_callable=lambda _: table.append(), op_args=[table.name], on_success_callback=notifier
    )

    assert len(table.history()) == 2
    wait_until(lambda: measured(table) == table.head(), "the scan")


@pytest.mark.parametrize("rendered", [list, str])
def test_a_name_that_is_refused_keeps_no_other_table_from_its_scan(namespace, lake, rendered):
    table = namespace.table(files=1)
    lake.serac("health", table.name)
    table.append()

    with pytest.raises(SeracError, match="names no configured catalog"):
        SeracCommitNotifier(rendered(["pond.web.clicks", table.name])).notify({})

    wait_until(lambda: measured(table) == table.head(), "the scan")
