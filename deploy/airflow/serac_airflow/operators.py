"""The operator that maintains a table."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException, BaseOperator, Context

from serac_airflow._api import Json, table_name
from serac_airflow._arguments import overrides_of, steps_of
from serac_airflow._triggers import CANCEL_PATIENCE, RunTrigger, result_of
from serac_airflow.exceptions import SeracError
from serac_airflow.hooks import SeracHook

__all__ = ["SeracRunOperator"]

# The trigger keeps the deadline, since it can cancel the run. Airflow's own is for when no triggerer is up.
_TRIGGERER_GRACE = timedelta(minutes=1)


class SeracRunOperator(BaseOperator):
    """Has Serac maintain one table, and waits for the run to end.

    A retry follows the run of the try before it, unless that run failed or was cancelled. A cleared task starts a
    new one.

    :param table: The table, as catalog.namespace.table.
    :param steps: Only these steps, as `serac run --only` takes them. By default, all that the table needs.
    :param settings: Policy keys for this run alone, as `serac run --set` takes them.
    :param plan_only: Plans each step and changes nothing.
    :param wait_for_approval: If false, a plan that needs approval is left waiting, and the task is skipped.
    :param cancel_on_kill: Cancels the run when the task is stopped, or passes its `execution_timeout`.
    :param deferrable: Waits in a triggerer, and not in a worker's slot.
    :param poll_interval: Seconds between looks at the run.
    """

    template_fields: Sequence[str] = ("table", "steps", "settings", "serac_conn_id")
    ui_color = "#d6ecf7"

    def __init__(
        self,
        *,
        table: str,
        steps: str | Sequence[str] = (),
        settings: str | Mapping[str, object] | None = None,
        plan_only: bool = False,
        wait_for_approval: bool = True,
        cancel_on_kill: bool = True,
        deferrable: bool = True,
        poll_interval: float = 5,
        serac_conn_id: str = SeracHook.default_conn_name,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if poll_interval <= 0:
            raise ValueError(f"poll_interval is {poll_interval}, and must be a positive number of seconds.")
        self.table = table
        self.steps = steps
        self.settings = settings
        self.plan_only = plan_only
        self.wait_for_approval = wait_for_approval
        self.cancel_on_kill = cancel_on_kill
        self.deferrable = deferrable
        self.poll_interval = poll_interval
        self.serac_conn_id = serac_conn_id
        self._trigger: RunTrigger | None = None
        self._killed = False

    def execute(self, context: Context) -> Json:
        trigger, outcome = self._attach(context)
        if not outcome and self.deferrable and not self._killed:
            timeout = self.execution_timeout and self.execution_timeout + _TRIGGERER_GRACE
            self.defer(trigger=trigger, method_name="execute_complete", timeout=timeout)
        while not outcome:
            if self._killed:
                # The signal may have come while the run was being started, when there was no id to cancel.
                self.on_kill()
                raise SeracError("The task was stopped before its run had ended.")
            time.sleep(self.poll_interval)
            outcome = None if self._killed else trigger.poll()
        return self._conclude(context, outcome)

    def execute_complete(self, context: Context, event: Json) -> Json:
        return self._conclude(context, result_of(event))

    def on_kill(self) -> None:
        self._killed = True
        if self._trigger and (request := self._trigger.cancellation()):
            try:
                self._trigger.hook.call(*request, patience=CANCEL_PATIENCE)
            except SeracError as error:
                self.log.warning("Run %s goes on, since it could not be cancelled: %s", self._trigger.run_id, error)

    def _attach(self, context: Context) -> tuple[RunTrigger, Json | None]:
        """Finds the run that an earlier try left, or starts one.

        The task's runs have numbered idempotency keys, and the first whose run did not fail is this try's. So Serac
        alone keeps the record, and a worker can die at any moment without losing a run or starting a second.
        """
        start = {
            "table": table_name(self.table),
            "steps": steps_of(self.steps),
            "overrides": overrides_of(self.settings),
            "dryRun": self.plan_only,
        }
        series = _series(context, start)
        deadline = time.time() + self.execution_timeout.total_seconds() if self.execution_timeout else None
        for number in range(max(context["ti"].try_number, 1)):
            trigger = self._trigger = RunTrigger(
                conn_id=self.serac_conn_id,
                interval=self.poll_interval,
                start={**start, "idempotencyKey": f"airflow-{series}-{number}"},
                wait_for_approval=self.wait_for_approval,
                cancel_on_kill=self.cancel_on_kill,
                deadline=deadline,
            )
            outcome = trigger.poll()
            if not outcome or outcome["state"] not in ("failed", "cancelled") or outcome["rejected"]:
                break
        return trigger, outcome

    def _conclude(self, context: Context, outcome: Json) -> Json:
        problem, rejected = outcome.pop("problem"), outcome.pop("rejected")
        run_id, state = outcome["run_id"], outcome["state"]
        for step, summary in outcome["steps"].items():
            self.log.info("%s: %s", step, summary)
        if self.do_xcom_push:
            # A run that fails may have committed too.
            for key in ("run_id", "snapshot_ids"):
                context["ti"].xcom_push(key, outcome[key])
        if state == "succeeded":
            return outcome
        run = f"Run {run_id} of {outcome['table']}"
        if state == "awaiting_approval":
            raise AirflowSkipException(f"{run} awaits approval: `serac runs approve {run_id}` lets it go ahead.")
        if state == "cancelled" and (rejected or not problem) and not self._killed:
            # A retry would overrule the person who stopped it.
            raise AirflowFailException(
                f"{run} was {'rejected' if rejected else 'cancelled'}, so it is not retried. "
                "`serac audit` says by whom. Clear the task to start another."
            )
        ending = "failed" if state == "failed" else "was cancelled"
        raise SeracError(f"{run} {ending}: {problem or 'the task was stopped.'} See `serac runs show {run_id}`.")


def _series(context: Context, start: Json) -> str:
    """Is the same for a task's retries, and for nothing else.

    Clearing a task raises its max_tries. A DAG run that is deleted and made again has its old id, and a new start.
    """
    ti = context["ti"]
    began = context["dag_run"].start_date
    identity = [ti.dag_id, ti.run_id, began and began.timestamp(), ti.task_id, ti.map_index, ti.max_tries, start]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
