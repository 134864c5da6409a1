"""Sensors of a table's health and of its writes."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import pendulum
from airflow.providers.common.compat.sdk import AirflowFailException, BaseSensorOperator, Context, PokeReturnValue

from serac_airflow._api import Json, table_name
from serac_airflow._triggers import STATUSES, HealthTrigger, Poll, SnapshotTrigger, result_of
from serac_airflow.hooks import SeracHook

__all__ = ["SeracHealthSensor", "SeracSnapshotSensor"]


class _TableSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("table", "serac_conn_id")

    def __init__(
        self, *, table: str, deferrable: bool = True, serac_conn_id: str = SeracHook.default_conn_name, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.deferrable = deferrable
        self.serac_conn_id = serac_conn_id

    def _trigger(self, context: Context) -> Poll:
        raise NotImplementedError

    def poke(self, context: Context) -> PokeReturnValue:
        trigger = self._trigger(context)
        result = trigger.poll()
        if not result and self.deferrable:
            timeout = timedelta(seconds=self.timeout)
            self.defer(
                trigger=trigger,
                method_name="execute_complete",
                timeout=min(timeout, self.execution_timeout or timeout),
            )
        return PokeReturnValue(result is not None, result)

    def execute_complete(self, context: Context, event: Json) -> Json:
        return result_of(event)


class SeracHealthSensor(_TableSensor):
    """Waits until a table is healthy, and returns its `status`, `score` and `snapshot_id`.

    :param table: The table, as catalog.namespace.table.
    :param at_least: The worst status that will do: `healthy` or `warning`.
    :param refresh: Has the table scanned first, so that its health from before a load cannot pass. This needs the
        operator role.
    :param deferrable: Waits in a triggerer, and not in a worker's slot.
    """

    def __init__(self, *, at_least: str = "healthy", refresh: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.at_least = at_least.strip().lower()
        self.refresh = refresh
        if self.at_least not in STATUSES[1:]:
            raise ValueError(f"at_least is {at_least!r}, and must be 'healthy' or 'warning'.")

    def execute(self, context: Context) -> Any:
        if self.refresh:
            SeracHook(self.serac_conn_id).call("POST", "tables:refresh", {"match": table_name(self.table)})
        return super().execute(context)

    def _trigger(self, context: Context) -> Poll:
        return HealthTrigger(
            conn_id=self.serac_conn_id, interval=self.poke_interval, table=self.table, at_least=self.at_least
        )


class SeracSnapshotSensor(_TableSensor):
    """Waits for a write, and returns the newest one's `snapshot_id`, `operation` and `commit_time`.

    Maintenance, whether Serac's or another tool's, is no write.

    :param table: The table, as catalog.namespace.table.
    :param after: A snapshot's id, or a time, in UTC unless it has a zone. By default, the start of the DAG run.
    :param branch: The branch that the write must be on.
    :param deferrable: Waits in a triggerer, and not in a worker's slot.
    """

    template_fields: Sequence[str] = (*_TableSensor.template_fields, "after", "branch")

    def __init__(self, *, after: int | str | datetime | None = None, branch: str = "main", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.after = after
        self.branch = branch

    def _trigger(self, context: Context) -> Poll:
        trigger = SnapshotTrigger(
            conn_id=self.serac_conn_id, interval=self.poke_interval, table=self.table, branch=self.branch
        )
        # A template renders the snapshot id of a run that committed nothing as None.
        after = str(self.after).strip()
        if after in ("", "None"):
            after = str(context["dag_run"].start_date)
        if re.fullmatch(r"-?\d+", after):
            trigger.after_id = after
        else:
            trigger.after_time = _instant(after)
        return trigger


def _instant(text: str) -> str:
    try:
        # A float has rounded the snapshot id that it was, and is no time either.
        if re.match(r"\d{4}-", text) and isinstance(parsed := pendulum.parser.parse(text), datetime):
            return parsed.isoformat()
    except ValueError:
        pass
    raise AirflowFailException(f"after is {text!r}. Give a snapshot's id, or a time such as 2026-03-01T14:30:00Z.")
