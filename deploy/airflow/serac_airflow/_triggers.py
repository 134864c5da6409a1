"""What the operator and the sensors wait for. A worker and a triggerer both wait by these classes.

Airflow stores a trigger's class path and fields, so a rename fails the tasks that are deferred during an upgrade.
The fields name a connection, and never hold its token.
"""

import asyncio
import time
from abc import abstractmethod
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import pendulum
from airflow.triggers.base import BaseTrigger, TriggerEvent

from serac_airflow._api import Json, Request, describe, table_path, word
from serac_airflow.exceptions import SeracError
from serac_airflow.hooks import SeracHook

STATUSES = ("critical", "warning", "healthy")
CANCEL_PATIENCE = 10
"""Airflow gives a task that it kills only seconds."""
_DIGITS_OF_A_TIME = (8, 10, 13, 14)
"""As in 20260301, seconds or milliseconds since 1970, and 20260301143000. A snapshot's id has about 19."""


@dataclass(eq=False, repr=False, kw_only=True)
class Poll(BaseTrigger):
    """Repeats a request until the answer gives a result. Its one event has that `result`, or an `error`."""

    conn_id: str
    interval: float

    def __post_init__(self) -> None:
        BaseTrigger.__init__(self)
        self.hook = SeracHook(self.conn_id)
        self._last_report = ""

    @abstractmethod
    def request(self) -> Request: ...

    @abstractmethod
    def judge(self, answer: Json) -> Json | None:
        """Returns the result, or None to wait on."""

    def excuses(self, error: SeracError) -> bool:
        return False

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", asdict(self)

    def poll(self) -> Json | None:
        try:
            return self.judge(self.hook.call(*self.request()))
        except SeracError as error:
            if not self.excuses(error):
                raise
            return None

    async def wait(self) -> Json:
        while True:
            try:
                if result := self.judge(await self.hook.acall(*self.request())):
                    return result
            except SeracError as error:
                if not self.excuses(error):
                    raise
            await asyncio.sleep(self.interval)

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            event: Json = {"result": await self.wait()}
        except SeracError as error:
            event = {"error": str(error)}
        yield TriggerEvent(event)

    def report(self, standing: str) -> None:
        if standing != self._last_report:
            self.log.info("%s", standing)
        self._last_report = standing


def result_of(event: Json) -> Json:
    if "error" in event:
        raise SeracError(event["error"])
    result: Json = event["result"]
    return result


@dataclass(eq=False, repr=False, kw_only=True)
class RunTrigger(Poll):
    """Starts a run once its table is free, and follows it. `start` has an idempotency key, so it may be repeated."""

    start: Json
    wait_for_approval: bool
    cancel_on_kill: bool
    deadline: float | None
    run_id: str | None = None

    def request(self) -> Request:
        return Request("GET", f"runs/{self.run_id}") if self.run_id else Request("POST", "runs", self.start)

    def excuses(self, error: SeracError) -> bool:
        if busy := error.reason == "TABLE_BUSY":
            self.report(f"Waiting for the run which holds the table. {error}")
        return busy

    def judge(self, answer: Json) -> Json | None:
        run = answer["run"]
        self.run_id, state = run["id"], word(run["state"], "RUN_STATE_")
        if state == "awaiting_approval":
            self.report(f"Run {self.run_id} awaits approval: see `serac runs show {self.run_id}`")
            return None if self.wait_for_approval else _outcome(run)
        self.report(f"Run {self.run_id} of {run['table']}: {state}. {run.get('waitReason', '')}".strip())
        return _outcome(run) if state in ("succeeded", "failed", "cancelled") else None

    async def wait(self) -> Json:
        # Airflow neither holds a deferred task to its execution_timeout, nor calls on_kill when a deferral times out.
        try:
            return await asyncio.wait_for(super().wait(), self.deadline and max(self.deadline - time.time(), 1))
        except asyncio.TimeoutError:
            await self._cancel()
            raise SeracError(
                f"The task passed its execution_timeout. Last seen: {self._last_report or 'no answer from Serac'}"
            ) from None

    def cancellation(self) -> Request | None:
        return Request("POST", f"runs/{self.run_id}:cancel") if self.run_id and self.cancel_on_kill else None

    async def on_kill(self) -> None:
        if not self.cancellation():
            return
        # Airflow also calls this in a triggerer that stalled, and whose triggers went to another. The task then still
        # needs its run. If Airflow cannot say, the error leaves the run going too.
        if await asyncio.to_thread(self._task_state) in ("deferred", "up_for_retry"):
            self.log.info("Run %s goes on, since its task still waits for it", self.run_id)
        else:
            await self._cancel()

    async def _cancel(self) -> None:
        if request := self.cancellation():
            await self.hook.acall(*request, patience=CANCEL_PATIENCE)

    def _task_state(self) -> str | None:
        # Airflow 2 lacks this module, and never calls on_kill.
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        ti: Any = self.task_instance
        states = RuntimeTaskInstance.get_task_states(
            dag_id=ti.dag_id, run_ids=[ti.run_id], task_ids=[ti.task_id], map_index=ti.map_index
        )
        return next(iter(states.get(ti.run_id, {}).values()), None)


