import signal
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pytest

from interop.harness.process import wait_until
from serac_airflow._arguments import overrides_of
from serac_airflow._triggers import RunTrigger
from serac_airflow.operators import SeracRunOperator


@pytest.fixture
def table(namespace):
    return namespace.table()


@pytest.fixture
def maintain(airflow, table):
    def run(**arguments):
        usual = {"table": table.name, "poll_interval": 0.1, "execution_timeout": timedelta(minutes=5)}
        return airflow.task(SeracRunOperator, **usual | arguments)

    return run


@pytest.fixture
def approval(namespace):
    """Runs stand still until the test decides."""
    namespace.policy(mode="approve")


def decide(table, verb):
    return lambda _: table.lake.serac("runs", verb, table.awaiting_run())


@pytest.fixture
def death(monkeypatch):
    """The first worker ends after Serac has started the run, and before Airflow has heard of that."""
    defer = SeracRunOperator.defer

    def arrange(before=lambda: None):
        def die(*_, **__):
            monkeypatch.setattr(SeracRunOperator, "defer", defer)
            before()
            sys.exit(137)

        monkeypatch.setattr(SeracRunOperator, "defer", die)

    return arrange


@pytest.mark.usefixtures("approval")
def test_a_retry_after_a_workers_death_follows_the_same_run(airflow, maintain, table, death):
    death()
    airflow.while_deferred(decide(table, "approve"))

    outcome = maintain(retries=1)

    assert (outcome.states(), airflow.errors, table.states()) == ({"task": "success"}, ["137"], ["succeeded"])
    assert (table.rows(), table.files()) == (table.written, 1)


def test_a_run_that_ended_while_its_worker_was_dead_is_the_tasks_result(airflow, maintain, table, death):
    death(lambda: wait_until(lambda: table.states() == ["succeeded"], "the run's end"))

    outcome = maintain(retries=1)

    assert (airflow.errors, table.states()) == (["137"], ["succeeded"])
    assert outcome.xcom("task")["snapshot_id"] == table.head()


def test_a_retry_after_a_failed_run_starts_another(airflow, maintain, table):
    manifests = Path(table.load().current_snapshot().manifest_list.removeprefix("file://"))
    content = manifests.read_bytes()
    manifests.write_bytes(b"not Avro")

    outcome = maintain(retries=1, steps="compact", on_retry_callback=lambda _: manifests.write_bytes(content))

    assert (outcome.states(), table.states()) == ({"task": "success"}, ["failed", "succeeded"])
    failed = table.runs()[0]
    assert failed["problem"]["message"].rstrip(".") in airflow.errors[0]
    assert f"serac runs show {failed['id']}" in airflow.errors[0]
    assert (table.rows(), table.files()) == (table.written, 1)


def test_a_cleared_task_starts_another_run(maintain, table):
    outcome = maintain(retries=1)
    for _ in range(5):
        table.append()

    outcome.clear_and_run("task")

    assert table.states() == ["succeeded", "succeeded"]
    assert outcome.xcom("task", "run_id") == table.runs()[1]["id"]
    assert (table.rows(), table.files()) == (table.written, 1)


def test_a_table_that_has_a_run_gets_the_tasks_own_afterwards(airflow, maintain, table, lake):
    with ExitStack() as held:
        held.enter_context(lake.commits_held())
        lake.serac("run", table.name, "--detach")

        def release(trigger):
            wait_until(lambda: "which holds" in trigger._last_report, "the trigger's first refusal")
            held.close()

        airflow.while_deferred(release)
        outcome = maintain()

    assert [run["requester"] for run in table.runs()] == ["local", "token:default"]
    assert outcome.xcom("task", "run_id") == table.runs()[1]["id"]
    assert (table.rows(), table.states()) == (table.written, ["succeeded", "succeeded"])


def test_a_paused_table_fails_the_task_with_the_remedy(airflow, maintain, table, lake):
    lake.serac("pause", table.name, "--reason=backfill: run 7 is under way")

    assert maintain().states() == {"task": "failed"}
    assert "backfill" in airflow.errors[0]
    assert "serac resume" in airflow.errors[0]


@pytest.mark.usefixtures("approval")
def test_the_wait_outlasts_a_restart_of_serac(airflow, maintain, table, lake, monkeypatch):
    def restart(trigger):
        run_id, complaints = table.awaiting_run(), []
        monkeypatch.setattr(trigger.hook.log, "warning", lambda *words: complaints.append(words))
        with lake.down():
            wait_until(lambda: bool(complaints), "a call that failed")
        lake.serac("runs", "approve", run_id)

    airflow.while_deferred(restart)

    assert (maintain().states(), table.states()) == ({"task": "success"}, ["succeeded"])


@pytest.mark.usefixtures("approval")
@pytest.mark.parametrize(("verb", "said"), [("reject", "was rejected"), ("cancel", "was cancelled")])
def test_a_retry_does_not_overrule_a_person(airflow, maintain, table, verb, said):
    airflow.while_deferred(decide(table, verb))

    assert (maintain(retries=1).states(), table.states()) == ({"task": "failed"}, ["cancelled"])
    assert said in airflow.errors[0]


@pytest.mark.usefixtures("approval")
def test_a_task_that_does_not_wait_for_approval_is_skipped(maintain, table):
    outcome = maintain(wait_for_approval=False)

    assert (outcome.states(), outcome.xcom("task", "run_id")) == ({"task": "skipped"}, table.awaiting_run())


@pytest.mark.usefixtures("approval")
@pytest.mark.parametrize(("cancel_on_kill", "runs"), [(True, 2), (False, 1)])
def test_a_timeout_cancels_the_run_or_leaves_it_to_the_retry(
    airflow, maintain, table, monkeypatch, cancel_on_kill, runs
):
    wait = RunTrigger.wait

    def wait_five_minutes_later(trigger):
        trigger.deadline -= 300
        return wait(trigger)

    monkeypatch.setattr(RunTrigger, "wait", wait_five_minutes_later)

    assert maintain(retries=1, cancel_on_kill=cancel_on_kill).states() == {"task": "failed"}
    assert ["execution_timeout" in error for error in airflow.errors] == [True, True]
    assert [state == "cancelled" for state in table.states()] == [cancel_on_kill] * runs


@pytest.mark.usefixtures("approval")
@pytest.mark.parametrize(
    ("state", "ending"),
    [("failed", "cancelled"), (None, "cancelled"), ("deferred", "succeeded")],
    ids=["marked", "cleared", "moved"],
)
def test_a_trigger_cancels_its_run_unless_it_only_moved_to_another_triggerer(airflow, maintain, table, state, ending):
    def take_away(trigger):
        wait_until(lambda: "awaits approval" in trigger._last_report, "the trigger's first look")
        try:
            airflow.take_away(trigger, state)
        finally:
            table.lake.serac.attempt("runs", "approve", trigger.run_id)

    airflow.while_deferred(take_away)
    maintain()

    assert table.states() == [ending]


@pytest.mark.usefixtures("approval")
def test_a_worker_that_is_stopped_as_it_starts_a_run_cancels_it(maintain, table, monkeypatch):
    judge = RunTrigger.judge

    def stop_and_judge(trigger, answer):
        signal.raise_signal(signal.SIGTERM)
        return judge(trigger, answer)

    monkeypatch.setattr(RunTrigger, "judge", stop_and_judge)

    assert maintain().states() == {"task": "failed"}
    assert table.states() == ["cancelled"]


@pytest.mark.usefixtures("approval")
def test_a_worker_that_is_stopped_cancels_its_run_and_may_be_retried(airflow, maintain, table, monkeypatch):
    poll = RunTrigger.poll

    def poll_and_interfere(trigger):
        outcome = poll(trigger)
        if "awaits approval" in trigger._last_report:
            if len(table.runs()) == 1:
                signal.raise_signal(signal.SIGTERM)
            else:
                table.lake.serac("runs", "approve", trigger.run_id)
        return outcome

    monkeypatch.setattr(RunTrigger, "poll", poll_and_interfere)

    outcome = maintain(retries=1, deferrable=False)

    assert (outcome.states(), table.states()) == ({"task": "success"}, ["cancelled", "succeeded"])
    assert airflow.deferrals == []


def test_steps_and_settings_are_taken_as_people_write_them(maintain, table):
    settings = {"compact.rewrite-all": True, "compact.min-input-files": 2, "run.timeout": timedelta(hours=1)}

    outcome = maintain(table=f" {table.name}\n", steps="Manifests, compact", settings=settings)

    assert list(outcome.xcom("task")["steps"]) == ["compact", "manifests"]
    assert table.runs()[0]["overrides"] == dict(zip(settings, ["true", "2", "3600s"], strict=True))


def test_templates_may_render_steps_and_settings_as_text(maintain, table):
    params = {"steps": ["compact"], "settings": {"compact": {"rewrite-all": True, "where": None}}}

    outcome = maintain(steps="{{ params.steps }}", settings="{{ params.settings }}", params=params)

    assert list(outcome.xcom("task")["steps"]) == ["compact"]
    assert table.runs()[0]["overrides"] == {"compact.rewrite-all": "true"}


def test_settings_may_be_json_and_hold_lists():
    assert overrides_of('{"compact.sort-order": ["id", "page desc"], "compact.rewrite-all": true}') == {
        "compact.sort-order": "id, page desc",
        "compact.rewrite-all": "true",
    }


def test_a_plan_changes_nothing(maintain, table):
    result = maintain(plan_only=True).xcom("task")

    assert "6" in result["steps"]["compact"]
    assert (result["snapshot_ids"], table.files()) == ([], 6)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"steps": ["vacuum"]}, "no step 'vacuum'. The steps are expire, "),
        ({"settings": {"compact.target-size": "1GiB"}}, "compact.target-file-size"),
        ({"settings": "5d"}, "Give a mapping"),
        ({"serac_conn_id": "serac_viewer"}, "operator"),
    ],
)
def test_a_mistake_is_named(airflow, maintain, table, arguments, said):
    assert (maintain(**arguments).states(), table.runs()) == ({"task": "failed"}, [])
    assert said in airflow.errors[0]