def _outcome(run: Json) -> Json:
    """What is worth keeping in Airflow's database. Snapshot ids stay text, which no JSON reader rounds."""
    steps, approval = run.get("steps", []), run.get("approval") or {}
    snapshot_ids = [snapshot for step in steps for snapshot in step.get("snapshotIds", [])]
    rejected = bool(approval.get("decider")) and not approval.get("approved")
    return {
        "run_id": run["id"],
        "table": run["table"],
        "state": word(run["state"], "RUN_STATE_"),
        "snapshot_ids": snapshot_ids,
        "snapshot_id": snapshot_ids[-1] if snapshot_ids else None,
        "score_before": _score(run.get("healthBefore")),
        "score_after": _score(run.get("healthAfter")),
        "steps": {word(step["step"], "STEP_"): (step.get("plan") or {}).get("summary", "") for step in steps},
        "problem": describe(run["problem"]) if run.get("problem") else None,
        "rejected": rejected,
    }


def _score(health: Json | None) -> int | None:
    return health.get("score", 0) if health else None


@dataclass(eq=False, repr=False, kw_only=True)
class HealthTrigger(Poll):
    table: str
    at_least: str

    def request(self) -> Request:
        return Request("GET", table_path(self.table))

    def judge(self, answer: Json) -> Json | None:
        health, problem = answer["table"].get("health"), answer["table"].get("problem")
        if problem or not health:
            self.report(f"{self.table} is not measured. {describe(problem) if problem else ''}".strip())
            return None
        status, score = word(health["status"], "HEALTH_STATUS_"), _score(health)
        self.report(f"{self.table}: {status}, with a score of {score}")
        if status not in STATUSES[STATUSES.index(self.at_least) :]:
            return None
        snapshot_id = health.get("snapshotId", "0")
        return {"status": status, "score": score, "snapshot_id": None if snapshot_id == "0" else snapshot_id}


@dataclass(eq=False, repr=False, kw_only=True)
class SnapshotTrigger(Poll):
    """Waits for a write to a branch that follows the snapshot `after_id`, or else the time `after_time`."""

    table: str
    branch: str
    after_id: str | None = None
    after_time: str | None = None

    def request(self) -> Request:
        return Request("GET", table_path(self.table, "/detail"))

    def judge(self, answer: Json) -> Json | None:
        snapshots = {snapshot["id"]: snapshot for snapshot in answer.get("snapshots", [])}
        heads = {ref["name"]: ref["snapshotId"] for ref in answer.get("refs", [])}
        if self.after_id and self.after_id not in snapshots and len(self.after_id) in _DIGITS_OF_A_TIME:
            # Taken for a snapshot that has expired, it would let any old write pass.
            raise SeracError(
                f"after is {self.after_id}, which is no snapshot of {self.table}. "
                "If it is a time, write it as in 2026-03-01T14:30:00Z."
            )
        # After a rollback the head's ancestors do not include after_id, and are not new for all that.
        since = self.after_time or snapshots.get(self.after_id, {}).get("commitTime")
        snapshot = snapshots.get(heads.get(self.branch))
        while snapshot and snapshot["id"] != self.after_id:
            if since and _time(snapshot["commitTime"]) < _time(since):
                break
            if snapshot.get("operation") != "replace" and not snapshot.get("bySerac"):
                return {
                    "snapshot_id": snapshot["id"],
                    "operation": snapshot.get("operation"),
                    "commit_time": snapshot["commitTime"],
                }
            snapshot = snapshots.get(snapshot.get("parentId"))
        standing = "has no write" if self.branch in heads else "does not exist yet, so has no write"
        self.report(f"The branch {self.branch} of {self.table} {standing} after {self.after_id or self.after_time}")
        return None


def _time(text: str) -> datetime:
    return pendulum.parser.parse(text)  # type: ignore[return-value]
